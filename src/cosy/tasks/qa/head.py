"""Define the head that predicts an answer's start and end."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cosy.arrays import Ints
from cosy.nn.head import Head, cross_entropy, output_layer

SpanTarget = tuple[int, int]  # an answer's first and last token


class SpanHead(Head[SpanTarget]):
    """This head computes `[batch, tokens, 2]` start and end logits for the tokens in `choices`."""

    reads_choices = True

    def __init__(self, *, width: int, smoothing: float) -> None:
        super().__init__()
        self.linear = output_layer(width, 2)
        self._smoothing = smoothing

    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        logits: Tensor = self.linear(features)
        return logits.masked_fill(~choices[..., None], -torch.inf)

    def collate(self, targets: Sequence[SpanTarget]) -> Ints:
        return np.array(targets, np.int64)

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        one_hot = torch.zeros_like(logits).scatter_(1, targets[:, None, :], 1.0)
        return cross_entropy(logits, one_hot, self._smoothing)
