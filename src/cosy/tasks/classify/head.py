"""The head that gives a row one label."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.config.settings import Settings
from cosy.nn.head import FittableHead, cross_entropy, output_layer
from cosy.nn.pooling import Pooling
from cosy.tasks.classify.distance import Distance
from cosy.tasks.classify.linear import balanced_centre, fit_labels, fit_more_labels

LabelTarget = int | Floats  # a label's index, or a probability for each label


class LabelHead(FittableHead[LabelTarget]):
    """`[batch, labels]`, from a row's pooled features.

    With syntax, that is the mean of the tokens. The paper reads the first token; but that has no
    tag and only a self-loop, so syntax could never reach the logits.
    """

    def __init__(self, *, pooling: Pooling, labels: int, settings: Settings) -> None:
        super().__init__()
        self.linear = output_layer(pooling.width, labels)
        # Of the training rows. Dropout on their common part would drown what tells them apart.
        self.centre = nn.Buffer(torch.zeros(pooling.width))
        self.dropout = nn.Dropout(settings.training.dropout)
        self.pooling = pooling
        self._smoothing = settings.loss.label_smoothing or 0.0
        self.distance: Distance | None = None

    def add_distance(self) -> Distance:
        sizes = {"width": self.linear.in_features, "labels": self.linear.out_features}
        self.distance = Distance(**sizes).to(self.centre.device)
        return self.distance

    def outputs(self, features: Tensor, choices: Tensor) -> dict[str, Tensor]:
        pooled = self.pooled(features, choices)
        distance = {"distance": self.distance(pooled - self.centre)} if self.distance else {}
        return {"logits": self.from_pooled(pooled), **distance}

    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        pooled: Tensor = self.pooling(features, choices)
        return pooled

    def from_pooled(self, pooled: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.dropout(pooled - self.centre))
        return logits

    @torch.no_grad()
    def fit(self, pooled: Tensor, targets: Sequence[LabelTarget], kept: Sequence[int] = ()) -> None:
        wanted = torch.from_numpy(self.collate(targets)).to(pooled.device)
        weight, bias = self.linear.weight, self.linear.bias
        if kept:
            new = sorted(set(range(len(bias))) - set(kept))
            centred = pooled - self.centre
            weight[new], bias[new] = fit_more_labels(centred, wanted, self.linear(centred), new)
        else:
            self.centre.copy_(balanced_centre(pooled, wanted))
            weight.copy_(fit_labels(pooled - self.centre, wanted))
            bias.zero_()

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
