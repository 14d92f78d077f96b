"""Calibrate binary probabilities by Platt scaling (Platt 1999)."""

from typing import NamedTuple, Self

import numpy as np

from cosy.arrays import Bools, Floats, sigmoid

_NEWTON_STEPS = 50
_MAX_STEP = 0.5
_MIN_SLOPE = 0.05  # so that a likelier answer never gets a lower score


class Platt(NamedTuple):
    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, logits: Floats) -> Floats:
        return sigmoid(self.slope * logits + self.shift)

    def fitted(self, logits: Floats, are_true: Bools, l2: float = 1.0) -> Self:
        """Fit by Newton's method. The L2 penalty keeps the result near `self` on few rows."""
        positives, negatives = are_true.sum(), (~are_true).sum()
        targets = np.where(are_true, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        inputs, prior = np.stack([logits, np.ones(len(logits))], axis=1), np.array(self)
        params = prior.copy()
        for _ in range(_NEWTON_STEPS):
            predicted = sigmoid(inputs @ params)
            gradient = inputs.T @ (predicted - targets) + l2 * (params - prior)
            hessian = (inputs.T * predicted * (1 - predicted)) @ inputs + l2 * np.eye(2)
            step = np.linalg.solve(hessian, gradient)
            params -= step / max(1.0, np.abs(step).max() / _MAX_STEP)
        return type(self)(max(_MIN_SLOPE, float(params[0])), float(params[1]))
