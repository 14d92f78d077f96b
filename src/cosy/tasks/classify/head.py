"""The head that gives a row one label."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.config.settings import Settings
from cosy.nn.head import Head, cross_entropy, output_layer

LabelTarget = int | Floats  # a label's index, or a probability for each label


class LabelHead(Head[LabelTarget]):
    """`[batch, labels]`, by default from the mean of the tokens.

    The paper reads the first token; but that has no tag and only a self-loop, so syntax
    could never reach the logits.
    """

    def __init__(self, *, width: int, labels: int, settings: Settings) -> None:
        super().__init__()
        self.linear = output_layer(width, labels)
        self.dropout = nn.Dropout(settings.training.dropout)
        self._tokens_read = slice(1 if settings.model.pooling == "first" else None)
        self._smoothing = settings.loss.label_smoothing or 0.0

    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.dropout(self.pooled(features, choices)))
        return logits

    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        """`[batch, width]`."""
        features, choices = features[:, self._tokens_read], choices[:, self._tokens_read]
        return (features * choices[..., None]).sum(dim=1) / choices.sum(1, keepdim=True)

    def collate(self, targets: Sequence[LabelTarget]) -> Floats:
        """`[batch, labels]`, as probabilities."""
        table = np.zeros((len(targets), self.linear.out_features), np.float32)
        for row, target in zip(table, targets, strict=True):
            if isinstance(target, Integral):
                row[int(target)] = 1
            else:
                row[:] = target
        return table

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits[..., None], targets[..., None], self._smoothing)
