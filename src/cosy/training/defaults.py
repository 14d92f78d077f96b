"""Deciding each setting that the user left open."""

import math
from typing import Any

from cosy.config.settings import Settings
from cosy.errors import CosyError
from cosy.nn.encoder import Encoder
from cosy.tasks.base import Task

# The paper's settings suit large sets. A small one needs more steps, and larger ones.
_SMALL_SET = 2000
_FEWEST_STEPS = 200
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 20


def with_defaults(task: Task[Any], encoder: Encoder, rows: int) -> Settings:
    given = task.settings.training
    is_small = rows < _SMALL_SET
    batch_size = given.batch_size or (16 if is_small else 32)
    steps_per_epoch = 1 if task.settings.loss.meta else math.ceil(rows / batch_size)
    if given.max_steps:
        epochs = math.ceil(given.max_steps / steps_per_epoch)
    else:
        epochs = min(_MOST_EPOCHS, max(_FEWEST_EPOCHS, math.ceil(_FEWEST_STEPS / steps_per_epoch)))
    rate = 5e-5 if is_small else 3e-5
    defaults = {
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": 1e-5 if encoder.width > 768 else rate,
        "max_length": min(task.default_max_length, encoder.max_tokens),
        "label_smoothing": task.default_label_smoothing,
        "frozen_layers": encoder.depth // 3,
    }
    chosen = task.settings.flat()
    for key, most in {"max_length": encoder.max_tokens, "frozen_layers": encoder.depth}.items():
        if (chosen[key] or 0) > most:
            raise CosyError(f"{key}={chosen[key]}, but this encoder allows at most {most}.")
    return task.settings.changed(**{key: defaults[key] for key in defaults if chosen[key] is None})
