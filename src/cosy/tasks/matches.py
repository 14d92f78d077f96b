"""Precision, recall and F1, for answers that are sets: of spans, or of labels."""

from collections import Counter
from collections.abc import Callable, Iterable, Set
from typing import Any, TypeVar

import numpy as np

from cosy.arrays import Floats

Item = TypeVar("Item")


def counts_of(gold: Set[Item], predicted: Set[Item]) -> tuple[int, int, int]:
    """Right, predicted and gold."""
    return len(gold & predicted), len(predicted), len(gold)


def f1_of(counts: Floats) -> Floats:
    """`[..., 3]` to `[...]`, as a percentage."""
    return _percent(2 * counts[..., 0], counts[..., 1] + counts[..., 2])


def scores_of(counts: Floats) -> dict[str, float]:
    right, predicted, gold = counts
    return {
        "f1": float(f1_of(counts)),
        "precision": float(_percent(right, predicted)),
        "recall": float(_percent(right, gold)),
    }


def scores_by_label(
    pairs: Iterable[tuple[Set[Item], Set[Item]]], label_of: Callable[[Item], str]
) -> dict[str, dict[str, Any]]:
    """From each row's gold and predicted items, for each label that is among either."""
    right, predicted, gold = Counter[str](), Counter[str](), Counter[str]()
    for wanted, found in pairs:
        right.update(map(label_of, wanted & found))
        predicted.update(map(label_of, found))
        gold.update(map(label_of, wanted))
    return {
        label: {
            "n": gold[label],
            **scores_of(np.array([right[label], predicted[label], gold[label]])),
        }
        for label in sorted(predicted | gold)
    }


def _percent(part: Floats, whole: Floats) -> Floats:
    result: Floats = 100 * part / np.where(whole > 0, whole, 1)
    return result
