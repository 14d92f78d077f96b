"""Define the interface of a task's head."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from torch import Tensor, nn

from cosy.nn.relevance import Relevance

Target = TypeVar("Target")


class Head(nn.Module, ABC, Generic[Target]):
    """A head maps token features to logits, and logits and the task's targets to a loss."""

    reads_choices = False  # and not every token of the input

    @abstractmethod
    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        """Map `[batch, tokens, width]` features and a `[batch, tokens]` mask to logits."""

    def outputs(self, features: Tensor, choices: Tensor) -> dict[str, Tensor]:
        """Return what the task's decoder reads, by name. `logits` is always among them."""
        return {"logits": self(features, choices)}

    @abstractmethod
    def collate(self, targets: Sequence[Target]) -> np.ndarray[Any, Any]:
        """Join a batch's targets into the array that `losses` takes."""

    @abstractmethod
    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the `[batch]` losses."""


class FittableHead(Head[Target]):
    """This is a linear model on pooled features, which can be fitted before fine-tuning."""

    linear: nn.Linear

    def __init__(self) -> None:
        super().__init__()
        self.relevance: Relevance | None = None

    def add_relevance(self) -> Relevance:
        self.relevance = Relevance(self.linear.in_features).to(self.linear.weight.device)
        return self.relevance

    def outputs(self, features: Tensor, choices: Tensor) -> dict[str, Tensor]:
        return self.pooled_outputs(self.pooled(features, choices))

    def pooled_outputs(self, pooled: Tensor) -> dict[str, Tensor]:
        relevance = {"relevance": self.relevance(pooled)} if self.relevance else {}
        return {"logits": self.from_pooled(pooled), **relevance}

    @abstractmethod
    def pooled(self, features: Tensor, choices: Tensor) -> Tensor:
        """Return the `[batch, width]` pooled features."""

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


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Return `[batch]` losses for `[batch, choices, parts of a target]` logits and targets.

    A logit of minus infinity marks padding, over which smoothing never spreads.
    """
    is_real = ~logits.isneginf()
    log_probabilities = logits.log_softmax(dim=1).where(is_real, 0.0)
    gold_term = (log_probabilities * targets).sum(dim=1)
    uniform_term = log_probabilities.sum(dim=1) / is_real.sum(dim=1)
    return -((1 - smoothing) * gold_term + smoothing * uniform_term).mean(dim=1)
