"""Join graph attention and fusion: the layers from H to F in Figure 3 of Yu et al. (2021)."""

from typing import NamedTuple

from torch import Tensor, nn

from cosy.nn.inputs import Graph
from cosy.syntax.fusion import Fusion, Gate
from cosy.syntax.graph_attention import GraphAttention


class Parts(NamedTuple):
    """Holds the intermediate results between H and F, which a counterfactual branch reuses."""

    hidden: Tensor  # [batch, tokens, width], as are the last two
    content: Tensor  # [batch, tokens, tokens]
    of_tokens: Tensor
    of_tags: Tensor


class SyntaxLayers(nn.Module):
    def __init__(self, *, width: int, syntax_width: int, dropout: float, gate: bool) -> None:
        super().__init__()
        self.graph_attention = GraphAttention(
            width=width, syntax_width=syntax_width, dropout=dropout
        )
        self.fusion = Fusion(width=width, syntax_width=syntax_width)
        self.gate = Gate(width=width) if gate else None

    def parts(self, hidden: Tensor, graph: Graph, tags: Tensor) -> Parts:
        content = self.graph_attention.content_scores(hidden)
        of_tokens = self.of_tokens(hidden, content, graph)
        return Parts(hidden, content, of_tokens, self.fusion.of_tags(tags))

    def of_tokens(self, hidden: Tensor, content: Tensor, graph: Graph) -> Tensor:
        """Return the half of Eq. 4 that depends on the graph."""
        projected: Tensor = self.fusion.of_tokens(self.graph_attention(hidden, content, graph))
        return projected

    def fused(self, parts: Parts) -> Tensor:
        """Return F, `[batch, tokens, width]`."""
        features = parts.of_tokens + parts.of_tags
        return self.gate(parts.hidden, features) if self.gate else features
