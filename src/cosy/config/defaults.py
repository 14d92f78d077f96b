"""Decides every setting that the user left open. docs/settings.md states the same rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from cosy.config.encoders import LABSE, MPNET
from cosy.config.settings import Settings
from cosy.errors import CosyError

MOST_FITTED_ROWS = 20_000
MANY_ROWS = 10_000  # from here on, we use the paper's batch size and learning rate

_HELD_OUT_SHARE = 0.1
_FEW_ROWS, _FEW_ROWS_PER_LABEL = 2000, 50
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 20
_HEAD_LEARNING_RATE = 1e-3
_DEEPEST_BOOSTED = 12  # deeper encoders diverge more easily, and were not tried
_BI_ENCODER_VARIANCE = 0.5


@dataclass(frozen=True)
class TaskDefaults:
    predicts: Literal["labels", "number"] | None = None  # of a head that reads one vector a row
    max_length: int = 256
    label_smoothing: float = 0.0
    epoch_factor: float = 1.0
    has_spans: bool = False


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    task: TaskDefaults
    rows: int
    labels: int
    texts_per_row: int | None  # None if the rows differ

    @property
    def pools_single_texts(self) -> bool:
        return self.task.predicts is not None and self.texts_per_row == 1

    @property
    def labels_single_texts(self) -> bool:
        """Tell whether the task is one that frozen embeddings already do well."""
        return self.task.predicts == "labels" and self.texts_per_row == 1

    @property
    def is_few_shot(self) -> bool:
        """Tell whether there are too few rows to spare a tenth for a dev set."""
        few = min(MOST_FITTED_ROWS, max(_FEW_ROWS, _FEW_ROWS_PER_LABEL * self.labels))
        return self.rows < few and self.labels_single_texts


@dataclass(frozen=True, kw_only=True)
class EncoderSummary:
    depth: int
    width: int
    max_tokens: int
    text_prefix: str = ""
    has_own_pooling: bool = False  # its published pooling is not the mean of the tokens
    has_pooled_head: bool = False  # the run keeps a fine-tuned head, which needs its own pooling
    # The share of the scores' variance that the cosine of a pair's frozen embeddings explains.
    # It is measured only on request, and is None if the encoder cannot run as a bi-encoder.
    explained_variance: Callable[[], float] | None = None


def configure(choices: Settings, data: DataSummary, encoder: EncoderSummary) -> Settings:
    """Return the settings with each open one decided from the data and the encoder."""
    given, training = choices.flat(), choices.training
    for key, most in {"max_length": encoder.max_tokens, "frozen_layers": encoder.depth}.items():
        if (given[key] or 0) > most:
            raise CosyError(f"{key}={given[key]}, but this encoder allows at most {most}.")
    if choices.model.second_encoder and (data.task.has_spans or not data.pools_single_texts):
        raise CosyError(
            "Two encoders are for the labels or score of a single text. Give --encoder one name."
        )
    is_bi_encoder = _is_bi_encoder(choices, data, encoder)
    has_linear_start = training.head_start == "linear"
    # These sentence encoders learn as much from few rows in their top third, in half the time.
    trains_top_third = (
        choices.model.encoder in {LABSE, MPNET}
        and has_linear_start
        and data.rows < MANY_ROWS
        and (data.labels_single_texts or is_bi_encoder)
        and not data.task.has_spans
    )
    frozen_layers = (1 + trains_top_third) * encoder.depth // 3
    # A bi-encoder starts close to its best, so it only needs a nudge.
    top_third_factor = (0.4 if is_bi_encoder else 2.4) if trains_top_third else 1
    learning_rate = training.learning_rate or _learning_rate(
        encoder,
        data.rows,
        is_new_cross_encoder=data.texts_per_row == 2 and not (is_bi_encoder or training.init),
        factor=top_third_factor if training.frozen_layers in {None, frozen_layers} else 1,
    )
    # Syntax reaches only the mean of the tokens, and the paper's training uses the mean too.
    embeds = (is_bi_encoder or data.pools_single_texts) and not choices.model.syntax
    batch_size = training.batch_size or (32 if data.rows >= MANY_ROWS else 16)
    # Longer training fits LaBSE to English, and loses more than that in the target languages.
    halves_epochs = trains_top_third and choices.model.encoder == LABSE
    task = replace(data.task, epoch_factor=data.task.epoch_factor / (1 + halves_epochs))
    defaults = {
        "epochs": default_epochs(choices, task, data.rows, batch_size),
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "head_rate_factor": min(30, max(1, round(_HEAD_LEARNING_RATE / learning_rate))),
        "token_masking": 0.15 if data.labels_single_texts else 0,
        "label_names": data.is_few_shot,
        "max_length": min(data.task.max_length, encoder.max_tokens),
        "label_smoothing": data.task.label_smoothing,
        "frozen_layers": frozen_layers,
        "pairs_apart": is_bi_encoder,
        "pooling": "published"
        if embeds and has_linear_start and encoder.has_own_pooling
        else "mean",
        "text_prefix": encoder.text_prefix,
    }
    decided = {key: value for key, value in defaults.items() if given[key] is None}
    return choices.changed(
        **decided | ({"pooling": "published"} if encoder.has_pooled_head else {})
    )


def holdout_share(choices: Settings, data: DataSummary) -> float | None:
    """Return the share to hold out when there is no dev set, or None to cross-validate."""
    if choices.data.holdout is not None:
        return choices.data.holdout
    is_linear = choices.training.head_start == "linear" and not data.task.has_spans
    return None if is_linear and data.is_few_shot else _HELD_OUT_SHARE


def default_epochs(choices: Settings, task: TaskDefaults, rows: int, batch_size: int) -> int:
    if max_steps := choices.training.max_steps:
        return math.ceil(max_steps / math.ceil(rows / batch_size))
    # The steps grow with the square root of the rows: about 80 for 100, and 250 for 1,000.
    return min(_MOST_EPOCHS, max(_FEWEST_EPOCHS, round(task.epoch_factor * 128 / math.sqrt(rows))))


def _is_bi_encoder(choices: Settings, data: DataSummary, encoder: EncoderSummary) -> bool:
    """Tell whether to encode the two texts of a scored pair separately.

    A sentence encoder knows how similar two texts are in all its languages. A cross-encoder
    loses that, and English rows restore it only in part.
    """
    if choices.model.pairs_apart and not encoder.explained_variance:
        raise CosyError("pairs_apart needs a BERT, DistilBERT or XLM-R encoder. Leave it out.")
    if choices.model.pairs_apart is not None:
        return choices.model.pairs_apart
    # The first token, and a checkpoint's head, are trained to read both texts.
    if choices.model.pooling == "first" or choices.training.init or not encoder.explained_variance:
        return False
    has_scored_pairs = (data.task.predicts, data.texts_per_row) == ("number", 2) and data.rows >= 10
    return has_scored_pairs and encoder.explained_variance() >= _BI_ENCODER_VARIANCE


def _learning_rate(
    encoder: EncoderSummary, rows: int, *, is_new_cross_encoder: bool, factor: float
) -> float:
    # A step's effects add up over the depth and the width, so a larger encoder needs less.
    rate = 5e-5 * (12 / encoder.depth) ** 1.5 * (768 / encoder.width) ** 0.5
    if is_new_cross_encoder and encoder.depth <= _DEEPEST_BOOSTED:
        rate *= min(3, max(1, MANY_ROWS / rows))  # a short run has few steps to learn to compare
    rate *= factor
    rate *= 0.6 if rows >= MANY_ROWS else 1
    return float(f"{min(2e-4, max(1e-5, rate)):.2g}")
