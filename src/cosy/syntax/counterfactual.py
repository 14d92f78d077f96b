"""Counterfactual syntax and its losses: Eq. 5 and 6 of Yu et al. (2021), and its Table 4."""

import torch
from torch import Tensor

from cosy.config.groups import LossSettings
from cosy.nn.inputs import Inputs
from cosy.nn.network import Network, Parts
from cosy.syntax.graph_attention import Graph
from cosy.syntax.inventory import EDGE_LABEL_COUNT, FORWARD, NO_TAG, PADDING_LABEL, TAG_COUNT


def counterfactual_features(
    network: Network, parts: Parts, inputs: Inputs, settings: LossSettings
) -> list[Tensor]:
    """F from each draw of the red branch, then from each of the blue."""
    assert inputs.graph is not None and inputs.tags is not None
    share, to_padding = settings.redraw_share, settings.redraw_to == "padding"
    branches = []
    for _ in range(settings.draws * settings.red_branch):
        graph = redraw_relations(inputs.graph, share=share, to_padding=to_padding)
        graph = rewire(graph, inputs.mask) if settings.rewire else graph
        of_tokens = network.of_tokens(parts.hidden, parts.content, graph)
        branches.append(network.fused(parts._replace(of_tokens=of_tokens)))
    for _ in range(settings.draws * settings.blue_branch):
        tags = redraw_tags(inputs.tags, share=share, to_padding=to_padding)
        branches.append(network.fused(parts._replace(of_tags=network.fusion.of_tags(tags))))
    return branches


def redraw_relations(graph: Graph, *, share: float = 1.0, to_padding: bool = False) -> Graph:
    """The red branch: the same edges, each with a uniform label. SELF is kept and never drawn."""
    choices = (PADDING_LABEL, PADDING_LABEL + 1) if to_padding else (FORWARD, EDGE_LABEL_COUNT)
    return graph._replace(labels=_redrawn(graph.labels, *choices, share))


def redraw_tags(tags: Tensor, *, share: float = 1.0, to_padding: bool = False) -> Tensor:
    """The blue branch: a uniform tag for each token."""
    return _redrawn(tags, NO_TAG if to_padding else 0, TAG_COUNT, share)


def _redrawn(values: Tensor, low: int, high: int, share: float) -> Tensor:
    drawn = torch.randint_like(values, low, high)
    if share == 1:
        return drawn
    return drawn.where(torch.rand_like(values, dtype=torch.float32) < share, values)


def rewire(graph: Graph, mask: Tensor) -> Graph:
    """The same graph over each row's tokens in a random order, so no edge doubles or loops."""
    order = torch.rand_like(mask, dtype=torch.float32).masked_fill(~mask, 2).argsort(dim=1)
    return graph._replace(
        sources=order[graph.rows, graph.sources], targets=order[graph.rows, graph.targets]
    )


def similarity(factual: Tensor, counterfactual: Tensor, mask: Tensor) -> Tensor:
    """Eq. 5 and 6 for `[batch, tokens, width]` features, averaged over the rows.

    The paper prints a sum over the width, but its λ = 0.1 belongs to the mean.
    """
    by_token = (factual.float() * counterfactual.float()).mean(dim=-1)
    return ((by_token * mask).sum(dim=1) / mask.sum(dim=1)).mean()
