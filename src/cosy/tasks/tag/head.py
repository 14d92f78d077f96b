"""Define the head that gives each token a tag."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from cosy.arrays import Floats, Ints
from cosy.config.settings import Settings
from cosy.nn.head import Head, output_layer
from cosy.tasks.tag.tags import NO_TARGET

TagTarget = Ints | Floats  # `[tokens]` tags, or `[tokens, tags]` probabilities


class TagHead(Head[TagTarget]):
    """This head computes `[batch, tokens, tags]` logits, which are 0 for padding."""

    def __init__(self, *, width: int, tags: int, settings: Settings) -> None:
        super().__init__()
        self.linear = output_layer(width, tags)
        self.dropout = nn.Dropout(settings.training.dropout)
        self._smoothing = settings.loss.label_smoothing or 0.0

    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.dropout(features))
        return logits.masked_fill(~choices[..., None], 0.0)

    def collate(self, targets: Sequence[TagTarget]) -> Floats:
        """Return `[batch, tokens, tags]` probabilities, all 0 for a token with no target."""
        shape = len(targets), max(map(len, targets)), self.linear.out_features
        table = np.zeros(shape, np.float32)
        for row, target in zip(table, targets, strict=True):
            if target.ndim == 2:
                row[: len(target)] = target
            else:
                indices = np.flatnonzero(target != NO_TARGET)
                row[indices, target[indices].astype(int)] = 1
        return table

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        weights = targets.sum(dim=2, keepdim=True)
        smoothed = (1 - self._smoothing) * targets + self._smoothing * weights / targets.shape[2]
        total = -(smoothed * logits.log_softmax(dim=2)).sum(dim=(1, 2))
        return total / weights.sum(dim=(1, 2)).clamp(min=1)
