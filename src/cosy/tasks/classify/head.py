"""Define the classification head, and the distance from which familiarity is computed."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.config.settings import Settings
from cosy.nn.head import FittableHead, cross_entropy, output_layer
from cosy.nn.pooling import Pooling
from cosy.tasks.classify.linear import balanced_centre, fit_labels, fit_new_labels

LabelTarget = int | Floats  # a label's index, or a probability for each label


class Distance(nn.Module):
    """This is the Mahalanobis distance to the nearest label's mean (Lee et al. 2018).

    It stores the means and the within-label covariance, and nothing about any one row.
    """

    def __init__(self, *, width: int, labels: int) -> None:
        super().__init__()
        self.whitening = nn.Buffer(torch.zeros(width, width))
        self.means = nn.Buffer(torch.zeros(labels, width))

    def forward(self, pooled: Tensor) -> Tensor:
        """Map `[batch, width]` embeddings to `[batch]` distances."""
        whitened = pooled @ self.whitening
        nearest = (self.means.square().sum(dim=1) - 2 * whitened @ self.means.T).argmin(dim=1)
        return (whitened - self.means[nearest]).square().sum(dim=1).sqrt()

    @torch.no_grad()
    def fit(self, pooled: Tensor, labels: Tensor) -> None:
        counts = labels.bincount(minlength=len(self.means))
        sums = torch.zeros_like(self.means).index_add_(0, labels, pooled)
        means = sums / counts.clamp(min=1)[:, None]
        means[counts == 0] = means[labels[0]].clone()  # an empty label must add no new centre
        # This runs on the CPU, since not every device has double precision.
        residuals = (pooled - means[labels]).cpu().double()
        values, vectors = torch.linalg.eigh(residuals.T @ residuals / len(residuals))
        self.whitening.copy_(vectors * (values + values.mean() + 1e-6).rsqrt())
        self.means.copy_(means @ self.whitening)


class LabelHead(FittableHead[LabelTarget]):
    """This head computes `[batch, labels]` logits from a row's pooled features.

    With syntax, it pools by the mean. The paper reads the first token, but that has no POS tag
    and only a self-loop, so syntax could never reach the logits.
    """

    def __init__(self, *, pooling: Pooling, labels: int, settings: Settings) -> None:
        super().__init__()
        self.linear = output_layer(pooling.width, labels)
        # Inputs are centred, as dropout on their common component would drown their differences.
        self.centre = nn.Buffer(torch.zeros(pooling.width))
        self.dropout = nn.Dropout(settings.training.dropout)
        self.pooling = pooling
        self._smoothing = settings.loss.label_smoothing or 0.0
        self.distance: Distance | None = None

    def add_distance(self) -> Distance:
        sizes = {"width": self.linear.in_features, "labels": self.linear.out_features}
        self.distance = Distance(**sizes).to(self.centre.device)
        return self.distance

    def pooled_outputs(self, pooled: Tensor) -> dict[str, Tensor]:
        distance = {"distance": self.distance(pooled - self.centre)} if self.distance else {}
        return super().pooled_outputs(pooled) | distance

    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        pooled: Tensor = self.pooling(features, choices)
        return pooled

    def from_pooled(self, pooled: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.dropout(pooled - self.centre))
        return logits

    @torch.no_grad()
    def fit(self, pooled: Tensor, targets: Sequence[LabelTarget], kept: Sequence[int] = ()) -> None:
        gold = torch.from_numpy(self.collate(targets)).to(pooled.device)
        weight, bias = self.linear.weight, self.linear.bias
        if kept:
            new = sorted(set(range(len(bias))) - set(kept))
            centred = pooled - self.centre
            weight[new], bias[new] = fit_new_labels(centred, gold, self.linear(centred), new)
        else:
            self.centre.copy_(balanced_centre(pooled, gold))
            weight.copy_(fit_labels(pooled - self.centre, gold))
            bias.zero_()

    def collate(self, targets: Sequence[LabelTarget]) -> Floats:
        """Return the targets as `[batch, labels]` probabilities."""
        table = np.zeros((len(targets), self.linear.out_features), np.float32)
        for row, target in zip(table, targets, strict=True):
            if isinstance(target, Integral):
                row[int(target)] = 1
            else:
                row[:] = target
        return table

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits[..., None], targets[..., None], self._smoothing)
