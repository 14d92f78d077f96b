"""The training loop."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from cosy import progress
from cosy.data.batching import shuffled_batches, within_budget
from cosy.errors import CosyError
from cosy.nn.hardware import Hardware
from cosy.team import current_team
from cosy.training.checkpoints import Checkpoints
from cosy.training.schedule import Schedule
from cosy.training.stopping import HeldSignals

Item = TypeVar("Item")

# Reading the loss waits for the device, so it is not read at every step.
_STEPS_BETWEEN_LOSS_CHECKS = 20


@dataclass(frozen=True, kw_only=True)
class Lesson(Generic[Item]):
    """What to learn. `objective(items)` is their mean loss; a higher `dev_score` is better."""

    objective: nn.Module
    items: Sequence[Item]
    lengths: Sequence[int]
    labels: Sequence[str] | None = None  # to keep mixed in each batch
    dev_score: Callable[[], float] | None = None
    dev_metric: str = "score"
    log: Callable[[dict[str, float], int], None] = lambda values, step: None


class Epoch(NamedTuple):
    number: int
    steps: int
    loss: float
    dev_score: float | None


def best_epoch(history: Iterable[Epoch]) -> Epoch:
    """Ties go to the later epoch, which has had more training at no measured cost."""
    return max(history, key=lambda epoch: (epoch.dev_score or 0.0, epoch.number))


def accelerator_for(hardware: Hardware, **options: Any) -> Accelerator:
    """`hardware` holds device and precision, which Accelerate would fix for a whole process."""
    is_cpu_team = current_team().size > 1 and hardware.device.type == "cpu"
    return Accelerator(cpu=is_cpu_team, device_placement=False, mixed_precision="no", **options)


def fit(
    lesson: Lesson[Item],
    schedule: Schedule,
    hardware: Hardware,
    checkpoints: Checkpoints | None = None,
) -> list[Epoch]:
    """Train, and leave the weights of the epoch that scored best on dev (else the last)."""
    loop = _Loop(lesson, schedule, hardware)
    if checkpoints and (state := checkpoints.load()):
        loop.restore(state)
        progress.note(f"Going on from step {loop.step:,} of {loop.total:,}.")
    signals = HeldSignals()

    def keep_work(*, ends_epoch: bool = False) -> None:
        if checkpoints:
            wishes = loop.team.gather((signals.received, checkpoints.is_due(ends_epoch=ends_epoch)))
            stop, is_due = map(max, zip(*wishes, strict=True))
            is_saved = (stop or is_due) and checkpoints.save(loop.state())
            if stop:
                kept = "A checkpoint is saved" if is_saved else "Nothing new could be saved"
                progress.warn(
                    f"Stopped at step {loop.step:,} of {loop.total:,}. {kept}. "
                    "To go on, run the same again with --resume (and no --overwrite)."
                )
                signals.release(stop)

    with (
        signals if checkpoints else nullcontext(),
        progress.bar("Training", loop.total - loop.step) as advance,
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
    if loop.best_weights:
        loop.set_weights(loop.best_weights)
        progress.note(f"Kept epoch {best_epoch(loop.history).number}, the best on dev.")
    return loop.history


class _Loop(Generic[Item]):
    def __init__(self, lesson: Lesson[Item], schedule: Schedule, hardware: Hardware) -> None:
        self.lesson, self.schedule, self.hardware = lesson, schedule, hardware
        self.total = schedule.total_steps(len(lesson.items))
        self.team = current_team()
        self.step = 0
        self.history: list[Epoch] = []
        self.epoch_loss = torch.zeros((), device=hardware.device)
        self.weights = [weight for weight in lesson.objective.parameters() if weight.requires_grad]
        self.best_weights: list[Tensor] = []
        alike = defaultdict(list)
        for weight in self.weights:
            alike[weight.ndim > 1, getattr(weight, "rate_factor", 1.0)].append(weight)
        groups: list[dict[str, Any]] = [
            {"params": own, "weight_decay": schedule.weight_decay * decays, "factor": factor}
            for (decays, factor), own in alike.items()
        ]
        # Not wrapped by Accelerate: the fp16 scaler waits for the device unless it sees `fused`.
        self.optimizer = torch.optim.AdamW(
            groups,
            betas=schedule.betas,
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        self.accelerator = accelerator_for(
            hardware, kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)]
        )
        self.objective = self.accelerator.prepare(lesson.objective)
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")

    @property
    def epoch_start(self) -> int:
        return self.history[-1].steps if self.history else 0

    def rest_of_epoch(self) -> list[list[int]]:
        self.objective.train()
        random = np.random.default_rng([self.schedule.seed, len(self.history) + 1])
        lesson = self.lesson
        batches = shuffled_batches(lesson.lengths, self.schedule.batch_size, random, lesson.labels)
        return batches[self.step - self.epoch_start : self.total - self.epoch_start]

    def take_step(self, batch: list[int]) -> None:
        loss = self._backward(batch)
        self.epoch_loss += loss
        rate = self.schedule.rate(self.step, self.total)
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["factor"]
        self.scaler.unscale_(self.optimizer)
        self.accelerator.clip_grad_norm_(self.weights, self.schedule.max_grad_norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.step += 1
        if self.step % _STEPS_BETWEEN_LOSS_CHECKS == 0:
            self._require_finite([self.epoch_loss])
            self.lesson.log({"loss": float(loss), "learning_rate": rate}, self.step)

    def _backward(self, batch: list[int]) -> Tensor:
        """The gradient of the batch's mean loss, from however many passes and processes."""
        own = batch[self.team.rank :: self.team.size]
        # A process that the last batch leaves empty must still join in, with no weight.
        rows, weight = (own, 1 / len(batch)) if own else (batch[:1], 0.0)
        lengths = [self.lesson.lengths[index] for index in rows]
        parts = list(within_budget(lengths, self.hardware.tokens_per_pass))
        total = torch.zeros_like(self.epoch_loss)
        for part in parts:
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(self.objective):
                with self.hardware.autocast():
                    loss = self.objective([self.lesson.items[rows[at]] for at in part])
                loss = loss * (len(part) * weight)
                # Gradients are averaged over the processes, and we want their sum.
                self.accelerator.backward(self.scaler.scale(loss * self.team.size))
            total += loss.detach()
        summed: Tensor = self.accelerator.reduce(total, "sum")
        return summed

    def end_epoch(self) -> None:
        self._require_finite([self.epoch_loss, *self.weights])
        self.objective.eval()
        loss = float(self.epoch_loss) / (self.step - self.epoch_start)
        score = self.lesson.dev_score() if self.lesson.dev_score else None
        epoch = Epoch(len(self.history) + 1, self.step, loss, score)
        self.history.append(epoch)
        self.epoch_loss.zero_()
        scores = {} if score is None else {f"dev_{self.lesson.dev_metric}": score}
        self.lesson.log({"epoch_loss": loss, **scores}, self.step)
        dev = "" if score is None else f", dev {self.lesson.dev_metric} {score:.1f}"
        progress.note(f"Epoch {epoch.number}: loss {loss:.3f}{dev}")
        if best_epoch(self.history) is epoch:
            may_be_lost = score is not None and self.step < self.total
            kept = self.weights if may_be_lost else []
            self.best_weights = [weight.detach().to("cpu", copy=True) for weight in kept]

    def _require_finite(self, tensors: list[Tensor]) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise CosyError(
                f"The loss stopped being a number by step {self.step}. Set a learning_rate "
                f"below {self.schedule.learning_rate:g}, or precision=fp32."
            )

    @torch.no_grad()
    def set_weights(self, values: list[Tensor]) -> None:
        for weight, value in zip(self.weights, values, strict=True):
            weight.copy_(value)

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "history": [tuple(epoch) for epoch in self.history],
            "epoch_loss": self.epoch_loss,
            "weights": [weight.detach() for weight in self.weights],
            "best_weights": self.best_weights,
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "random": self.team.gather(self.hardware.random_state()),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.history = [Epoch(*epoch) for epoch in state["history"]]
        self.epoch_loss.copy_(state["epoch_loss"])
        self.set_weights(state["weights"])
        self.best_weights = state["best_weights"]
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        if self.team.rank < len(state["random"]):  # else there are more processes than before
            self.hardware.set_random_state(state["random"][self.team.rank])
