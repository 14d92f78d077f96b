"""Estimate accuracy from calibrated scores, and measure drift, on rows with no labels."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from cosy.runtime.evaluation.rows import by_language
from cosy.runtime.report import Report
from cosy.tasks.classify.familiarity import UNFAMILIAR_BELOW
from cosy.tasks.examples import Prediction
from cosy.tasks.metrics import Scored
from cosy.tasks.regress.schema import RegressState
from cosy.tasks.task import Task
from cosy.tasks.training_data import label_shares


def estimate(task: Task[Any], rows: Scored[Any]) -> Report:
    """Return percentages by language. What the task cannot estimate is None."""
    summary = _joint_summary if task.targets else _summary
    groups = by_language(rows).items()
    report: Report = {
        "task": task.name,
        "unit": task.decoder.answer_unit,
        "estimated": {lang: summary(task, [p for _, p in own]) for lang, own in groups},
        "training": {"labels": task.state.training_shares},
    }
    if isinstance(task.state, RegressState):
        report["training"]["mean"] = task.state.mean
    if task.targets:
        report["targets"] = {
            column: estimate(part, [(example, own[column]) for example, own in rows])
            for column, part in task.targets.items()
        }
    return report


def _summary(task: Task[Any], predictions: Sequence[Prediction]) -> Report:
    scores = [score for own in predictions for score in task.decoder.answer_scores(own)]
    shares = label_shares([task.decoder.labels_in(own) for own in predictions])
    summary = {
        "n": len(predictions),
        "accuracy": _percent(scores),
        "unfamiliar": _percent([_is_unfamiliar(p) for p in predictions if "familiarity" in p]),
        "labels": shares,
    }
    if task.has_classes and (usual := task.state.training_shares):
        gaps = (abs(shares.get(label, 0) - usual.get(label, 0)) for label in shares | usual)
        summary["label_shift"] = sum(gaps) / 2  # the total variation distance
    if isinstance(task.state, RegressState):
        summary["mean"] = fmean(own["value"] for own in predictions)
    return summary


def _joint_summary(task: Task[Any], predictions: Sequence[Prediction]) -> Report:
    """Only a classifier's score says whether its whole answer is right."""
    rows = [[own[column] for column in task.targets] for own in predictions]
    has_scores = all(part.has_classes for part in task.targets.values())
    scores = [math.prod(own["score"] for own in row) for row in rows] if has_scores else []
    flags = [any(map(_is_unfamiliar, row)) for row in rows] if task.decoder.has_familiarity else []
    shares = {"accuracy": _percent(scores), "unfamiliar": _percent(flags)}
    return {"n": len(rows), **shares, "labels": {}}


def _is_unfamiliar(prediction: Prediction) -> bool:
    return bool(prediction.get("familiarity", 1) < UNFAMILIAR_BELOW)


def _percent(values: Sequence[float]) -> float | None:
    return 100 * fmean(values) if values else None
