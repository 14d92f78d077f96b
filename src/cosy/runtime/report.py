"""Compute scores by language, and lay them out as tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, TypeAlias

from cosy.io.read.languages import UNDETERMINED
from cosy.tasks.classify.calibration import THRESHOLDS
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.joint.task import rows_of_target
from cosy.tasks.metrics import Scored
from cosy.tasks.task import Task

Report: TypeAlias = dict[str, Any]

_TITLES = {
    "macro_f1": "macro-F1",
    "exact_match": "exact match",
    "f1": "F1",
    "micro_f1": "micro-F1",
    "mae": "MAE",
    "spearman": "Spearman",
    "pearson": "Pearson",
}


def metric_title(metric: str) -> str:
    return _TITLES.get(metric, metric)


def most_common_language(examples: Sequence[Example[Any]]) -> str:
    return Counter(example.lang for example in examples).most_common(1)[0][0]


def build_report(
    task: Task[Any],
    examples: Sequence[Example[Any]],
    predictions: Sequence[Prediction],
    train_language: str,
    per_label: bool = False,
    *,
    by_rows: bool = False,
) -> Report:
    """Score each language. A negative gap is a loss.

    Averages weigh languages equally, or with `by_rows` by their numbers of rows.
    """
    scored, by_language = list(zip(examples, predictions, strict=True)), defaultdict(list)
    for example, prediction in scored:
        by_language[example.lang].append((example, prediction))
    if train_language == UNDETERMINED and UNDETERMINED not in by_language:
        train_language = "en"

    languages: dict[str, dict[str, float]] = {}
    for lang in sorted(by_language, key=lambda lang: (lang != train_language, lang)):
        rows = by_language[lang]
        truncated = 100 * fmean("truncated" in prediction for _, prediction in rows)
        languages[lang] = {"n": len(rows), **task.metrics.score(rows), "truncated": truncated}

    def average(rows: list[dict[str, float]]) -> dict[str, float]:
        weights = [row["n"] for row in rows] if by_rows else None
        return {name: fmean([row[name] for row in rows], weights) for name in task.metrics.names}

    report: Report = {
        "task": task.name,
        "main_metric": task.metrics.main,
        "train_language": train_language,
        "languages": languages,
        "average": average(list(languages.values())),
    }
    others = [scores for lang, scores in languages.items() if lang != train_language]
    if others and train_language in languages:
        report["transfer"] = transfer = average(others)
        source = languages[train_language]
        report["gap"] = {metric: transfer[metric] - source[metric] for metric in task.metrics.names}
    if task.targets:
        report |= _by_target(task, scored, report, per_label, by_rows)
    return report | task.metrics.details(scored, per_label)


def _by_target(
    task: Task[Any], rows: Scored[Any], report: Report, per_label: bool, by_rows: bool
) -> Report:
    targets = {}
    for column, own_task in task.targets.items():
        if own := rows_of_target(column, rows):
            examples, predictions = zip(*own, strict=True)
            source = report["train_language"]
            targets[column] = build_report(
                own_task, examples, predictions, source, per_label, by_rows=by_rows
            )
    by_language = {**report["languages"], "average": report["average"]}
    exact_match = {lang: scores["exact_match"] for lang, scores in by_language.items()}
    return {"targets": targets, "exact_match": exact_match}


def scores_title(split: str, report: Report) -> str:
    if report.get("against_teacher"):
        return "Agreement with the teacher's held-out answers"
    if "folds" not in report:
        return f"Scores on the {split} data"
    return f"An estimate, by {report['folds']}-fold cross-validation of the starting linear model"


def language_table(report: Report) -> list[list[str]]:
    """Return a header, a row for each language, and the averages."""
    languages, main, source = report["languages"], report["main_metric"], report["train_language"]
    rows = [*languages.items(), ("average", report["average"])]
    rows += [(f"without {source}", report["transfer"])] if "gap" in report else []

    columns = {"language": [name for name, _ in rows]}
    columns["rows"] = [f"{scores['n']:,}" if "n" in scores else "" for _, scores in rows]
    for metric in report["average"]:
        form = ".3g" if metric == "mae" else ".1f"  # it is in the data's own units
        columns[metric_title(metric)] = [f"{scores[metric]:{form}}" for _, scores in rows]
    if "gap" in report:
        columns[f"{metric_title(main)} gap to {source}"] = [
            "" if name in {source, "average"} else f"{scores[main] - languages[source][main]:+.1f}"
            for name, scores in rows
        ]
    for column, own in report.get("targets", {}).items():
        metric, lines = own["main_metric"], {**own["languages"], "average": own["average"]}
        lines[f"without {source}"] = own.get("transfer")
        columns[f"{column}: {metric_title(metric)}"] = [
            f"{scores[metric]:.1f}" if (scores := lines.get(name)) else "" for name, _ in rows
        ]
    if any(scores["truncated"] for scores in languages.values()):
        columns["cut"] = [f"{s['truncated']:.1f}%" if "n" in s else "" for _, s in rows]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def label_table(report: Report) -> list[list[str]]:
    unit, metrics = "spans" if report["task"] == "tag" else "rows", ("precision", "recall", "f1")
    has_confusions = all("confusions" in scores for scores in report["labels"].values())
    table = [["label", unit, *map(metric_title, metrics)]]
    table[0] += ["most often taken for"] if has_confusions else []
    for label, scores in report["labels"].items():
        table.append([label, f"{scores['n']:,}", *(f"{scores[name]:.1f}" for name in metrics)])
        if has_confusions:
            count = scores["confusions"]
            table[-1].append(f"{scores['confused_with']} ({count:,})" if count else "")
    return table


def calibration_table(report: Report) -> list[list[str]]:
    """Return the accuracy and the coverage at each confidence threshold."""

    def cell(point: dict[str, Any]) -> str:
        coverage = f"{point['coverage']:3.0f}%"
        return coverage if point["accuracy"] is None else f"{point['accuracy']:.1f}, {coverage}"

    table = [["language", "calibration error", *(f"score ≥ {level}" for level in THRESHOLDS)]]
    for lang in report["languages"]:
        scores = report["calibration"][lang]
        table.append([lang, f"{scores['error']:.1f}", *map(cell, scores["thresholds"].values())])
    return table


def pool_table(record: Report) -> list[list[str]]:
    """Return the agreement on a run's unlabelled rows, and the label whose share changed most."""
    table = [["language", "rows", "agreement", "largest shift, in 100 rows"]]
    for lang, stats in record["languages"].items():
        before, after = Counter(stats["before"]), Counter(stats["after"])
        labels = sorted(before | after, key=lambda label: -abs(after[label] - before[label]))
        shifts = [f"{label}: {before[label]:.0f} to {after[label]:.0f}" for label in labels[:1]]
        table.append([lang, f"{stats['rows']:,}", f"{stats['agreement']:.1f}%", "".join(shifts)])
    return table
