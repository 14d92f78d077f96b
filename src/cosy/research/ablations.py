"""Vary the counterfactual loss, as in the paper's Tables 3 and 4, and add a custom loss."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from cosy.nn.inputs import Graph, Inputs
from cosy.research.extra_loss import ExtraLoss
from cosy.research.settings import AblationSettings
from cosy.syntax.counterfactual import (
    CounterfactualLoss,
    redraw_relations,
    redraw_tags,
    similarity,
    with_graph,
    with_tags,
)
from cosy.syntax.layers import Parts, SyntaxLayers


@dataclass(frozen=True)
class AblatedLoss(CounterfactualLoss):
    settings: AblationSettings
    extra_loss: ExtraLoss | None = None

    def branches(self, layers: SyntaxLayers, parts: Parts, inputs: Inputs) -> list[Tensor]:
        """Return F from each draw of the red branch, and then from each draw of the blue."""
        assert inputs.graph is not None and inputs.tags is not None
        settings, branches = self.settings, []
        share, to_padding = settings.redraw_share, settings.redraw_to == "padding"
        for _ in range(settings.draws * settings.red_branch):
            graph = redraw_relations(inputs.graph, share=share, to_padding=to_padding)
            graph = rewire(graph, inputs.mask) if settings.rewire else graph
            branches.append(with_graph(layers, parts, graph))
        for _ in range(settings.draws * settings.blue_branch):
            tags = redraw_tags(inputs.tags, share=share, to_padding=to_padding)
            branches.append(with_tags(layers, parts, tags))
        return branches

    def terms(
        self, factual: Tensor, branches: list[Tensor], mask: Tensor, logits: Tensor
    ) -> Iterator[Tensor]:
        settings = self.settings
        weight = self.weight * (factual.shape[-1] if settings.counterfactual_scale == "sum" else 1)
        for features in branches:
            yield weight / settings.draws * similarity(factual, features, mask)
        if settings.norm_penalty:
            yield 2 * weight * similarity(factual, factual, mask)
        if self.extra_loss:
            yield self.extra_loss(factual, branches, mask, logits)


def rewire(graph: Graph, mask: Tensor) -> Graph:
    """Permute the graph's nodes within each row, which creates no duplicate edges or self-loops."""
    order = torch.rand_like(mask, dtype=torch.float32).masked_fill(~mask, 2).argsort(dim=1)
    return graph._replace(
        sources=order[graph.rows, graph.sources], targets=order[graph.rows, graph.targets]
    )
