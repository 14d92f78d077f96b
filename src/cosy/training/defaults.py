"""The one rule that decides each open setting, from the rows, the labels and the encoder."""

import math
from collections.abc import Sequence
from typing import Any

from cosy.config.encoders import LABSE, MPNET
from cosy.config.settings import Settings
from cosy.errors import CosyError
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.tasks.base import Task
from cosy.tasks.examples import Example
from cosy.training.pairs import reads_apart

MOST_FITTED_ROWS = 20_000
HELD_OUT_SHARE = 0.1

_FEW_ROWS, _FEW_ROWS_PER_LABEL = 2000, 50
MANY_ROWS = 10_000  # from here on, the paper's batch and rate
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 20
_HEAD_RATE = 1e-3
_DEEPEST_HURRIED = 12  # deeper encoders are known to diverge more easily, and were not tried


def classifies_single_texts(task: Task[Any], examples: Sequence[Example[Any]]) -> bool:
    """Then the pretrained states already say much of the label. Of a pair's they say little."""
    return task.labels_whole_rows and all(len(example.texts) == 1 for example in examples)


def reads_single_texts(task: Task[Any], examples: Sequence[Example[Any]]) -> bool:
    """Tell whether the head reads one vector for each row, which has one text."""
    pools = task.labels_whole_rows or task.may_read_apart
    return pools and all(len(example.texts) == 1 for example in examples)


def _pooling(task: Task[Any], encoder: Encoder, *, embeds_sentences: bool) -> str:
    """Syntax reaches only the mean of the tokens, and the paper's training has that too."""
    settings = task.settings
    is_linear = settings.training.head_start == "linear" and not settings.model.syntax
    return "published" if embeds_sentences and is_linear and not encoder.pooling.is_mean else "mean"


def has_few_rows(task: Task[Any], examples: Sequence[Example[Any]]) -> bool:
    """Of single texts: too few to spare a tenth, or for a tenth to say much of each label."""
    few = min(MOST_FITTED_ROWS, max(_FEW_ROWS, _FEW_ROWS_PER_LABEL * len(task.labels)))
    return len(examples) < few and classifies_single_texts(task, examples)


def _frozen_layers(task: Task[Any], encoder: Encoder, examples: Sequence[Example[Any]]) -> int:
    """These sentence encoders learn as much from few rows in their top third, in half the time."""
    settings = task.settings
    needs_little = (
        settings.model.encoder in {LABSE, MPNET}
        and settings.training.head_start == "linear"
        and len(examples) < MANY_ROWS
        and classifies_single_texts(task, examples)
    )
    return (1 + needs_little) * encoder.depth // 3


def _learning_rate(
    encoder: Encoder, rows: int, *, learns_to_compare: bool, trains_the_top: bool
) -> float:
    """A step's effects add up over the layers and their width, so a larger encoder takes less.

    Comparing two texts is new to a pretrained encoder, and a short run has few steps to learn it.
    """
    rate = 5e-5 * (12 / encoder.depth) ** 1.5 * (768 / encoder.width) ** 0.5
    if learns_to_compare and encoder.depth <= _DEEPEST_HURRIED:
        rate *= min(3, max(1, MANY_ROWS / rows))
    rate *= 2.4 if trains_the_top else 1
    rate *= 0.6 if rows >= MANY_ROWS else 1
    return float(f"{min(2e-4, max(1e-5, rate)):.2g}")


def epochs_for(task: Task[Any], rows: int, batch_size: int) -> int:
    if max_steps := task.settings.training.max_steps:
        return math.ceil(
            max_steps / (1 if task.settings.loss.meta else math.ceil(rows / batch_size))
        )
    # So the steps grow with the square root of the rows: about 80 for 100, and 250 for 1,000.
    epochs = task.default_epoch_factor * 128 / math.sqrt(rows)
    return min(_MOST_EPOCHS, max(_FEWEST_EPOCHS, round(epochs)))


def with_defaults(
    task: Task[Any], encoder: Encoder, examples: Sequence[Example[Any]], hardware: Hardware
) -> Settings:
    given, rows = task.settings.training, len(examples)
    batch_size = given.batch_size or (32 if rows >= MANY_ROWS else 16)
    pairs_apart = reads_apart(task, encoder, examples, hardware)
    reads_together = not pairs_apart and all(len(example.texts) == 2 for example in examples)
    frozen = _frozen_layers(task, encoder, examples)
    rate = given.learning_rate or _learning_rate(
        encoder,
        rows,
        learns_to_compare=reads_together and given.init is None,
        trains_the_top=frozen > encoder.depth // 3 and given.frozen_layers in {None, frozen},
    )
    defaults = {
        "epochs": epochs_for(task, rows, batch_size),
        "batch_size": batch_size,
        "learning_rate": rate,
        "head_rate_factor": min(30, max(1, round(_HEAD_RATE / rate))),
        "token_masking": 0.15 if classifies_single_texts(task, examples) else 0,
        "label_names": has_few_rows(task, examples),
        "max_length": min(task.default_max_length, encoder.max_tokens),
        "label_smoothing": task.default_label_smoothing,
        "frozen_layers": frozen,
        "pairs_apart": pairs_apart,
        "pooling": _pooling(
            task, encoder, embeds_sentences=pairs_apart or reads_single_texts(task, examples)
        ),
        "text_prefix": encoder.text_prefix,
    }
    chosen = task.settings.flat()
    for key, most in {"max_length": encoder.max_tokens, "frozen_layers": encoder.depth}.items():
        if (chosen[key] or 0) > most:
            raise CosyError(f"{key}={chosen[key]}, but this encoder allows at most {most}.")
    return task.settings.changed(**{key: defaults[key] for key in defaults if chosen[key] is None})
