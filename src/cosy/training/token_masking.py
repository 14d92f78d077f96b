"""Mask random tokens at each step, so that no label depends on one English word.

Labelled rows are masked at the input of the lowest trained layer, not in the text. The frozen
layers then give the same states at every step, and need to run only once.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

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
        masked = is_text & (torch.rand_like(is_text, dtype=torch.float32) < self._share)
        return Edit(self._layer, lambda states: states.masked_fill(masked[..., None], 0.0))


def with_mask_tokens(
    row: Features, tokenizer: Tokenizer, share: float, random: np.random.Generator
) -> Features:
    """Mask token ids, so that nothing leaks to their neighbours. The frozen layers must rerun."""
    if tokenizer.mask_id is None:
        return row
    ids = row.frame.ids.copy()
    ids[(random.random(len(ids)) < share) & ~tokenizer.is_special(ids)] = tokenizer.mask_id
    return replace(row, frame=replace(row.frame, ids=ids))
