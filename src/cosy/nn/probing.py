"""A network's outputs with its syntax damaged in several ways, from few passes of the encoder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.nn.counterfactual import redraw_relations, redraw_tags, rewire
from cosy.nn.graph_attention import Graph
from cosy.nn.network import Network
from cosy.syntax.alignment import NO_WORD, TokenSyntax
from cosy.syntax.inventory import NO_TAG
from cosy.tasks.features import Batch, Features

INTACT = "intact"

_Damage = Callable[[Features], TokenSyntax | None]


class Probed(NamedTuple):
    """One input's logits under each condition, and means over its tokens."""

    logits: dict[str, Floats]
    means: dict[str, float]


@torch.no_grad()
def probe_rows(network: Network, rows: Sequence[Features]) -> list[Probed]:
    with network.hardware.autocast():
        batch = Batch.of(rows, network.encoder.pad_id)
        encoded = network.encode(batch)
        _, mask, _, tags, graph = encoded
        assert tags is not None and graph is not None

        def features_with(graph: Graph, tags: Tensor, damage: _Damage | None = None) -> Tensor:
            changed = encoded._replace(graph=graph, tags=tags)
            if network.matching and damage:  # it reads words and arcs, inside the encoder
                damaged = [replace(row, syntax=damage(row)) for row in rows]
                changed = changed._replace(
                    hidden=network.encode(replace(batch, rows=damaged)).hidden
                )
            return network.features(changed, counterfactual=False)[0].float()

        features = {INTACT: features_with(graph, tags)}
        with _noise_in(network.graph_attention.relation_table, network.fusion.tag_table.weight):
            features["noise"] = features_with(graph, tags)
        features["labels"] = features_with(redraw_relations(graph), tags)
        features["tags"] = features_with(graph, redraw_tags(tags))
        features["edges"] = features_with(rewire(graph, mask), tags, _shuffled_tree)
        no_edges = Graph(*(part[:0] for part in graph))
        features["no_parse"] = features_with(
            no_edges, torch.full_like(tags, NO_TAG), lambda _: None
        )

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


def _shuffled_tree(row: Features) -> TokenSyntax:
    """Each text's own tree, laid over its words in a random order."""
    assert row.syntax is not None
    syntax, sources = row.syntax, np.arange(len(row))
    for text in np.split(np.arange(len(row)), row.frame.offsets):
        places = text[syntax.words[text] != NO_WORD]
        _, firsts, owners = np.unique(syntax.words[places], return_index=True, return_inverse=True)
        sources[places] = places[firsts][torch.randperm(len(firsts)).numpy()][owners]
    return replace(syntax, words=syntax.words[sources], heads=syntax.heads[sources])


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
