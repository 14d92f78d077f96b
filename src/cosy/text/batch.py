"""Collate features into the named arrays that a network takes, in any runtime."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Bools, Ints, length_mask, padded
from cosy.text.features import Features
from cosy.text.pair_words import pair_words
from cosy.text.tokens import Tokenizer


def collate(
    rows: Sequence[Features], tokenizer: Tokenizer, pad_id: int, *, with_words: bool
) -> dict[str, Ints | Bools]:
    """Pad to the longest row. The names are those of `cosy.nn.inputs` and of saved exports."""
    mask = length_mask([len(row) for row in rows])
    choices = [row.choices for row in rows if row.choices is not None]
    arrays: dict[str, Ints | Bools] = {
        "ids": padded([row.frame.ids for row in rows], pad_id),
        "type_ids": padded([row.frame.type_ids for row in rows]),
        "mask": mask,
        "choices": padded(choices).astype(bool) if choices else mask,
    }
    if syntaxes := [row.syntax for row in rows if row.syntax is not None]:
        arrays |= syntaxes[0].collate(syntaxes)
    if second_ids := [row.second_ids for row in rows if row.second_ids is not None]:
        arrays["second_ids"] = padded(second_ids)  # its padding is masked, so any id serves
        arrays["second_mask"] = length_mask(list(map(len, second_ids)))
        arrays["second_places"] = np.flatnonzero(arrays["second_mask"])
    if with_words:
        arrays |= pair_words(rows, tokenizer)._asdict()
    return arrays
