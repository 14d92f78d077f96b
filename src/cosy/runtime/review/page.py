"""Render the page of `cosy evaluate --report`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from cosy.io.read.hub_data import HUB_PREFIX
from cosy.io.write.local_paths import public_name
from cosy.io.write.markup import numeric_columns
from cosy.io.write.pages import render
from cosy.runtime.evaluation.comparison import gold_text
from cosy.runtime.evaluation.precision import Answers
from cosy.runtime.evaluation.rows import by_language, by_target
from cosy.runtime.evaluation.tables import extra_tables, unknown_languages_note
from cosy.runtime.onnx_backend import OnnxBackend
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report, label_table, language_table, metric_title
from cosy.runtime.review.measures import MEASURES
from cosy.runtime.review.sheets import find_mistakes
from cosy.tasks.confusions import Confusion
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.metrics import Scored
from cosy.tasks.task import Task

_MAX_CONFUSIONS, _MAX_EXAMPLES, _MAX_ROWS = 100, 5, 100
_POINTS = 50
_LEVELS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Mistake(NamedTuple):
    example: Example[Any]
    gold: str
    predicted: str
    confusion: Confusion | None = None
    score: float | None = None


def report_page(
    model: Predictor, rows: Scored[Any], report: Report, data: Sequence[str], old: Predictor | None
) -> str:
    if "estimated" in report:
        parts = {None: report, **report.get("targets", {})}.items()
        sections = [
            {"target": target, "report": own, "tables": extra_tables(own)} for target, own in parts
        ]
    else:
        sections = [_section(model, rows, report)] + [
            _section(model.for_target(column), own, report["targets"][column])
            for column, _, own in by_target(model.task, rows)
        ]
    files = [name if name.startswith(HUB_PREFIX) else PurePath(name).name for name in data]
    facts = {
        "Model": _description(model),
        "Fallback": model.fallback and _description(model.fallback),
        "Old model": old and _description(old),
        "Data": f"{', '.join(dict.fromkeys(files))} ({len(rows):,} rows)",
    }
    return render(
        __package__,
        "page.html",
        name=_name(model),
        facts=facts,
        warning=unknown_languages_note(report),
        has_saved_thresholds=bool(model.task.min_scores),
        sections=sections,
        most_rows=_MAX_ROWS,
        numeric_columns=numeric_columns,
    )


def _name(model: Predictor) -> str:
    return public_name(str(model.folder)) if model.folder else "an unsaved model"


def _description(model: Predictor) -> str:
    settings = model.task.settings.model
    encoders = " and ".join(
        map(public_name, filter(None, [settings.encoder, settings.second_encoder]))
    )
    facts = [
        settings.task,
        "a static student" if model.is_static else f"{settings.method} on {encoders}",
    ]
    facts += ["an ONNX export"] * isinstance(model.backend, OnnxBackend)
    facts += [f"{rows:,} training rows"] if (rows := model.training.get("rows")) else []
    return f"{_name(model)} ({', '.join(facts)})"


def _section(model: Predictor, rows: Scored[Any], report: Report) -> dict[str, Any]:
    task = model.task
    mistakes = find_mistakes(model, *zip(*rows, strict=True))
    labels = task.metrics.details(rows, per_label=True).get("labels", {})
    weakest = dict(sorted(labels.items(), key=lambda item: (not item[1]["n"], item[1]["f1"])))
    confusions = defaultdict(list)
    for example, prediction in mistakes:
        for confusion in task.metrics.confusions(example, prediction):
            confusions[confusion[:3]].append((example, prediction, confusion))
    commonest = sorted(confusions.items(), key=lambda item: -len(item[1]))[:_MAX_CONFUSIONS]
    has_answers = not task.targets and task.decoder.answer_unit
    names = [*task.metrics.names, *("gap",) * ("gap" in report)]
    names += ["precision", "recall", "f1"] if labels else []
    names += ["truncated"] * any(own["truncated"] for own in report["languages"].values())
    return {
        "target": model.target,
        "report": report,
        "tables": extra_tables(report),
        "rows": len(rows),
        "wrong": len(mistakes),
        "measures": _measures(task, names),
        "languages": language_table(report),
        "labels": label_table(report | {"labels": weakest}) if labels else None,
        "unit": task.decoder.answer_unit,
        "levels": _level_table(task, rows) if has_answers else None,
        "curve": _curve(Answers.of(task, rows)) if has_answers else [],
        "kinds": len(confusions),
        "confusions": [
            (*key, len(own), [_mistake(task, *row) for row in own[:_MAX_EXAMPLES]])
            for key, own in commonest
        ],
        "mistakes": []
        if confusions or task.targets
        else [_mistake(task, *row) for row in mistakes[:_MAX_ROWS]],
    }


def _measures(task: Task[Any], names: Sequence[str]) -> dict[str, str]:
    texts = {name: MEASURES.get(f"{task.name} {name}", MEASURES.get(name)) for name in names}
    titles = {"truncated": "cut"}
    return {titles.get(name, metric_title(name)): text for name, text in texts.items() if text}


def _mistake(
    task: Task[Any], example: Example[Any], own: Prediction, confusion: Confusion | None = None
) -> Mistake:
    gold, predicted = gold_text(task, example), task.decoder.headline(own)
    return Mistake(example, gold, predicted, confusion, own.get("score"))


def _level_table(task: Task[Any], rows: Scored[Any]) -> dict[str, list[Report]]:
    groups = by_language(rows)
    answers = {lang: Answers.of(task, own) for lang, own in groups.items()}
    answers |= {"all together": Answers.of(task, rows)} if len(groups) > 1 else {}
    return {lang: [own.at(level) for level in _LEVELS] for lang, own in answers.items()}


def _curve(answers: Answers) -> list[Report]:
    if not len(answers.scores):
        return []
    quantiles = np.quantile(answers.scores, np.arange(_POINTS) / _POINTS, method="lower")
    return [answers.at(level) for level in np.unique(quantiles)[::-1]]
