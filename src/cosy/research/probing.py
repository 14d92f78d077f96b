"""Compute a network's outputs under several corruptions of its syntax, in few encoder passes."""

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
    """Holds one input's logits under each condition, and means over its tokens."""

    logits: dict[str, Floats]
    means: dict[str, float]


@torch.no_grad()
def probe_rows(backend: TorchBackend, rows: Sequence[Features]) -> list[Probed]:
    network, inputs = backend.network, backend.inputs(rows)
    layers, mask, tags, graph = network.syntax, inputs.mask, inputs.tags, inputs.graph
    assert layers and tags is not None and graph is not None
    with backend.hardware.autocast():
        hidden = network.hidden_states(inputs)

        def features_of(states: Tensor, edges: Graph, tag_ids: Tensor) -> Tensor:
            return layers.fused(layers.parts(states, edges, tag_ids)).float()

        features = {INTACT: features_of(hidden, graph, tags)}
        with _noise_in(layers.graph_attention.relation_table, layers.fusion.tag_table.weight):
            features["noise"] = features_of(hidden, graph, tags)
        features["labels"] = features_of(hidden, redraw_relations(graph), tags)
        features["tags"] = features_of(hidden, graph, redraw_tags(tags))
        if network.matching:  # it reads words and arcs inside the encoder, which must run again
            shuffled = backend.inputs([replace(row, syntax=_shuffled_tree(row)) for row in rows])
            assert shuffled.graph is not None
            features["edges"] = features_of(network.hidden_states(shuffled), shuffled.graph, tags)
            without_parse = backend.inputs([replace(row, syntax=None) for row in rows])
            unparsed = network.hidden_states(without_parse)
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
    means = {k: ((v * mask).sum(dim=1) / mask.sum(dim=1)).tolist() for k, v in by_token.items()}
    logits = {name: network.logits(f, inputs.choices).cpu().numpy() for name, f in features.items()}
    return [
        Probed({k: v[row] for k, v in logits.items()}, {k: v[row] for k, v in means.items()})
        for row in range(len(rows))
    ]


def _shuffled_tree(row: Features) -> TokenSyntax:
    """Return each text's tree with its words randomly permuted."""
    assert row.syntax is not None
    syntax, sources = row.syntax, np.arange(len(row))
    for text in np.split(np.arange(len(row)), row.frame.offsets):
        tokens = text[syntax.words[text] != NO_WORD]
        _, firsts, word_of = np.unique(syntax.words[tokens], return_index=True, return_inverse=True)
        sources[tokens] = tokens[firsts][torch.randperm(len(firsts)).numpy()][word_of]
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
