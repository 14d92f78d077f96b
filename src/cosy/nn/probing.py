"""A network's outputs with its syntax damaged in several ways, from one pass of the encoder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.nn.counterfactual import redraw_relations, redraw_tags, rewire
from cosy.nn.graph_attention import Graph
from cosy.nn.network import Network
from cosy.syntax.inventory import NO_TAG
from cosy.tasks.features import Batch, Features

INTACT = "intact"


class Probed(NamedTuple):
    """One input's logits under each condition, and means over its tokens."""

    logits: dict[str, Floats]
    means: dict[str, float]


@torch.no_grad()
def probe_rows(network: Network, rows: Sequence[Features]) -> list[Probed]:
    with network.hardware.autocast():
        encoded = network.encode(Batch.of(rows, network.encoder.pad_id))
        _, mask, _, tags, graph = encoded
        assert tags is not None and graph is not None

        def features_with(graph: Graph, tags: Tensor) -> Tensor:
            changed = encoded._replace(graph=graph, tags=tags)
            return network.features(changed, counterfactual=False)[0].float()

        features = {INTACT: features_with(graph, tags)}
        with _noise_in(network.graph_attention.relation_table, network.fusion.tag_table.weight):
            features["noise"] = features_with(graph, tags)
        features["labels"] = features_with(redraw_relations(graph), tags)
        features["tags"] = features_with(graph, redraw_tags(tags))
        features["edges"] = features_with(rewire(graph, mask), tags)
        no_edges = Graph(*(part[:0] for part in graph))
        features["no_parse"] = features_with(no_edges, torch.full_like(tags, NO_TAG))

    factual = features[INTACT]
    by_token = {
        "mean_square": factual.square().mean(dim=-1),
        "norm": factual.norm(dim=-1),
        "cosine_red": nn.functional.cosine_similarity(factual, features["labels"], dim=-1),
        "cosine_blue": nn.functional.cosine_similarity(factual, features["tags"], dim=-1),
    }
    means = {
        name: ((v * mask).sum(dim=1) / mask.sum(dim=1)).tolist() for name, v in by_token.items()
    }
    logits = {name: network.logits(f, encoded).cpu().numpy() for name, f in features.items()}
    return [
        Probed(
            {name: v[at] for name, v in logits.items()}, {name: v[at] for name, v in means.items()}
        )
        for at in range(len(rows))
    ]


@contextmanager
def _noise_in(*tables: Tensor) -> Iterator[None]:
    originals = [table.clone() for table in tables]
    try:
        for table in tables:
            table.add_(torch.randn_like(table))
        yield
    finally:
        for table, original in zip(tables, originals, strict=True):
            table.copy_(original)
