"""Fit each label's calibration and decision threshold."""

import numpy as np

from cosy.arrays import Bools, Floats
from cosy.tasks.platt import Platt

_L2_TOWARDS_SHARED = 4.0
_MIN_THRESHOLD = 0.05
_MAX_F1_LOSS = 0.05  # as a fraction of the best


def default_threshold(prior: float) -> float:
    """Return a threshold for use without held-out rows. A rare label seldom reaches 0.5."""
    return float(np.clip(prior**0.5, _MIN_THRESHOLD, 0.5))


def fit_thresholds(logits: Floats, are_true: Bools) -> list[tuple[Platt, float]]:
    """Fit each label's calibration and threshold to `[rows, labels]` held-out logits."""
    shared = Platt().fitted(logits.ravel(), are_true.ravel())
    fitted = []
    for column, truths in zip(logits.T, are_true.T, strict=True):
        calibration = shared.fitted(column, truths, _L2_TOWARDS_SHARED)
        fitted.append((calibration, _threshold(calibration(column))))
    return fitted


def _threshold(probabilities: Floats) -> float:
    """Return a threshold that starts from half the best F1, the optimum (Lipton et al. 2014).

    The F1 is the one expected from the probabilities, which is far steadier than that measured on a
    few rows. But it relies on the label's prior in English, and over-predicts in a language where
    that is lower. So the threshold is raised until a row must double the label's odds, as long as
    that costs little F1 here. It is never below the prior itself.
    """
    ranked = np.sort(probabilities)[::-1]
    true_positives = ranked.cumsum()
    expected = 2 * true_positives / (np.arange(1, len(ranked) + 1) + true_positives[-1])
    prior, best = float(probabilities.mean()), float(expected.max())
    affordable = float(ranked[np.argmax(expected >= (1 - _MAX_F1_LOSS) * best)])
    doubled_odds = 2 * prior / (1 + prior)
    return max(_MIN_THRESHOLD, min(0.5, prior), best / 2, min(doubled_odds, affordable))
