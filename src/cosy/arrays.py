"""Define the NumPy array types, and the array operations that several packages share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def padded(rows: Sequence[Ints | Bools], fill: int = 0) -> Ints:
    """Stack rows of different lengths into `[batch, longest]`."""
    table = np.full((len(rows), max(map(len, rows))), fill, dtype=np.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table


def length_mask(lengths: Sequence[int]) -> Bools:
    """Return a `[batch, longest]` mask that is false on padding."""
    return np.arange(max(lengths)) < np.asarray(lengths)[:, None]


def log_softmax(logits: Floats) -> Floats:
    """Compute the log-softmax over the first axis, in double precision."""
    shifted = logits.astype(np.float64) - logits.max(axis=0)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=0))
    return result


def sigmoid(logits: Floats) -> Floats:
    result: Floats = np.exp(-np.logaddexp(0.0, -logits.astype(np.float64)))
    return result


def l2_normalize(vectors: Floats) -> Floats:
    """L2-normalise each row. A row of zeros stays as it is."""
    result: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return result


def softmax(logits: Floats) -> Floats:
    """Turn `[rows, labels]` logits into probabilities, in double precision."""
    return np.exp(log_softmax(logits.T).T)
