"""The head that gives a row a number."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.config.settings import Settings
from cosy.nn.head import FittableHead, output_layer
from cosy.nn.pooling import Pooling

_RIDGE = 1.0  # for each row, on inputs of variance 1


class RegressionHead(FittableHead[float]):
    """`[batch, 1]`, in standard deviations from the mean of the training rows.

    It reads the pooled tokens, and for a pair also the cosine of its two texts.
    """

    def __init__(self, *, pooling: Pooling, settings: Settings) -> None:
        super().__init__()
        self.linear = output_layer(pooling.width + 1, 1)
        self.centre = nn.Buffer(torch.zeros(pooling.width + 1))
        self.pooling, self._reads_apart = pooling, bool(settings.model.pairs_apart)

    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        """`choices` are the tokens of the texts, so a gap between them starts the second."""
        pad = nn.functional.pad
        opens = choices & ~pad(choices, (1, 0))[:, :-1]
        text = opens.long().cumsum(dim=1) * choices
        if self.pooling.is_mean:
            first, second = ((features * (text == at)[..., None]).sum(dim=1) for at in (1, 2))
            mean = (first + second) / choices.sum(dim=1, keepdim=True).clamp(min=1)
        elif self._reads_apart:
            first, second = (self.pooling(features, _framed(text == at)) for at in (1, 2))
            mean = (first + second) / 2
        else:
            whole = pad(_framed(choices)[:, 1:], (1, 0), value=True)
            return pad(self.pooling(features, whole), (0, 1))
        cosine = nn.functional.cosine_similarity(first, second, dim=1)
        return torch.cat([mean, cosine[:, None]], dim=1)

    def from_pooled(self, pooled: Tensor) -> Tensor:
        value: Tensor = self.linear(pooled - self.centre)
        return value

    @torch.no_grad()
    def fit(self, pooled: Tensor, targets: Sequence[float], kept: Sequence[int] = ()) -> None:
        """Ridge regression, which leaves the cosine nearly free."""
        self.centre.copy_(pooled.mean(dim=0))
        # On the host and in double, which not every device has.
        centred, wanted = (pooled - self.centre).cpu().double(), torch.tensor(targets).double()
        scale = centred.square().mean(dim=0).sqrt().clamp(min=1e-4)
        inputs = centred / scale
        penalty = torch.full_like(scale, _RIDGE * (len(scale) + len(wanted)) / 2)
        penalty[-1] = 1.0
        weights = torch.linalg.solve(inputs.T @ inputs + penalty.diag(), inputs.T @ wanted)
        self.linear.weight.copy_(weights / scale)
        self.linear.bias.fill_(float(wanted.mean()))

    def collate(self, targets: Sequence[float]) -> Floats:
        return np.array(targets, np.float32)

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return (logits[:, 0] - targets).square()


def _framed(text: Tensor) -> Tensor:
    """Widen a `[batch, tokens]` mask to the special token at each end of its text."""
    wider = nn.functional.pad(text, (1, 1))
    return wider[:, :-2] | text | wider[:, 2:]
