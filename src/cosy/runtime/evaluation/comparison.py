"""Compare two models on the same rows."""

from collections.abc import Sequence
from pathlib import PurePath
from statistics import fmean
from typing import Any

from cosy.errors import CosyError
from cosy.io.write.json_text import as_text
from cosy.runtime.evaluation.rows import by_language, by_target
from cosy.runtime.report import Report
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.intervals import independent_clusters, model_difference
from cosy.tasks.joint.task import rows_of_target
from cosy.tasks.metrics import Scored
from cosy.tasks.task import Task


def check_comparable(new: Task[Any], old: Task[Any]) -> None:
    """The labels may differ, since a new model often adds some."""
    if _tasks(new) != _tasks(old):
        problem = f"has the task {_tasks(old)}, and this one has {_tasks(new)}"
    elif new.schema.text_names() != old.schema.text_names():
        problem = "and this one do not both read pairs of texts"
    elif new.name == "nli" and new.labels != old.labels:
        problem = f"has {len(old.labels)} labels, and this one has {len(new.labels)}"
    else:
        return
    raise CosyError(f"The --against model {problem}. Evaluate each model alone.")


def _tasks(task: Task[Any]) -> str:
    return ", ".join(sorted(f"{k}={v.name}" if k else v.name for k, v in task.parts.items()))


def compare(task: Task[Any], new: Scored[Any], old: Scored[Any]) -> Report:
    """Return the new model's main metric minus the old one's, and the rows that changed."""
    metrics, changes = task.metrics, _changes(task, new, old)
    now, before = by_language(new), by_language(old)
    clusters = independent_clusters(
        [[repr(example.id) for example, _ in rows] for rows in now.values()],
        [[example.group for example, _ in rows] for rows in now.values()],
    )
    cluster_of = dict(zip(now, clusters, strict=True))
    counts = [{lang: metrics.counts(rows) for lang, rows in side.items()} for side in (now, before)]

    def entry(langs: Sequence[str]) -> Report:
        ours, theirs = ([side[lang] for lang in langs] for side in counts)
        score = metrics.score_of_counts
        mean, low, high = model_difference(ours, theirs, [cluster_of[x] for x in langs], score)
        return {
            "n": sum(map(len, ours)),
            "old": fmean(float(score(rows.mean(axis=0))) for rows in theirs),
            "new": fmean(float(score(rows.mean(axis=0))) for rows in ours),
            "difference": mean,
            "low": low,
            "high": high,
            **{kind: sum(row["lang"] in langs for row in rows) for kind, rows in changes.items()},
        }

    languages = {lang: entry([lang]) for lang in now}
    return {"metric": metrics.main, "languages": languages, "average": entry([*now]), **changes}


def compare_targets(task: Task[Any], new: Scored[Any], old: Scored[Any]) -> dict[str, Report]:
    parts = by_target(task, new)
    return {name: compare(part, own, rows_of_target(name, old)) for name, part, own in parts}


def _changes(task: Task[Any], new: Scored[Any], old: Scored[Any]) -> dict[str, list[Report]]:
    changes: dict[str, list[Report]] = {"fixed": [], "broken": []}
    rights = zip(task.metrics.are_right(new), task.metrics.are_right(old), strict=True)
    for (example, now), (_, before), (is_right, was_right) in zip(new, old, rights, strict=True):
        if is_right != was_right:
            changes["fixed" if is_right else "broken"].append(_row(task, example, now, before))
    return changes


def _row(task: Task[Any], example: Example[Any], new: Prediction, old: Prediction) -> Report:
    return {
        "id": example.id,
        "lang": example.lang,
        "place": PurePath(example.place).name,
        "texts": list(example.texts),
        "gold": gold_text(task, example),
        "old": task.decoder.headline(old),
        "new": task.decoder.headline(new),
    }


def gold_text(task: Task[Any], example: Example[Any]) -> str:
    """Return the gold answer in a few words, as `headline` does for a prediction."""
    cells = task.schema.gold_cells(example)
    if task.targets:
        return " · ".join(
            f"{k}: {_cell_text(cells[k])}" for k in cells if k in (example.gold or ())
        )
    return _cell_text(next(iter(cells.values())))


def _cell_text(cell: object) -> str:
    if isinstance(cell, list):
        cell = "; ".join(f"{g['label']}: {g['text']}" if isinstance(g, dict) else g for g in cell)
    return as_text(cell) or "None"
