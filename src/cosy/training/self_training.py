"""Decides whether a run learns from its own pseudo-labels."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from cosy import progress
from cosy.errors import listed
from cosy.tasks.task import Task
from cosy.training.pool import Pool
from cosy.training.run import Run

# Of the way from chance to a macro-F1 of 100. A weaker classifier learns its own mistakes.
_LEAST_SKILL = 0.6
# Of the training rows, the share whose labels may be all but absent from the unlabelled ones.
_MOST_MISSING, _ALL_BUT_ABSENT = 0.25, 1 / 4
_POOL_ROWS_TO_SURVEY = 600


def should_self_train(run: Run, pool: Pool) -> bool:
    """Judge from the starting model's held-out scores and predictions, and say why if not."""
    if (chosen := run.settings.training.self_training) is not None:
        return chosen
    reason = _reason_against(run.task, run.model.training["start_scores"])
    if not reason and run.task.has_classes:
        predictions = run.model.predict_examples(pool.examples[:_POOL_ROWS_TO_SURVEY])
        trained = Counter(map(str, [row.gold for row in run.splits.train] or run.task.labels))
        missing = missing_labels(trained, Counter(row["label"] for row in predictions))
        reason = f"they hold too few rows of {listed(missing, 4)}" if missing else None
    if reason:
        progress.note(
            f"The model does not learn from the unlabelled rows: {reason}. "
            "To try it anyway, pass --set self_training=true."
        )
    return not reason


def missing_labels(trained: Counter[str], predicted: Counter[str]) -> list[str]:
    """Return the labels that the pool nearly lacks, if together they matter.

    A classifier that meets only some labels in a language learns that the language has no others.
    """
    shares = {label: count / trained.total() for label, count in trained.most_common()}
    least = _ALL_BUT_ABSENT * predicted.total()
    missing = [label for label, share in shares.items() if predicted[label] < least * share]
    return missing if sum(shares[label] for label in missing) > _MOST_MISSING else []


def _reason_against(task: Task[Any], scores: Mapping[str, float] | None) -> str | None:
    if not task.gains_from_self_training or len(task.schema.text_names()) > 1:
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
