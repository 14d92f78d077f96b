"""Taking a run through its stages, from wherever it stopped."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from torch import Tensor, nn

from cosy import progress
from cosy.nn.hardware import Hardware
from cosy.training.checkpoints import Checkpoints
from cosy.training.loop import Log, Loop
from cosy.training.stage import Epoch, Stage, best_epoch
from cosy.training.stopping import HeldSignals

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

    One stage hands the next the weights of `network`, and `notes`. Checkpoints keep both.
    """
    notes = {} if notes is None else notes
    saved = checkpoints.load() if checkpoints else None
    histories: list[list[Epoch]] = []
    if saved:
        histories = [[Epoch(*epoch) for epoch in history] for history in saved["finished"]]
        network.load_state_dict(saved["handed_on"], strict=False)
        notes |= saved.get("notes", {})
    for make_stage in stages[len(histories) :]:
        earlier = {
            "finished": [list(map(tuple, history)) for history in histories],
            "handed_on": trained_weights(network) if histories else {},
            "notes": notes,
        }
        with hardware.seeded(seed + len(histories)):
            loop = Loop(make_stage(), hardware, log)
        if saved:
            loop.restore(saved)
            progress.note(f"Going on from step {loop.step:,} of {loop.total:,}.")
            saved = None
        title = f"Stage {len(histories) + 1} of {len(stages)}" if len(stages) > 1 else "Training"
        _finish(loop, title, checkpoints, earlier)
        histories.append(loop.history)
    return histories[-1] if histories else []


def trained_weights(network: nn.Module) -> dict[str, Tensor]:
    """A copy of all that is not frozen."""
    frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
    weights = network.state_dict().items()
    return {name: weight.to("cpu", copy=True) for name, weight in weights if name not in frozen}


def _finish(
    loop: Loop[Any], title: str, checkpoints: Checkpoints | None, earlier: dict[str, Any]
) -> None:
    signals = HeldSignals()

    def keep_work(*, ends_epoch: bool = False) -> None:
        if checkpoints:
            wish = signals.received, checkpoints.is_due(ends_epoch=ends_epoch)
            stop, is_due = map(max, zip(*loop.processes.gather(wish), strict=True))
            is_saved = (stop or is_due) and checkpoints.save(loop.state() | earlier)
            if stop:
                kept = "A checkpoint is saved" if is_saved else "Nothing new could be saved"
                progress.warn(
                    f"Stopped at step {loop.step:,} of {loop.total:,}. {kept}. "
                    "To go on, run the same again with --resume (and no --overwrite)."
                )
                signals.release(stop)

    with (
        signals if checkpoints else nullcontext(),
        progress.bar(title, loop.total - loop.step) as advance,
    ):
        while loop.epoch_start < loop.total:
            batches = loop.rest_of_epoch()
            for batch in batches:
                loop.take_step(batch)
                advance(1)
                # Before the dev rows are scored, which may take longer than a stop can wait.
                keep_work(ends_epoch=batch is batches[-1])
            loop.end_epoch()
        keep_work()
    loop.objective.eval()  # a run that resumes after its last step has not done so
    if loop.best_weights:
        loop.set_weights(loop.best_weights)
        progress.note(f"Kept epoch {best_epoch(loop.history).number}, the best on dev.")
