"""Making the probability of a yes or no mean what it says (Platt 1999)."""

from typing import NamedTuple, Self

import numpy as np

from cosy.arrays import Bools, Floats, sigmoid

_NEWTON_STEPS = 50
_LONGEST_STEP = 0.5
_LEAST_SLOPE = 0.05  # so that a likelier answer never gets a lower score


class Platt(NamedTuple):
    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, logits: Floats) -> Floats:
        return sigmoid(self.slope * logits + self.shift)

    def fitted(self, logits: Floats, are_true: Bools, pull: float = 1.0) -> Self:
        """`pull` holds it near this one, so that a few rows move it little."""
        yes, no = are_true.sum(), (~are_true).sum()
        wanted = np.where(are_true, (yes + 1) / (yes + 2), 1 / (no + 2))
        inputs, prior = np.stack([logits, np.ones(len(logits))], axis=1), np.array(self)
        found = prior.copy()
        for _ in range(_NEWTON_STEPS):
            given = sigmoid(inputs @ found)
            gradient = inputs.T @ (given - wanted) + pull * (found - prior)
            curvature = (inputs.T * given * (1 - given)) @ inputs + pull * np.eye(2)
            step = np.linalg.solve(curvature, gradient)
            found -= step / max(1.0, np.abs(step).max() / _LONGEST_STEP)
        return type(self)(max(_LEAST_SLOPE, float(found[0])), float(found[1]))
