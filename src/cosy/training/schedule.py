"""How long to train, and at what rate."""

import math
from dataclasses import dataclass
from typing import Any

from cosy.errors import CosyError
from cosy.nn.encoder import Encoder
from cosy.settings import Settings
from cosy.tasks.base import Task

# The paper's settings suit large sets. A small one needs more steps, and larger ones.
_SMALL_SET = 2000
_FEWEST_STEPS = 200
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 20


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    warmup: float
    weight_decay: float
    max_grad_norm: float
    seed: int
    max_steps: int | None = None
    decays: bool = True
    betas: tuple[float, float] = (0.9, 0.999)

    def total_steps(self, items: int) -> int:
        steps = self.epochs * math.ceil(items / self.batch_size)
        return min(steps, self.max_steps or steps)

    def rate(self, step: int, total: int) -> float:
        """A linear rise, then a linear fall. No step is wasted at a rate of zero."""
        rising = max(1, round(self.warmup * total))
        falling = (total - step) / (total - rising + 1) if self.decays else 1.0
        return self.learning_rate * min((step + 1) / rising, falling)


def with_defaults(task: Task[Any], encoder: Encoder, rows: int) -> tuple[Settings, Schedule]:
    """Decide each setting that the user left open."""
    given = task.settings
    is_small = rows < _SMALL_SET
    batch_size = given.batch_size or (16 if is_small else 32)
    steps_per_epoch = 1 if given.meta else math.ceil(rows / batch_size)
    if given.max_steps:
        epochs = math.ceil(given.max_steps / steps_per_epoch)
    else:
        epochs = min(_MOST_EPOCHS, max(_FEWEST_EPOCHS, math.ceil(_FEWEST_STEPS / steps_per_epoch)))
    rate = 5e-5 if is_small else 3e-5
    schedule = Schedule(
        epochs=given.epochs or epochs,
        batch_size=batch_size,
        # Large encoders diverge at the rate of base ones; the paper's range ends at 1e-5 too.
        learning_rate=given.learning_rate or (1e-5 if encoder.width > 768 else rate),
        warmup=given.warmup,
        weight_decay=given.weight_decay,
        max_grad_norm=given.max_grad_norm,
        seed=given.seed,
        max_steps=given.max_steps,
        decays=given.decay == "linear",
    )
    defaults = {
        "epochs": schedule.epochs,
        "batch_size": schedule.batch_size,
        "learning_rate": schedule.learning_rate,
        "max_length": min(task.default_max_length, encoder.max_tokens),
        "label_smoothing": task.default_label_smoothing,
        "frozen_layers": encoder.depth // 3,
    }
    for key, most in {"max_length": encoder.max_tokens, "frozen_layers": encoder.depth}.items():
        if (getattr(given, key) or 0) > most:
            raise CosyError(f"{key}={getattr(given, key)}, but this encoder allows at most {most}.")
    left_open = {key: value for key, value in defaults.items() if getattr(given, key) is None}
    return given.model_copy(update=left_open), schedule
