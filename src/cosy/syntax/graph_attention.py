"""Compute relational graph attention: Eq. 1 to 3 of Yu et al. (2021)."""

import torch
from torch import Tensor, nn

from cosy.nn.inputs import Graph
from cosy.syntax.inventory import PADDING_LABEL, SELF


class GraphAttention(nn.Module):
    """Eq. 1 and 2 score the edge from token i to token j as

        s(i, j) = [h_i W_Q ∘ h_j W_K ; R[r_ij]] · W_Attn.

    With W_Attn = [w_s ; w_r] that is exactly

        s(i, j) = (h_i W_Q ∘ w_s) · (h_j W_K) + R[r_ij] · w_r:

    masked attention with one scalar for each relation, and no tensor with a vector for
    each pair of tokens. The first term does not depend on the graph, so branches share it.
    """

    def __init__(self, *, width: int, syntax_width: int, dropout: float) -> None:
        super().__init__()
        self.query = nn.Linear(width, width // 2, bias=False)
        self.key = nn.Linear(width, width // 2, bias=False)
        self.content_weights = nn.Parameter(torch.empty(width // 2))
        self.relation_weights = nn.Parameter(torch.empty(syntax_width))
        self.relation_table = nn.Parameter(torch.empty(PADDING_LABEL + 1, syntax_width))
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.02)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def content_scores(self, hidden: Tensor) -> Tensor:
        """Map `[batch, tokens, width]` states to the first term, `[batch, target j, source i]`."""
        scores: Tensor = self.key(hidden) @ (self.query(hidden) * self.content_weights).mT
        return scores

    def attention(self, content: Tensor, graph: Graph) -> Tensor:
        """Compute Eq. 3, which is each target's softmax over the sources that point to it."""
        by_label = (self.relation_table * self.relation_weights).sum(dim=-1)
        positions = torch.arange(content.shape[1], device=content.device)
        loops = torch.where(positions == positions[:, None], by_label[SELF], -torch.inf)
        bias = loops.repeat(content.shape[0], 1, 1)
        bias[graph.rows, graph.targets, graph.sources] = by_label.index_select(0, graph.labels)
        return (content + bias).softmax(dim=-1)

    def forward(self, hidden: Tensor, content: Tensor, graph: Graph) -> Tensor:
        """Return Ĥ = LayerNorm(H + dropout(attention · H)), `[batch, tokens, width]`."""
        mixed: Tensor = self.norm(hidden + self.dropout(self.attention(content, graph) @ hidden))
        return mixed
