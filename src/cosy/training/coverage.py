"""Pick a few rows that represent many."""

import heapq

import numpy as np

from cosy.arrays import Floats, l2_normalize


def greedy_cover(embeddings: Floats, weights: Floats, count: int) -> list[int]:
    """Greedily pick the rows that best represent the weighted rows (facility location)."""
    unit = l2_normalize(embeddings - embeddings.mean(axis=0))
    similarity = np.maximum(unit @ unit.T, 0) ** 2
    covered = np.zeros(len(unit), np.float32)
    chosen: list[int] = []
    # Gains only decrease, so a stale gain is an upper bound and most need no recomputing.
    heap = [(-np.inf, i) for i in range(len(unit))]
    while len(chosen) < count:
        i = heapq.heappop(heap)[1]
        gain = float(weights[i] * (np.maximum(similarity[i] - covered, 0) @ weights))
        if heap and -gain > heap[0][0]:
            heapq.heappush(heap, (-gain, i))
        else:
            chosen.append(i)
            covered = np.maximum(covered, similarity[i])
    return chosen
