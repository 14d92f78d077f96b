"""Task heads: from token features to logits, and from logits to a loss."""

import torch
from torch import Tensor, nn

from cosy.settings import Settings


class Head(nn.Module):
    """Logits hold the alternatives on axis 1, and one column for each part of a target."""

    def __init__(self, *, width: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, outputs)
        nn.init.normal_(self.linear.weight, std=0.02)
        nn.init.zeros_(self.linear.bias)

    def loss(self, logits: Tensor, targets: Tensor, smoothing: float, weights: Tensor) -> Tensor:
        """Cross-entropy. Smoothing spreads over the real alternatives, and never over padding."""
        logits = logits.reshape(len(logits), -1, targets.shape[1])
        possible = ~logits.isneginf()
        log_probabilities = logits.log_softmax(dim=1)
        of_gold = log_probabilities.gather(1, targets[:, None, :]).squeeze(1)
        of_any = log_probabilities.where(possible, 0.0).sum(dim=1) / possible.sum(dim=1)
        return -(((1 - smoothing) * of_gold + smoothing * of_any) * weights[:, None]).mean()


class LabelHead(Head):
    """`[batch, labels]`, by default from the mean of the tokens.

    The paper reads the first token; but that has no tag and only a self-loop, so syntax
    could never reach the logits.
    """

    def __init__(self, *, width: int, labels: int, settings: Settings) -> None:
        super().__init__(width=width, outputs=labels)
        self.dropout = nn.Dropout(settings.dropout)
        self.tokens_read = slice(1 if settings.pooling == "first" else None)

    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        features, choices = features[:, self.tokens_read], choices[:, self.tokens_read]
        pooled = (features.float() * choices[..., None]).sum(dim=1) / choices.sum(1, keepdim=True)
        logits: Tensor = self.linear(self.dropout(pooled))
        return logits


class SpanHead(Head):
    """`[batch, tokens, 2]`: the start and end of an answer, among the tokens in `choices`."""

    def __init__(self, *, width: int, labels: int, settings: Settings) -> None:
        super().__init__(width=width, outputs=2)

    def forward(self, features: Tensor, choices: Tensor) -> Tensor:
        logits: Tensor = self.linear(features.float())
        return logits.masked_fill(~choices[..., None], -torch.inf)


HEADS: dict[str, type[LabelHead | SpanHead]] = {"label": LabelHead, "span": SpanHead}
