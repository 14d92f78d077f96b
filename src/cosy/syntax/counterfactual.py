"""Compute the counterfactual loss: Eq. 5 to 7 of Yu et al. (2021)."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from cosy.nn.inputs import Graph, Inputs
from cosy.syntax.inventory import EDGE_LABEL_COUNT, FORWARD, NO_TAG, PADDING_LABEL, TAG_COUNT
from cosy.syntax.layers import Parts, SyntaxLayers


@dataclass(frozen=True)
class CounterfactualLoss:
    """Adds λ (L_cf1 + L_cf2) to the task's loss, as in Eq. 7. `weight` is λ."""

    weight: float

    def branches(self, layers: SyntaxLayers, parts: Parts, inputs: Inputs) -> list[Tensor]:
        """Return F with random relations (the red branch), and F with random tags (the blue)."""
        assert inputs.graph is not None and inputs.tags is not None
        red = with_graph(layers, parts, redraw_relations(inputs.graph))
        return [red, with_tags(layers, parts, redraw_tags(inputs.tags))]

    def terms(
        self, factual: Tensor, branches: list[Tensor], mask: Tensor, logits: Tensor
    ) -> Iterator[Tensor]:
        return (self.weight * similarity(factual, features, mask) for features in branches)


def with_graph(layers: SyntaxLayers, parts: Parts, graph: Graph) -> Tensor:
    of_tokens = layers.of_tokens(parts.hidden, parts.content, graph)
    return layers.fused(parts._replace(of_tokens=of_tokens))


def with_tags(layers: SyntaxLayers, parts: Parts, tags: Tensor) -> Tensor:
    return layers.fused(parts._replace(of_tags=layers.fusion.of_tags(tags)))


def redraw_relations(graph: Graph, *, share: float = 1.0, to_padding: bool = False) -> Graph:
    """Give each edge a uniformly random label (the red branch). SELF is kept, and never drawn."""
    choices = (PADDING_LABEL, PADDING_LABEL + 1) if to_padding else (FORWARD, EDGE_LABEL_COUNT)
    return graph._replace(labels=_redrawn(graph.labels, *choices, share))


def redraw_tags(tags: Tensor, *, share: float = 1.0, to_padding: bool = False) -> Tensor:
    """Give each token a uniformly random tag (the blue branch)."""
    return _redrawn(tags, NO_TAG if to_padding else 0, TAG_COUNT, share)


def _redrawn(values: Tensor, low: int, high: int, share: float) -> Tensor:
    drawn = torch.randint_like(values, low, high)
    if share == 1:
        return drawn
    return drawn.where(torch.rand_like(values, dtype=torch.float32) < share, values)


def similarity(factual: Tensor, counterfactual: Tensor, mask: Tensor) -> Tensor:
    """Compute Eq. 5 and 6 for `[batch, tokens, width]` features, averaged over the rows.

    The paper prints a sum over the width, but its λ = 0.1 belongs to the mean.
    """
    by_token = (factual.float() * counterfactual.float()).mean(dim=-1)
    return ((by_token * mask).sum(dim=1) / mask.sum(dim=1)).mean()
