"""Whether the two texts of a scored pair are read together, or each as if it were alone.

An encoder that was trained for sentence embeddings knows how alike two texts are, in all its
languages. Reading them together throws that away, and English rows bring it back only in part.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cosy import progress
from cosy.errors import CosyError
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.sampling import fixed_sample
from cosy.tasks.base import Task
from cosy.tasks.examples import Example
from cosy.training.embeddings import embed

_FEWEST_ROWS, _MOST_ROWS = 10, 200
_EXPLAINED = 0.5  # of the scores' variance


def reads_apart(
    task: Task[Any], encoder: Encoder, examples: Sequence[Example[Any]], hardware: Hardware
) -> bool:
    """Unless told: if the cosine of the untrained encoder explains most of the scores."""
    is_possible = task.may_read_apart and encoder.profile.packs
    if (chosen := task.settings.model.pairs_apart) is not None:
        if chosen and not is_possible:
            raise CosyError(
                "pairs_apart is for --task regress, on a BERT, DistilBERT or XLM-R kind of "
                "encoder. Leave it out."
            )
        return chosen
    if not is_possible or len(examples) < _FEWEST_ROWS or any(len(e.texts) < 2 for e in examples):
        return False
    # The first token, and a checkpoint's head, are trained to read both texts.
    if task.settings.model.pooling == "first" or task.settings.training.init:
        return False
    sample = fixed_sample(examples, _MOST_ROWS)
    first, second = (embed(encoder, [e.texts[at] for e in sample], hardware) for at in (0, 1))
    values = np.array([(first * second).sum(axis=1), [e.gold for e in sample]], float)
    with np.errstate(all="ignore"):  # either may be constant
        is_apart = bool(np.corrcoef(values)[0, 1] ** 2 >= _EXPLAINED)
    if is_apart:
        progress.note("The scores follow how alike the two texts are, so each is read alone.")
    return is_apart
