"""Decides whether a run learns from its own pseudo-labels."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from cosy import progress
from cosy.errors import listed
from cosy.tasks.base import Task

# Of the way from chance to a macro-F1 of 100. A weaker classifier learns its own mistakes.
_LEAST_SKILL = 0.6
# Of the training rows, the share whose labels may be all but absent from the unlabelled ones.
_MOST_MISSING, _ALL_BUT_ABSENT = 0.25, 1 / 4


def self_training_is_safe(task: Task[Any], scores: Mapping[str, float] | None) -> bool:
    """Judge from the first model's scores on held-out rows, and say why if it is not."""
    return _without(_reason_against(task, scores))


def pool_covers_the_labels(trained: Counter[str], predicted: Counter[str]) -> bool:
    """A classifier that meets only some labels in a language learns that it has no others."""
    shares = {label: count / trained.total() for label, count in trained.most_common()}
    missing = [
        label
        for label, share in shares.items()
        if predicted[label] < _ALL_BUT_ABSENT * share * predicted.total()
    ]
    is_lopsided = sum(map(shares.__getitem__, missing)) > _MOST_MISSING
    return _without(f"they hold too few rows of {listed(missing, 4)}" if is_lopsided else None)


def _without(reason: str | None) -> bool:
    if reason:
        progress.note(
            f"The model does not learn from the unlabelled rows: {reason}. "
            "To try it anyway, pass --set self_training=true."
        )
    return not reason


def _reason_against(task: Task[Any], scores: Mapping[str, float] | None) -> str | None:
    if not task.gains_from_self_training or len(task.text_names()) > 1:
        return "self-training has shown no gain on this kind of task"
    if not task.has_classes:
        return None
    if not scores:
        return "with no score on held-out rows, nothing says that its pseudo-labels are right"
    chance = 100 / len(task.labels)
    needed = chance + _LEAST_SKILL * (100 - chance)
    if scores["macro_f1"] < needed:
        return f"its macro-F1 is {scores['macro_f1']:.0f}, and self-training needs {needed:.0f}"
    return None
