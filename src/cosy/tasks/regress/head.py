"""Define the regression head."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.config.settings import Settings
from cosy.nn.head import FittableHead, output_layer
from cosy.nn.pooling import Pooling

_PENALTIES = 0.3, 1, 3, 10, 30, 100  # for each row, on inputs of variance 1
_COSINE_SCALE = 1000.0  # which all but exempts the cosine from the penalty


class RegressionHead(FittableHead[float]):
    """This head predicts `[batch, 1]` scores, standardised over the training rows.

    It reads the pooled tokens, and for a pair also the cosine of its two texts.
    """

    reads_choices = True

    def __init__(self, *, pooling: Pooling, settings: Settings) -> None:
        super().__init__()
        self.linear = output_layer(pooling.width + 1, 1)
        self.centre = nn.Buffer(torch.zeros(pooling.width + 1))
        self.pooling, self._is_bi_encoder = pooling, bool(settings.model.pairs_apart)

    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        """Pool each text. `choices` marks the texts' tokens, so a gap starts the second text."""
        pad = nn.functional.pad
        starts = choices & ~pad(choices, (1, 0))[:, :-1]
        text = starts.long().cumsum(dim=1) * choices
        if self.pooling.is_mean:
            first, second = ((features * (text == i)[..., None]).sum(dim=1) for i in (1, 2))
            mean = (first + second) / choices.sum(dim=1, keepdim=True).clamp(min=1)
        elif self._is_bi_encoder:
            first, second = (self.pooling(features, _with_specials(text == i)) for i in (1, 2))
            mean = (first + second) / 2
        else:
            whole = pad(_with_specials(choices)[:, 1:], (1, 0), value=True)
            return pad(self.pooling(features, whole), (0, 1))
        cosine = nn.functional.cosine_similarity(first, second, dim=1)
        return torch.cat([mean, cosine[:, None]], dim=1)

    def from_pooled(self, pooled: Tensor) -> Tensor:
        value: Tensor = self.linear(pooled - self.centre)
        return value

    @torch.no_grad()
    def fit(self, pooled: Tensor, targets: Sequence[float], kept: Sequence[int] = ()) -> None:
        """Fit a ridge regression, with the penalty whose leave-one-out error is least."""
        from sklearn.linear_model import RidgeCV

        self.centre.copy_(pooled.mean(dim=0))
        centred = (pooled - self.centre).cpu().double().numpy()
        scale = centred.std(axis=0).clip(min=1e-4)
        scale[-1] /= _COSINE_SCALE
        ridge = RidgeCV(np.array(_PENALTIES) * sum(centred.shape) / 2).fit(centred / scale, targets)
        self.linear.weight.copy_(torch.from_numpy(ridge.coef_ / scale))
        self.linear.bias.fill_(float(ridge.intercept_))

    def collate(self, targets: Sequence[float]) -> Floats:
        return np.array(targets, np.float32)

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return (logits[:, 0] - targets).square()


def _with_specials(text: Tensor) -> Tensor:
    """Widen a `[batch, tokens]` mask to the special token at each end of its text."""
    wider = nn.functional.pad(text, (1, 1))
    return wider[:, :-2] | text | wider[:, 2:]
