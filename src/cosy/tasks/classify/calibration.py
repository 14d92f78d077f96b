"""Fit temperature scaling, and measure calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cosy.arrays import Floats, log_softmax

THRESHOLDS = (0.5, 0.7, 0.9, 0.95)

_BINS = 10
_TEMPERATURES = [10 ** (step / 200) for step in range(-200, 201)]


def fit_temperature(logits: Floats, targets: Sequence[int]) -> float:
    """Fit the temperature of `[rows, labels]` logits by cross-entropy (Guo et al. 2017).

    As in Platt (1999), the targets of n rows are smoothed to (n + 1) / (n + 2). Otherwise a few dev
    rows, all of them correct, would make the model certain of everything.
    """
    rows, labels = logits.shape
    confidence = (rows + 1) / (rows + 2)
    soft_targets = np.full((labels, rows), (1 - confidence) / (labels - 1))
    soft_targets[targets, np.arange(rows)] = confidence

    def loss(temperature: float) -> float:
        return float(-(soft_targets * log_softmax(logits.T / temperature)).sum())

    # The loss is unimodal, so a coarse search can come before a fine one.
    nearest = min(range(0, len(_TEMPERATURES), 20), key=lambda i: loss(_TEMPERATURES[i]))
    return min(_TEMPERATURES[max(0, nearest - 20) : nearest + 21], key=loss)


def calibration(scores: Sequence[float], are_right: Sequence[bool]) -> dict[str, Any]:
    """Return the expected calibration error and each `min_score`'s effect, as percentages."""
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
