"""A network's outputs with its syntax damaged in several ways, from few passes of the encoder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cosy.arrays import Floats
from cosy.nn.inputs import Graph
from cosy.research.ablations import rewire
from cosy.runtime.torch_backend import TorchBackend
from cosy.syntax.alignment import TokenSyntax
from cosy.syntax.counterfactual import redraw_relations, redraw_tags
from cosy.syntax.inventory import NO_TAG
from cosy.text.features import NO_WORD, Features

INTACT = "intact"


class Probed(NamedTuple):
    """One input's logits under each condition, and means over its tokens."""

    logits: dict[str, Floats]
    means: dict[str, float]


@torch.no_grad()
def probe_rows(backend: TorchBackend, rows: Sequence[Features]) -> list[Probed]:
    network, inputs = backend.network, backend.inputs(rows)
    layers, mask, tags, graph = network.syntax, inputs.mask, inputs.tags, inputs.graph
    assert layers and tags is not None and graph is not None
    with backend.hardware.autocast():
        hidden = network.hidden_states(inputs)

        def features_of(states: Tensor, edges: Graph, own_tags: Tensor) -> Tensor:
            return layers.fused(layers.parts(states, edges, own_tags)).float()

        features = {INTACT: features_of(hidden, graph, tags)}
        with _noise_in(layers.graph_attention.relation_table, layers.fusion.tag_table.weight):
            features["noise"] = features_of(hidden, graph, tags)
        features["labels"] = features_of(hidden, redraw_relations(graph), tags)
        features["tags"] = features_of(hidden, graph, redraw_tags(tags))
        if network.matching:  # it reads words and arcs inside the encoder, which must run again
            shuffled = backend.inputs([replace(row, syntax=_shuffled_tree(row)) for row in rows])
            assert shuffled.graph is not None
            features["edges"] = features_of(network.hidden_states(shuffled), shuffled.graph, tags)
            unparsed = network.hidden_states(
                backend.inputs([replace(row, syntax=None) for row in rows])
            )
        else:
            features["edges"], unparsed = features_of(hidden, rewire(graph, mask), tags), hidden
        no_edges, no_tags = Graph(*(part[:0] for part in graph)), torch.full_like(tags, NO_TAG)
        features["no_parse"] = features_of(unparsed, no_edges, no_tags)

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
    logits = {name: network.logits(f, inputs.choices).cpu().numpy() for name, f in features.items()}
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
    return TokenSyntax(
        syntax.words[sources], syntax.heads[sources], syntax.relations[sources], syntax.tags
    )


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
