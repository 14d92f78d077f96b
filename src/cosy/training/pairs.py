"""Whether the two texts of a scored pair are read together, or each as if it were alone.

An encoder that was trained for sentence embeddings knows how alike two texts are, in all its
languages. Reading them together throws that away, and English rows bring it back only in part.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cosy import progress
from cosy.arrays import Ints, length_mask, padded
from cosy.batching import map_within_budget
from cosy.errors import CosyError
from cosy.nn.encoder import Encoder
from cosy.sampling import fixed_sample
from cosy.tasks.base import Task
from cosy.tasks.examples import Example
from cosy.text.features import Featurizer

_FEWEST_ROWS, _MOST_ROWS = 10, 200
_MOST_TOKENS, _TOKENS_PER_PASS = 128, 1024
_EXPLAINED = 0.5  # of the scores' variance


def reads_apart(task: Task[Any], encoder: Encoder, examples: Sequence[Example[Any]]) -> bool:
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
    sample = fixed_sample(examples, _MOST_ROWS)
    first, second = (_embeddings(encoder, [e.texts[at] for e in sample]) for at in (0, 1))
    values = [torch.cosine_similarity(first, second).tolist(), [e.gold for e in sample]]
    with np.errstate(all="ignore"):  # either may be constant
        is_apart = bool(np.corrcoef(values)[0, 1] ** 2 >= _EXPLAINED)
    if is_apart:
        progress.note("The scores follow how alike the two texts are, so each is read alone.")
    return is_apart


@torch.no_grad()
def _embeddings(encoder: Encoder, texts: Sequence[str]) -> Tensor:
    def sums(rows: list[Ints]) -> list[Tensor]:
        ids = torch.from_numpy(padded(rows, encoder.pad_id))
        mask = torch.from_numpy(length_mask([len(row) for row in rows]))
        return list((encoder(ids, 0 * ids, mask) * mask[..., None]).sum(dim=1))

    rows = Featurizer(encoder.tokenizer, None).whole_inputs(
        [[text] for text in texts], [""] * len(texts), min(_MOST_TOKENS, encoder.max_tokens)
    )
    framed = [row.frame.ids for row in rows]
    return torch.stack(map_within_budget(sums, framed, _TOKENS_PER_PASS, "Comparing"))
