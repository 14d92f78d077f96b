"""Counterfactual syntax and its losses: Eq. 5 and 6 of Yu et al. (2021)."""

import torch
from torch import Tensor

from cosy.nn.graph_attention import Graph
from cosy.syntax.inventory import EDGE_LABEL_COUNT, FORWARD, TAG_COUNT


def redraw_relations(graph: Graph) -> Graph:
    """The red branch: the same edges, each with a uniform label. SELF is kept and never drawn."""
    return graph._replace(labels=torch.randint_like(graph.labels, FORWARD, EDGE_LABEL_COUNT))


def redraw_tags(tags: Tensor) -> Tensor:
    """The blue branch: a uniform tag for each token."""
    return torch.randint_like(tags, TAG_COUNT)


def similarity(factual: Tensor, counterfactual: Tensor, mask: Tensor) -> Tensor:
    """Eq. 5 and 6 for `[batch, tokens, width]` features, averaged over the rows.

    The paper prints a sum over the width, but its λ = 0.1 belongs to the mean.
    """
    by_token = (factual.float() * counterfactual.float()).mean(dim=-1)
    return ((by_token * mask).sum(dim=1) / mask.sum(dim=1)).mean()
