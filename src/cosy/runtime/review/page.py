"""The page of `cosy evaluate --report`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cosy.io.write.json_text import as_text
from cosy.io.write.local_paths import without_paths
from cosy.io.write.pages import direction, render
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import build_report, label_table, language_table
from cosy.runtime.review.sheets import Mistake, mistakes_of
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.task import Task

_MOST_CONFUSIONS, _EXAMPLES_OF_EACH, _MOST_MISTAKES = 100, 5, 100
_POINTS = 50


class Shown(NamedTuple):
    lang: str
    texts: tuple[str, ...]
    gold: str
    predicted: str
    confidence: float


class Point(NamedTuple):
    """Percentages, if only rows with at least that confidence are answered."""

    coverage: float
    accuracy: float
    confidence: float


def report_page(
    model: Predictor, examples: Sequence[Example[Any]], predictions: Sequence[Prediction]
) -> str:
    task = model.task
    report = build_report(task, examples, predictions, model.train_language, per_label=True)
    mistakes = mistakes_of(model, examples, predictions)
    confusions = defaultdict(list)
    for example, found in mistakes if task.has_classes else ():
        confusions[example.gold, found["label"]].append((example, found))
    commonest = sorted(confusions.items(), key=lambda item: -len(item[1]))[:_MOST_CONFUSIONS]
    if labels := report.get("labels"):
        report["labels"] = dict(sorted(labels.items(), key=lambda item: item[1]["f1"]))
    return render(
        __package__,
        "page.html",
        settings=without_paths(task.settings.model.model_dump()),
        rows=len(examples),
        wrong=len(mistakes),
        languages=language_table(report),
        labels=label_table(report) if labels else None,
        curve=[] if task.metrics.errors else _curve(task, examples, predictions),
        kinds=len(confusions),
        confusions=[
            (*pair, len(own), [_shown(task, mistake) for mistake in own[:_EXAMPLES_OF_EACH]])
            for pair, own in commonest
        ],
        mistakes=[] if confusions else [_shown(task, own) for own in mistakes[:_MOST_MISTAKES]],
        direction=direction,
    )


def _shown(task: Task[Any], mistake: Mistake) -> Shown:
    example, found = mistake
    gold = next(iter(task.schema.gold_cells(example).values()))
    if isinstance(gold, list):
        gold = "; ".join(
            f"{own['label']}: {own['text']}" if isinstance(own, dict) else own for own in gold
        )
    return Shown(
        example.lang,
        example.texts,
        as_text(gold) or "None",
        task.decoder.headline(found),
        task.decoder.confidence(found),
    )


def _curve(
    task: Task[Any], examples: Sequence[Example[Any]], predictions: Sequence[Prediction]
) -> list[Point]:
    sure = np.array(list(map(task.decoder.confidence, predictions)))
    right = np.array(task.metrics.are_right(list(zip(examples, predictions, strict=True))))
    levels = np.unique(np.quantile(sure, np.arange(_POINTS) / _POINTS, method="lower"))[::-1]
    return [Point(100 * (sure >= at).mean(), 100 * right[sure >= at].mean(), at) for at in levels]
