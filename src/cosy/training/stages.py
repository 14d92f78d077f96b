"""Run the training stages in order, with checkpoints and resuming."""

import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, Self

from torch import Tensor, nn

from cosy import progress
from cosy.nn.hardware import Hardware
from cosy.training.checkpoints import Checkpoints
from cosy.training.loop import Log, Loop
from cosy.training.stage import Epoch, Stage, best_epoch

# A stage is made when its turn comes, since its data may come from the weights before it. A
# resumed run makes it again from those same weights.
MakeStage = Callable[[], Stage[Any]]


def run_stages(
    stages: Sequence[MakeStage],
    network: nn.Module,
    hardware: Hardware,
    checkpoints: Checkpoints | None = None,
    log: Log | None = None,
    seed: int = 0,
    notes: dict[str, Any] | None = None,
) -> list[Epoch]:
    """Train each stage in turn, and return the epochs of the last.

    Each stage passes on the weights of `network`, and `notes`. Checkpoints keep both.
    """
    notes = {} if notes is None else notes
    saved = checkpoints.load() if checkpoints else None
    histories: list[list[Epoch]] = []
    if saved:
        histories = [[Epoch(*epoch) for epoch in history] for history in saved["finished"]]
        network.load_state_dict(saved["handed_on"], strict=False)
        notes |= saved.get("notes", {})
    for make_stage in stages[len(histories) :]:
        run_state = {
            "finished": [list(map(tuple, history)) for history in histories],
            "handed_on": trained_weights(network) if histories else {},
            "notes": notes,
        }
        with hardware.seeded(seed + len(histories)):
            loop = Loop(make_stage(), hardware, log)
        if saved:
            loop.restore(saved)
            progress.note(f"Resuming from step {loop.step:,} of {loop.total:,}.")
            saved = None
        title = f"Stage {len(histories) + 1} of {len(stages)}" if len(stages) > 1 else "Training"
        if histories:
            progress.note(f"{title}.")
        _train_stage(loop, title, checkpoints, run_state)
        histories.append(loop.history)
    return histories[-1] if histories else []


def trained_weights(network: nn.Module) -> dict[str, Tensor]:
    """Return a CPU copy of the weights that are not frozen."""
    frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
    weights = network.state_dict().items()
    return {name: weight.to("cpu", copy=True) for name, weight in weights if name not in frozen}


def _train_stage(
    loop: Loop[Any], title: str, checkpoints: Checkpoints | None, run_state: dict[str, Any]
) -> None:
    signals = HeldSignals()

    def checkpoint_if_due(*, ends_epoch: bool = False) -> None:
        if checkpoints:
            request = signals.received, checkpoints.is_due(ends_epoch=ends_epoch)
            stop, is_due = map(max, zip(*loop.processes.gather(request), strict=True))
            is_saved = (stop or is_due) and checkpoints.save(loop.state() | run_state)
            if stop:
                kept = "A checkpoint is saved" if is_saved else "Nothing new could be saved"
                progress.warn(
                    f"Stopped at step {loop.step:,} of {loop.total:,}. {kept}. "
                    "To resume, run the same command with --resume (and no --overwrite)."
                )
                signals.release(stop)

    with (
        signals if checkpoints else nullcontext(),
        progress.bar(title, loop.total - loop.step) as advance,
    ):
        while loop.epoch_start < loop.total:
            batches = loop.remaining_batches()
            for batch in batches:
                loop.take_step(batch)
                advance(1)
                # Before the dev rows are scored, which may take longer than a stop can wait.
                checkpoint_if_due(ends_epoch=batch is batches[-1])
            loop.end_epoch()
        checkpoint_if_due()
    loop.objective.eval()  # a run that resumes after its last step has not done so
    if loop.best_weights:
        loop.set_weights(loop.best_weights)
        progress.note(f"Kept epoch {best_epoch(loop.history).number}, the best on dev.")


class HeldSignals:
    """Defers the first Ctrl-C or SIGTERM so that a run can save itself. A second acts at once."""

    def __init__(self) -> None:
        self.received = 0
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._record)
        return self

    def release(self, number: int) -> None:
        """Restore the original handlers, and raise the signal again."""
        self._restore()
        self.received = 0
        signal.raise_signal(number)

    def _record(self, number: int, frame: object) -> None:
        self.received = number
        self._restore()

    def __exit__(self, *error: object) -> None:
        self._restore()

    def _restore(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
