"""Run the optimisation steps and epochs of one stage."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import product
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from cosy import progress
from cosy.batching import shuffled_batches, within_budget
from cosy.errors import CosyError
from cosy.nn.hardware import Hardware
from cosy.processes import current_group
from cosy.training.stage import Epoch, Item, Stage, best_epoch

Log = Callable[[dict[str, float], int], None]  # logs values at a step

# Reading the loss waits for the device, so it is not read at every step.
_STEPS_BETWEEN_LOSS_CHECKS = 20


def _parameter_groups(weights: list[nn.Parameter], stage: Stage[Any]) -> list[dict[str, Any]]:
    """Group the parameters so that the head has its own learning rate, and only matrices decay."""
    in_head = set(stage.head.parameters()) if stage.head else set()
    return [
        {
            "params": [w for w in weights if (w in in_head, w.ndim > 1) == (is_head, is_matrix)],
            "rate_factor": stage.schedule.head_rate_factor if is_head else 1,
            "weight_decay": stage.schedule.weight_decay if is_matrix else 0,
        }
        for is_head, is_matrix in product((False, True), repeat=2)
    ]


class Loop(Generic[Item]):
    def __init__(self, stage: Stage[Item], hardware: Hardware, log: Log | None = None) -> None:
        self.stage, self.hardware = stage, hardware
        self.schedule, self.total = stage.schedule, stage.steps
        self.log: Log = log or (lambda values, step: None)
        self.processes = current_group()
        self.step = 0
        self.history: list[Epoch] = []
        self.epoch_loss = torch.zeros((), device=hardware.device)
        self.weights = [weight for weight in stage.objective.parameters() if weight.requires_grad]
        self.best_weights: list[Tensor] = []
        # The fp16 scaler waits for the device unless it sees `fused`.
        groups = _parameter_groups(self.weights, stage)
        self.optimizer = torch.optim.AdamW(groups, betas=self.schedule.betas, fused=True)
        # No `Accelerator`: its options hold for a whole process, and a caller may have made one.
        self.objective = stage.objective
        if self.processes.size > 1:
            self.objective = DistributedDataParallel(stage.objective, broadcast_buffers=False)
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")

    @property
    def epoch_start(self) -> int:
        return self.history[-1].steps if self.history else 0

    def remaining_batches(self) -> list[list[int]]:
        self.objective.train()
        random = np.random.default_rng([self.schedule.seed, len(self.history) + 1])
        stage = self.stage
        batches = shuffled_batches(stage.lengths, self.schedule.batch_size, random, stage.labels)
        return batches[self.step - self.epoch_start : self.total - self.epoch_start]

    def take_step(self, batch: list[int]) -> None:
        loss = self._backward(batch)
        self.epoch_loss += loss
        learning_rate = self.schedule.learning_rate_at(self.step, self.total)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate * group["rate_factor"]
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.weights, self.schedule.max_grad_norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.step += 1
        if self.step % _STEPS_BETWEEN_LOSS_CHECKS == 0:
            self._require_finite([self.epoch_loss])
            self.log({"loss": float(loss), "learning_rate": learning_rate}, self.step)

    def _backward(self, batch: list[int]) -> Tensor:
        """Accumulate the gradient of the batch's mean loss over micro-batches and processes."""
        shard = batch[self.processes.rank :: self.processes.size]
        # A process with an empty shard must still join the all-reduce, with zero weight.
        rows, weight = (shard, 1 / len(batch)) if shard else (batch[:1], 0.0)
        lengths = [self.stage.lengths[index] for index in rows]
        micro_batches = list(within_budget(lengths, self.hardware.tokens_per_pass))
        total = torch.zeros_like(self.epoch_loss)
        no_sync = getattr(self.objective, "no_sync", nullcontext)
        for micro_batch in micro_batches:
            with nullcontext() if micro_batch is micro_batches[-1] else no_sync():
                with self.hardware.autocast():
                    loss = self.objective([self.stage.items[rows[i]] for i in micro_batch])
                loss = loss * (len(micro_batch) * weight)
                # Gradients are averaged over the processes, and we want their sum.
                self.scaler.scale(loss * self.processes.size).backward()
            total += loss.detach()
        if self.processes.size > 1:
            distributed.all_reduce(total)
        return total

    def end_epoch(self) -> None:
        self._require_finite([self.epoch_loss, *self.weights])
        self.objective.eval()
        loss = float(self.epoch_loss) / (self.step - self.epoch_start)
        score = self.stage.dev_score() if self.stage.dev_score else None
        epoch = Epoch(len(self.history) + 1, self.step, loss, score)
        self.history.append(epoch)
        self.epoch_loss.zero_()
        scores = {} if score is None else {f"dev_{self.stage.dev_metric}": score}
        self.log({"epoch_loss": loss, **scores}, self.step)
        dev = "" if score is None else f", dev {self.stage.dev_metric} {score:.1f}"
        progress.note(f"Epoch {epoch.number}: loss {loss:.3f}{dev}")
        if best_epoch(self.history) is epoch:
            needs_copy = score is not None and self.step < self.total
            kept = self.weights if needs_copy else []
            self.best_weights = [weight.detach().to("cpu", copy=True) for weight in kept]

    def _require_finite(self, tensors: list[Tensor]) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise CosyError(
                f"The loss is NaN or infinite at step {self.step}. Set a learning_rate "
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
            "random": self.processes.gather(self.hardware.random_state()),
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
        if self.processes.rank < len(state["random"]):  # else there are more processes than before
            self.hardware.set_random_state(state["random"][self.processes.rank])
