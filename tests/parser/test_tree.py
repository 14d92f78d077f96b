import networkx as nx
import numpy as np
import pytest

from cosy.syntax.parser.tree import best_tree
from cosy.text.features import NO_HEAD


def best_total(scores):
    """By networkx, trying each word as the only root."""
    words = range(len(scores))
    totals = []
    for root in words:
        graph = nx.DiGraph()
        graph.add_nodes_from(words)
        graph.add_weighted_edges_from(
            (head, word, scores[word, head] + 100)
            for word in words
            for head in words
            if word not in (head, root)
        )
        arcs = nx.maximum_branching(graph).edges
        totals.append(scores[root, root] + sum(scores[word, head] for head, word in arcs))
    return max(totals)


@pytest.mark.parametrize("seed", range(40))
def test_the_tree_is_the_best_with_one_root(seed):
    random = np.random.default_rng(seed)
    size = 1 + seed % 8
    scores = random.normal(size=(size, size)) + np.eye(size) * random.choice([-2, 0, 2])
    scores = scores.round() if seed % 3 == 0 else scores  # ties
    heads = best_tree(scores).tolist()

    assert heads.count(NO_HEAD) == 1
    assert nx.is_arborescence(nx.DiGraph((head, word) for word, head in enumerate(heads)))
    total = sum(scores[word, word if head == NO_HEAD else head] for word, head in enumerate(heads))
    assert total == pytest.approx(best_total(scores))
