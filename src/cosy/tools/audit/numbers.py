"""Find scores that lie far from their held-out predictions."""

from collections.abc import Iterator

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.tools.audit.findings import LIKELY_WRONG, Finding, chance_of_error
from cosy.tools.audit.held_out import HeldOut

_PENALTIES = (0.3, 2.0, 12.0)
_FENCE = 3.0  # in ranges of the middle four fifths of the scores
_MEDIAN_TO_DEVIATION = 1.4826
_MIN_DEVIATION = 0.02  # of the range
_MAX_ERROR_RATIO = 0.9  # to that of always predicting the median


def usual_range(values: Floats) -> tuple[float, float]:
    """Return the lowest and highest score, leaving out any slip such as 500 for 5.00."""
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    reach = _FENCE * (high - low) or np.inf
    usual = values[(low - reach <= values) & (values <= high + reach)]
    return float(usual.min()), float(usual.max())


def audit_numbers(model: HeldOut, values: Floats) -> Iterator[Finding]:
    """Take a right score to lie around its prediction, and a wrong one anywhere in the range."""
    low, high = usual_range(values)
    given = (values - low) / (high - low)
    clipped = given.clip(0, 1)
    targets = (clipped - clipped.mean())[:, None].astype(np.float32)
    fits = ((model.ridge(targets, penalty)[:, 0] + clipped.mean()) for penalty in _PENALTIES)
    predicted = min((fit.clip(0, 1) for fit in fits), key=lambda fit: np.abs(fit - clipped).mean())
    error, baseline = (np.abs(guess - clipped).mean() for guess in (predicted, np.median(clipped)))
    progress.note(f"Held-out predictions miss the scores by {error * (high - low):.3g} on average.")
    if error > _MAX_ERROR_RATIO * baseline:
        progress.warn("That is hardly better than their median, so the ranking is weak.")

    distances = np.abs(given - predicted)
    deviation = max(_MIN_DEVIATION, _MEDIAN_TO_DEVIATION * float(np.median(distances)))
    density = np.exp(-((distances.clip(max=10) / deviation) ** 2) / 2) / deviation
    suspicions = chance_of_error(density / np.sqrt(2 * np.pi), 1.0)
    suspicions += 1e-6 * distances / distances.max(initial=1)  # it orders those that round to 1
    for row, suspicion in enumerate(suspicions.tolist()):
        if suspicion < LIKELY_WRONG:
            yield Finding(row, suspicion)
        else:
            value = _rounded(low + predicted[row] * (high - low), high - low)
            reason = f"The other rows give it about {value:g}, far from {values[row]:g}."
            yield Finding(row, suspicion, reason, value)


def _rounded(value: float, spread: float) -> float:
    return round(float(value), 2 - int(np.floor(np.log10(spread))))
