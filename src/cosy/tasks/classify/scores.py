"""Scores for (gold, predicted) pairs of labels, as percentages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

Pairs = Sequence[tuple[str, str]]


def accuracy(pairs: Pairs) -> float:
    return 100 * fmean(gold == predicted for gold, predicted in pairs)


def macro_f1(pairs: Pairs) -> float:
    """Over the labels that are gold or predicted at least once."""
    return fmean(scores["f1"] for scores in label_scores(pairs).values())


def label_scores(pairs: Pairs) -> dict[str, dict[str, Any]]:
    predicted_for: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for gold, predicted in pairs:
        predicted_for[gold][predicted] += 1
    times_predicted = Counter(predicted for _, predicted in pairs)

    scores = {}
    for label in sorted(predicted_for.keys() | times_predicted.keys()):
        outcomes = predicted_for[label]
        times_gold = outcomes.total()
        right = outcomes.pop(label, 0)
        confused_with, confusions = outcomes.most_common(1)[0] if outcomes else (None, 0)
        scores[label] = {
            "n": times_gold,
            "precision": 100 * right / max(1, times_predicted[label]),
            "recall": 100 * right / max(1, times_gold),
            "f1": 200 * right / (times_gold + times_predicted[label]),
            "confused_with": confused_with,
            "confusions": confusions,
        }
    return scores
