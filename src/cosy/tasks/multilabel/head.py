"""The head that says yes or no to each label."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cosy.config.settings import Settings
from cosy.nn.pooling import Pooling
from cosy.tasks.classify.head import LabelHead, LabelTarget
from cosy.tasks.classify.linear import fit_each_label

_MOST_EMPHASIS = 50


class MultilabelHead(LabelHead):
    """Its targets are a probability for each label, which need not add up to 1."""

    def __init__(self, *, pooling: Pooling, shares: Sequence[float], settings: Settings) -> None:
        """`shares` of the training rows have each label."""
        super().__init__(pooling=pooling, labels=len(shares), settings=settings)
        odds = 1 / torch.tensor(shares).clamp(min=1e-6) - 1
        self.emphasis = nn.Buffer(odds.clamp(1, _MOST_EMPHASIS), persistent=False)

    @torch.no_grad()
    def fit(self, pooled: Tensor, targets: Sequence[LabelTarget], kept: Sequence[int] = ()) -> None:
        wanted = torch.from_numpy(self.collate(targets)).to(pooled.device)
        new = sorted(set(range(wanted.shape[1])) - set(kept))
        centre = pooled.mean(dim=0)
        if not kept:
            self.centre.copy_(centre)
        weights, biases = fit_each_label(pooled - centre, wanted[:, new])
        self.linear.weight[new] = weights
        self.linear.bias[new] = biases + weights @ (self.centre - centre)

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """A rare label's rows weigh more. The shift undoes what that would do to its logit."""
        wanted = (1 - self._smoothing) * targets + self._smoothing / 2
        each = nn.functional.binary_cross_entropy_with_logits(
            logits + self.emphasis.log(), wanted, pos_weight=self.emphasis, reduction="none"
        )
        return each.sum(dim=1)
