"""Compute the fusion projection, Eq. 4 of Yu et al. (2021), and the gate of its Table 3."""

import torch
from torch import Tensor, nn

from cosy.syntax.inventory import TAG_COUNT


class Fusion(nn.Module):
    """Computes F = [Ĥ ; P] W_F, which is `of_tokens(Ĥ) + of_tags(tags)`.

    A counterfactual branch changes one half, and reuses the other.
    """

    def __init__(self, *, width: int, syntax_width: int) -> None:
        super().__init__()
        self.of_tokens = nn.Linear(width, width, bias=False)
        self.tag_table = nn.Embedding(TAG_COUNT, syntax_width)
        self.tag_projection = nn.Linear(syntax_width, width, bias=False)
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.02)

    def of_tags(self, tags: Tensor) -> Tensor:
        """Map `[batch, tokens]` tags to their `[batch, tokens, width]` half of F."""
        return nn.functional.embedding(tags, self.tag_projection(self.tag_table.weight))


class Gate(nn.Module):
    """Computes g ∘ F + (1 − g) ∘ H, with g = σ([H ; F] W). The paper gives no formula for it."""

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(2 * width, width, bias=False)
        nn.init.normal_(self.linear.weight, std=0.02)

    def forward(self, hidden: Tensor, fused: Tensor) -> Tensor:
        gate: Tensor = self.linear(torch.cat([hidden, fused], dim=-1)).sigmoid()
        return gate * fused + (1 - gate) * hidden
