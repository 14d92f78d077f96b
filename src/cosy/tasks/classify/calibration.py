"""Making a label's probability mean what it says, and measuring whether it does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cosy.arrays import Floats, log_softmax

THRESHOLDS = (0.5, 0.7, 0.9, 0.95)

_BINS = 10
_TEMPERATURES = [10 ** (step / 200) for step in range(-200, 201)]


def fit_temperature(logits: Floats, targets: Sequence[int]) -> float:
    """The divisor of `[rows, labels]` logits with the least cross-entropy (Guo et al. 2017).

    As in Platt (1999), n rows earn a trust of (n + 1) / (n + 2). Otherwise a few dev rows, all
    of them right, would make the model certain of everything.
    """
    rows, labels = logits.shape
    trust = (rows + 1) / (rows + 2)
    wanted = np.full((labels, rows), (1 - trust) / (labels - 1))
    wanted[targets, np.arange(rows)] = trust

    def loss(temperature: float) -> float:
        return float(-(wanted * log_softmax(logits.T / temperature)).sum())

    # The loss has one valley, so a coarse pass finds where to look closely.
    nearest = min(range(0, len(_TEMPERATURES), 20), key=lambda at: loss(_TEMPERATURES[at]))
    return min(_TEMPERATURES[max(0, nearest - 20) : nearest + 21], key=loss)


def calibration(scores: Sequence[float], are_right: Sequence[bool]) -> dict[str, Any]:
    """As percentages: the expected calibration error, and what each `min_score` would keep."""
    score, right = np.array(scores), np.array(are_right)
    bins = np.minimum((score * _BINS).astype(int), _BINS - 1)
    error = np.abs(np.bincount(bins, score - right)).sum() / len(score)
    thresholds = {}
    for threshold in THRESHOLDS:
        kept = score >= threshold
        thresholds[str(threshold)] = {
            "coverage": 100 * float(kept.mean()),
            "accuracy": 100 * float(right[kept].mean()) if kept.any() else None,
        }
    return {"error": 100 * float(error), "thresholds": thresholds}
