"""For each label, how to read its logit and from what probability on to give it."""

import numpy as np

from cosy.arrays import Bools, Floats
from cosy.tasks.platt import Platt

_PULL_TO_ALL_LABELS = 4.0
_LOWEST_THRESHOLD = 0.05
_F1_GIVEN_UP = 0.05  # as a share of the best


def default_threshold(share: float) -> float:
    """Return a threshold for use without held-out rows. A rare label seldom reaches 0.5."""
    return float(np.clip(share**0.5, _LOWEST_THRESHOLD, 0.5))


def fit_thresholds(logits: Floats, are_true: Bools) -> list[tuple[Platt, float]]:
    """Fit each label's calibration and threshold to `[rows, labels]` held-out logits."""
    shared = Platt().fitted(logits.ravel(), are_true.ravel())
    fitted = []
    for column, truths in zip(logits.T, are_true.T, strict=True):
        calibration = shared.fitted(column, truths, _PULL_TO_ALL_LABELS)
        fitted.append((calibration, _threshold(calibration(column))))
    return fitted


def _threshold(probabilities: Floats) -> float:
    """The best for F1 is half of the best F1 (Lipton et al. 2014).

    That F1 is the one to expect from the probabilities, which is far steadier than the one that
    a few rows happen to get. But it leans on the label's share in English, and gives too many
    labels in a language where that is lower. So it is raised until a row must double the label's
    odds, as far as that costs little F1 here. It is never below the share itself.
    """
    ranked = np.sort(probabilities)[::-1]
    right = ranked.cumsum()
    expected = 2 * right / (np.arange(1, len(right) + 1) + right[-1])
    share, best = float(probabilities.mean()), float(expected.max())
    affordable = float(ranked[np.argmax(expected >= (1 - _F1_GIVEN_UP) * best)])
    doubled_odds = 2 * share / (1 + share)
    return max(_LOWEST_THRESHOLD, min(0.5, share), best / 2, min(doubled_odds, affordable))
