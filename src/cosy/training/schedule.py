"""Define the number of steps and the learning rate schedule."""

import math
from dataclasses import dataclass
from typing import Self

from cosy.config.groups import TrainingSettings


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    warmup: float
    weight_decay: float
    max_grad_norm: float
    seed: int
    head_rate_factor: float = 1.0
    max_steps: int | None = None
    decays: bool = True
    betas: tuple[float, float] = (0.9, 0.999)

    @classmethod
    def of(cls, settings: TrainingSettings) -> Self:
        """Build the schedule from settings that `configure` has completed."""
        assert settings.epochs and settings.batch_size and settings.learning_rate
        return cls(
            epochs=settings.epochs,
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            head_rate_factor=settings.head_rate_factor or 1.0,
            warmup=settings.warmup,
            weight_decay=settings.weight_decay,
            max_grad_norm=settings.max_grad_norm,
            seed=settings.seed,
            max_steps=settings.max_steps,
            decays=settings.decay == "linear",
        )

    def total_steps(self, items: int) -> int:
        steps = self.epochs * math.ceil(items / self.batch_size)
        return min(steps, self.max_steps or steps)

    def learning_rate_at(self, step: int, total: int) -> float:
        """Warm up linearly, then decay linearly. No step has a learning rate of zero."""
        warmup_steps = max(1, round(self.warmup * total))
        decay = (total - step) / (total - warmup_steps + 1) if self.decays else 1.0
        return self.learning_rate * min((step + 1) / warmup_steps, decay)
