"""Find the highest-scoring dependency tree with the Chu-Liu-Edmonds algorithm."""

import numpy as np

from cosy.arrays import Floats, Ints
from cosy.text.features import NO_HEAD


def best_tree(scores: Floats) -> Ints:
    """Return each word's head in the best tree with exactly one root.

    `scores[dependent, head]` is `[words, words]`; its diagonal scores a word as the root.
    """
    words = len(scores)
    graph = np.full((words + 1, words + 1), -np.inf)
    graph[1:, 1:] = scores
    graph[1:, 0] = np.diagonal(scores)
    np.fill_diagonal(graph, -np.inf)
    heads = _arborescence(graph)[1:]
    if np.count_nonzero(heads == 0) > 1:
        # This penalty exceeds what any choice of arcs can gain, so only one root survives.
        graph[1:, 0] -= 1 + words * float(np.ptp(scores))
        heads = _arborescence(graph)[1:]
    return np.where(heads == 0, NO_HEAD, heads - 1)


def _arborescence(graph: Floats) -> Ints:
    """Return each node's head in the maximum spanning arborescence rooted at node 0."""
    heads: Ints = graph.argmax(axis=1)
    cycle = _find_cycle(heads.tolist())
    if not cycle:
        return heads
    inside = np.array(cycle)
    outside = np.setdiff1d(np.arange(len(graph)), inside)
    entering = graph[np.ix_(inside, outside)] - graph[inside, heads[inside]][:, None]
    leaving = graph[np.ix_(outside, inside)]

    merged = len(outside)
    contracted = np.full((merged + 1, merged + 1), -np.inf)
    contracted[:merged, :merged] = graph[np.ix_(outside, outside)]
    contracted[merged, :merged] = entering.max(axis=0)
    contracted[:merged, merged] = leaving.max(axis=1)
    contracted_heads = _arborescence(contracted)

    for position, head in enumerate(contracted_heads[:merged]):
        node = outside[position]
        heads[node] = inside[leaving[position].argmax()] if head == merged else outside[head]
    cycle_head = contracted_heads[merged]
    heads[inside[entering[:, cycle_head].argmax()]] = outside[cycle_head]
    return heads


def _find_cycle(heads: list[int]) -> list[int]:
    rooted = {0}
    for start in range(1, len(heads)):
        path: dict[int, int] = {}
        node = start
        while node not in rooted and node not in path:
            path[node] = len(path)
            node = heads[node]
        if node in path:
            return list(path)[path[node] :]
        rooted.update(path)
    return []
