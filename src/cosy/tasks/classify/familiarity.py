"""How like the training rows a row is, as a share of held-out rows."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats

_QUANTILES = 201


def distance_quantiles(distances: Floats) -> tuple[float, ...]:
    """Their quantiles, which are all that a model keeps of its held-out rows."""
    return tuple(np.quantile(distances, np.linspace(0, 1, _QUANTILES)).tolist())


def familiarity(distance: float, usual: Sequence[float]) -> float:
    """The share that lay further. Past the furthest it goes on falling, so that rows still rank."""
    least = 1 / len(usual)
    if distance > usual[-1]:
        return float(least * np.exp((usual[-1] - distance) / (usual[-1] - usual[0] + 1e-6)))
    return float(np.interp(distance, usual, np.linspace(1, least, len(usual))))
