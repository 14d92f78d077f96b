"""Hiding some tokens in each step, so that no label rests on one English word.

Those of labelled rows are hidden where they enter the lowest layer that is trained, not in the
text. So the frozen layers make the same of a row at every step, and need run only once.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cosy.arrays import padded
from cosy.nn.edits import Edit
from cosy.runtime.torch_backend import TorchBackend
from cosy.text.features import Features
from cosy.text.tokens import Tokenizer


class TokenMasking:
    def __init__(self, backend: TorchBackend, *, share: float, layer: int) -> None:
        self._backend, self._share, self._layer = backend, share, layer
        backend.network.encoder.allow_edits(layer)

    def draw(self, rows: Sequence[Features]) -> Edit:
        ids = padded([row.frame.ids for row in rows])
        is_text = self._backend.hardware.tensor(~self._backend.tokenizer.is_special(ids))
        hidden = is_text & (torch.rand_like(is_text, dtype=torch.float32) < self._share)

        def hide(states: Tensor) -> Tensor:
            return states.masked_fill(hidden[..., None], 0.0)

        return Edit(self._layer, hide)


def with_mask_tokens(
    row: Features, tokenizer: Tokenizer, share: float, random: np.random.Generator
) -> Features:
    """Hidden in the text, so that nothing of them reaches their neighbours. That costs a pass."""
    if tokenizer.mask_id is None:
        return row
    ids = row.frame.ids.copy()
    ids[(random.random(len(ids)) < share) & ~tokenizer.is_special(ids)] = tokenizer.mask_id
    return replace(row, frame=replace(row.frame, ids=ids))
