"""The head that gives a row a number."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.config.settings import Settings
from cosy.nn.head import FittableHead, output_layer

_RIDGE = 1.0  # for each row, on inputs of variance 1


class NumberHead(FittableHead[float]):
    """`[batch, 1]`, in standard deviations from the mean of the training rows.

    It reads the mean of the tokens, and for a pair also the cosine of its two texts' means.
    """

    def __init__(self, *, width: int, settings: Settings) -> None:
        super().__init__()
        self.linear = output_layer(width + 1, 1)
        self.centre = nn.Buffer(torch.zeros(width + 1))
        self._reads_first = settings.model.pooling == "first"

    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        """`choices` are the tokens of the texts, so a gap between them starts the second."""
        if self._reads_first:
            return nn.functional.pad(features[:, 0], (0, 1))
        opens = choices & ~nn.functional.pad(choices, (1, 0))[:, :-1]
        text = opens.long().cumsum(dim=1) * choices
        first, second = ((features * (text == at)[..., None]).sum(dim=1) for at in (1, 2))
        mean = (first + second) / choices.sum(dim=1, keepdim=True).clamp(min=1)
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
