"""The training loop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from cosy import progress
from cosy.data.batching import shuffled_batches, within_budget
from cosy.errors import CosyError
from cosy.nn.hardware import Hardware
from cosy.training.checkpoints import Checkpoints
from cosy.training.schedule import Schedule

Item = TypeVar("Item")

# Reading the loss waits for the device, so it is not read at every step.
_STEPS_BETWEEN_LOSS_CHECKS = 20


@dataclass(frozen=True, kw_only=True)
class Lesson(Generic[Item]):
    """What to learn. `objective(items)` is their mean loss; a higher `dev_score` is better."""

    objective: nn.Module
    items: Sequence[Item]
    lengths: Sequence[int]
    dev_score: Callable[[], float] | None = None
    dev_metric: str = "score"


class Epoch(NamedTuple):
    number: int
    steps: int
    loss: float
    dev_score: float | None


def best_epoch(history: Iterable[Epoch]) -> Epoch:
    """Ties go to the later epoch, which has had more training at no measured cost."""
    return max(history, key=lambda epoch: (epoch.dev_score or 0.0, epoch.number))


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
    with progress.bar("Training", loop.total - loop.step) as advance:
        while loop.step < loop.total:
            for batch in loop.rest_of_epoch():
                if checkpoints and checkpoints.is_due():
                    checkpoints.save(loop.state())
                loop.take_step(batch)
                advance(1)
            loop.end_epoch()
    if loop.best_weights:
        loop.set_weights(loop.best_weights)
        progress.note(f"Kept epoch {best_epoch(loop.history).number}, the best on dev.")
    return loop.history


class _Loop(Generic[Item]):
    def __init__(self, lesson: Lesson[Item], schedule: Schedule, hardware: Hardware) -> None:
        self.lesson, self.schedule, self.hardware = lesson, schedule, hardware
        self.total = schedule.total_steps(len(lesson.items))
        self.step = 0
        self.history: list[Epoch] = []
        self.epoch_loss = torch.zeros((), device=hardware.device)
        self.weights = [weight for weight in lesson.objective.parameters() if weight.requires_grad]
        self.best_weights: list[Tensor] = []
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in self.weights if weight.ndim > 1]},
            {"params": [weight for weight in self.weights if weight.ndim <= 1], "weight_decay": 0},
        ]
        optimizer = torch.optim.AdamW(
            groups,
            betas=schedule.betas,
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        # Accelerate fixes its device and precision once a process, and one process may train
        # several models. So `hardware` holds those two.
        self.accelerator = Accelerator(device_placement=False, mixed_precision="no")
        if self.accelerator.num_processes > 1:
            raise CosyError("Training runs in one process. Start it without a launcher.")
        self.objective, self.optimizer = self.accelerator.prepare(lesson.objective, optimizer)
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")

    @property
    def epoch_start(self) -> int:
        return self.history[-1].steps if self.history else 0

    def rest_of_epoch(self) -> list[list[int]]:
        self.objective.train()
        random = np.random.default_rng([self.schedule.seed, len(self.history) + 1])
        batches = shuffled_batches(self.lesson.lengths, self.schedule.batch_size, random)
        return batches[self.step - self.epoch_start : self.total - self.epoch_start]

    def take_step(self, batch: list[int]) -> None:
        lengths = [self.lesson.lengths[index] for index in batch]
        for part in within_budget(lengths, self.hardware.tokens_per_pass):
            with self.hardware.autocast():
                loss = self.objective([self.lesson.items[batch[at]] for at in part])
            loss = loss * (len(part) / len(batch))
            self.accelerator.backward(self.scaler.scale(loss))
            self.epoch_loss += loss.detach()
        for group in self.optimizer.param_groups:
            group["lr"] = self.schedule.rate(self.step, self.total)
        self.scaler.unscale_(self.optimizer)
        self.accelerator.clip_grad_norm_(self.weights, self.schedule.max_grad_norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.step += 1
        if self.step % _STEPS_BETWEEN_LOSS_CHECKS == 0:
            self._require_finite([self.epoch_loss])

    def end_epoch(self) -> None:
        self._require_finite([self.epoch_loss, *self.weights])
        self.objective.eval()
        loss = float(self.epoch_loss) / (self.step - self.epoch_start)
        score = self.lesson.dev_score() if self.lesson.dev_score else None
        epoch = Epoch(len(self.history) + 1, self.step, loss, score)
        self.history.append(epoch)
        self.epoch_loss.zero_()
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
            "random": self.hardware.random_state(),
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
        self.hardware.set_random_state(state["random"])
