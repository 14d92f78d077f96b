"""Find labels that should be merged, because their rows cannot be told apart."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cosy import progress
from cosy.arrays import Bools, Floats
from cosy.errors import quoted
from cosy.tools.audit.findings import TO_MERGE, Finding

_MIN_ROWS = 5
_MAX_AUC_BETWEEN, _MIN_AUC_AGAINST_REST = 0.75, 0.8
_MIN_OVERLAP = 0.9  # of two labels that are given to the same rows


class Merge(NamedTuple):
    dropped: str
    kept: str  # the commoner one
    rows: list[int]  # those with the dropped label

    @property
    def reason(self) -> str:
        return (
            f"The rows of {quoted(self.dropped)} cannot be told from those of {quoted(self.kept)}, "
            "so the two may be one label."
        )

    def finding(self, row: int, suggested: Any) -> Finding:
        return Finding(row, TO_MERGE, self.reason, suggested)


def labels_to_merge(scores: Floats, are_given: Bools, names: Sequence[str]) -> Iterator[Merge]:
    """Compare each label with the commoner one that its rows fit best, by held-out `scores`."""
    sizes = are_given.sum(axis=0)
    ranked = [i for i in np.argsort(-sizes, kind="stable").tolist() if sizes[i] >= _MIN_ROWS]
    kept = ranked[:1]
    for label in ranked[1:]:
        other = kept[int(scores[are_given[:, label]][:, kept].mean(axis=0).argmax())]
        if _are_alike(scores[:, [label, other]], are_given[:, label], are_given[:, other]):
            merge = Merge(names[label], names[other], np.flatnonzero(are_given[:, label]).tolist())
            progress.warn(merge.reason)
            yield merge
        else:
            kept.append(label)


def _are_alike(scores: Floats, first: Bools, second: Bools) -> bool:
    if (first & second).sum() >= _MIN_OVERLAP * (first | second).sum():
        return True
    only_first, only_second, rest = first & ~second, second & ~first, ~(first | second)
    if min(only_first.sum(), only_second.sum(), rest.sum()) < _MIN_ROWS:
        return False
    lead = scores[:, 0] - scores[:, 1]
    # Two labels that the encoder cannot learn at all are also confused, but they are not alike.
    resemblance = min(
        _auc(scores[only_first, 1], scores[rest, 1]), _auc(scores[only_second, 0], scores[rest, 0])
    )
    # This is the upper end of a confidence interval, so that a few rows cannot prove a likeness.
    m, n = int(only_first.sum()), int(only_second.sum())
    separation = _auc(lead[only_first], lead[only_second]) + 2 * math.sqrt(
        (m + n + 1) / (12 * m * n)
    )
    return separation <= _MAX_AUC_BETWEEN and resemblance >= _MIN_AUC_AGAINST_REST


def _auc(higher: Floats, lower: Floats) -> float:
    """Return the chance that one of `higher` exceeds one of `lower`. A tie counts as a half."""
    ordered = np.sort(lower)
    below = ordered.searchsorted(higher, "left") + ordered.searchsorted(higher, "right")
    return float(below.mean() / (2 * len(lower)))
