"""Score how similar a row is to the training rows, as a quantile among held-out rows."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats

UNFAMILIAR_BELOW = 0.05

_QUANTILES = 201


def distance_quantiles(distances: Floats) -> tuple[float, ...]:
    """Return the quantiles of the distances, which is all that a model keeps of held-out rows."""
    return tuple(np.quantile(distances, np.linspace(0, 1, _QUANTILES)).tolist())


def familiarity(distance: float, quantiles: Sequence[float]) -> float:
    """Return the fraction of held-out rows that lie further, with a decay to rank outliers."""
    floor = 1 / len(quantiles)
    if distance > quantiles[-1]:
        spread = quantiles[-1] - quantiles[0] + 1e-6
        return float(floor * np.exp((quantiles[-1] - distance) / spread))
    return float(np.interp(distance, quantiles, np.linspace(1, floor, len(quantiles))))
