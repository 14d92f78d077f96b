"""What a task's head must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from torch import Tensor, nn

Target = TypeVar("Target")


class Head(nn.Module, ABC, Generic[Target]):
    """From token features to logits, and from logits and the task's own targets to a loss."""

    @abstractmethod
    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        """`[batch, tokens, width]` features and a `[batch, tokens]` mask to `[batch, ...]`."""

    def outputs(self, features: Tensor, choices: Tensor) -> dict[str, Tensor]:
        """Return what the task's decoder reads, by name. `logits` is always among them."""
        return {"logits": self(features, choices)}

    @abstractmethod
    def collate(self, targets: Sequence[Target]) -> np.ndarray[Any, Any]:
        """A batch's targets as the one array that `losses` is given."""

    @abstractmethod
    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """`[batch]`."""


class FittableHead(Head[Target]):
    """A linear model on one vector a row, which can be fitted before the encoder moves."""

    @abstractmethod
    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        """`[batch, width]`."""

    @abstractmethod
    def from_pooled(self, pooled: Tensor) -> Tensor: ...

    @abstractmethod
    def fit(self, pooled: Tensor, targets: Sequence[Target], kept: Sequence[int] = ()) -> None:
        """Set the weights of every output but those in `kept`."""

    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        return self.from_pooled(self.pooled(features, choices))


def output_layer(width: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(width, outputs)
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer


def cross_entropy(logits: Tensor, wanted: Tensor, smoothing: float) -> Tensor:
    """`[batch, choices, parts of a target]` logits and probabilities to `[batch]` losses.

    A logit of minus infinity marks padding, over which smoothing never spreads.
    """
    possible = ~logits.isneginf()
    log_probabilities = logits.log_softmax(dim=1).where(possible, 0.0)
    of_gold = (log_probabilities * wanted).sum(dim=1)
    of_any = log_probabilities.sum(dim=1) / possible.sum(dim=1)
    return -((1 - smoothing) * of_gold + smoothing * of_any).mean(dim=1)
