"""Define the head that makes a binary decision for each label."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cosy.config.settings import Settings
from cosy.nn.pooling import Pooling
from cosy.tasks.classify.head import LabelHead, LabelTarget
from cosy.tasks.classify.linear import fit_one_vs_rest

_MAX_POS_WEIGHT = 50


class MultilabelHead(LabelHead):
    """This head's targets are a probability for each label, which need not add up to 1."""

    def __init__(self, *, pooling: Pooling, shares: Sequence[float], settings: Settings) -> None:
        """`shares` gives the fraction of the training rows that have each label."""
        super().__init__(pooling=pooling, labels=len(shares), settings=settings)
        odds = 1 / torch.tensor(shares).clamp(min=1e-6) - 1
        self.emphasis = nn.Buffer(odds.clamp(1, _MAX_POS_WEIGHT), persistent=False)

    @torch.no_grad()
    def fit(self, pooled: Tensor, targets: Sequence[LabelTarget], kept: Sequence[int] = ()) -> None:
        gold = torch.from_numpy(self.collate(targets)).to(pooled.device)
        new = sorted(set(range(gold.shape[1])) - set(kept))
        centre = pooled.mean(dim=0)
        if not kept:
            self.centre.copy_(centre)
        weights, biases = fit_one_vs_rest(pooled - centre, gold[:, new])
        self.linear.weight[new] = weights
        self.linear.bias[new] = biases + weights @ (self.centre - centre)

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Upweight a rare label's positives, and shift its logit so that it stays calibrated."""
        gold = (1 - self._smoothing) * targets + self._smoothing / 2
        losses = nn.functional.binary_cross_entropy_with_logits(
            logits + self.emphasis.log(), gold, pos_weight=self.emphasis, reduction="none"
        )
        return losses.sum(dim=1)
