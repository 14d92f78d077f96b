"""Render the page of `cosy evaluate --report`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cosy.io.write.json_text import as_text
from cosy.io.write.local_paths import without_paths
from cosy.io.write.pages import direction, render
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import build_report, label_table, language_table
from cosy.runtime.review.sheets import find_mistakes
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.joint.task import rows_of_target
from cosy.tasks.task import Task

_MAX_CONFUSIONS, _MAX_EXAMPLES, _MAX_MISTAKES = 100, 5, 100
_POINTS = 50


class MistakeView(NamedTuple):
    lang: str
    texts: tuple[str, ...]
    gold: str
    predicted: str
    confidence: float


class Point(NamedTuple):
    """A point gives the percentages if only rows with at least its confidence are answered."""

    coverage: float
    accuracy: float
    confidence: float


def report_page(
    model: Predictor, examples: Sequence[Example[Any]], predictions: Sequence[Prediction]
) -> str:
    sections = [_section(model, examples, predictions)]
    for column in model.task.targets:
        if own := rows_of_target(column, list(zip(examples, predictions, strict=True))):
            sections.append(_section(model.for_target(column), *zip(*own, strict=True)))
    settings = without_paths(model.task.settings.model.model_dump())
    return render(
        __package__, "page.html", settings=settings, sections=sections, direction=direction
    )


def _section(
    model: Predictor, examples: Sequence[Example[Any]], predictions: Sequence[Prediction]
) -> dict[str, Any]:
    task = model.task
    report = build_report(task, examples, predictions, model.train_language, per_label=True)
    mistakes = find_mistakes(model, examples, predictions)
    confusions = defaultdict(list)
    for example, prediction in mistakes if task.has_classes else ():
        confusions[example.gold, prediction["label"]].append((example, prediction))
    commonest = sorted(confusions.items(), key=lambda item: -len(item[1]))[:_MAX_CONFUSIONS]
    if labels := report.get("labels"):
        report["labels"] = dict(sorted(labels.items(), key=lambda item: item[1]["f1"]))
    shown = [] if confusions or task.targets else mistakes[:_MAX_MISTAKES]
    return {
        "target": model.target,
        "task": task.name,
        "rows": len(examples),
        "wrong": len(mistakes),
        "languages": language_table(report),
        "labels": label_table(report) if labels else None,
        "curve": [] if task.metrics.errors else _curve(task, examples, predictions),
        "kinds": len(confusions),
        "confusions": [
            (*pair, len(rows), [_view(task, *row) for row in rows[:_MAX_EXAMPLES]])
            for pair, rows in commonest
        ],
        "mistakes": [_view(task, *row) for row in shown],
    }


def _view(task: Task[Any], example: Example[Any], prediction: Prediction) -> MistakeView:
    gold = next(iter(task.schema.gold_cells(example).values()))
    if isinstance(gold, list):
        gold = "; ".join(f"{g['label']}: {g['text']}" if isinstance(g, dict) else g for g in gold)
    headline, confidence = task.decoder.headline(prediction), task.decoder.confidence(prediction)
    return MistakeView(example.lang, example.texts, as_text(gold) or "None", headline, confidence)


def _curve(
    task: Task[Any], examples: Sequence[Example[Any]], predictions: Sequence[Prediction]
) -> list[Point]:
    scores = np.array(list(map(task.decoder.confidence, predictions)))
    correct = np.array(task.metrics.are_right(list(zip(examples, predictions, strict=True))))
    thresholds = np.unique(np.quantile(scores, np.arange(_POINTS) / _POINTS, method="lower"))[::-1]
    kept = [(scores >= threshold, threshold) for threshold in thresholds]
    return [Point(100 * mask.mean(), 100 * correct[mask].mean(), level) for mask, level in kept]
