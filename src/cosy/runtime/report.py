"""Scores by language, as data and as rows of a table."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, TypeAlias

from cosy.io.read.languages import UNDETERMINED
from cosy.tasks.classify.calibration import THRESHOLDS
from cosy.tasks.examples import Example, Prediction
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


def commonest_language(examples: Sequence[Example[Any]]) -> str:
    return Counter(example.lang for example in examples).most_common(1)[0][0]


def build_report(
    task: Task[Any],
    examples: Sequence[Example[Any]],
    predictions: Sequence[Prediction],
    train_language: str,
    per_label: bool = False,
) -> Report:
    """Every language weighs the same in an average. A gap is negative where transfer loses."""
    scored, members = list(zip(examples, predictions, strict=True)), defaultdict(list)
    for example, prediction in scored:
        members[example.lang].append((example, prediction))
    if train_language == UNDETERMINED and UNDETERMINED not in members:
        train_language = "en"

    languages: dict[str, dict[str, float]] = {}
    for lang in sorted(members, key=lambda lang: (lang != train_language, lang)):
        languages[lang] = {
            "n": len(members[lang]),
            **task.metrics.score(members[lang]),
            "truncated": 100 * fmean("truncated" in prediction for _, prediction in members[lang]),
        }

    def average(rows: list[dict[str, float]]) -> dict[str, float]:
        return {metric: fmean(row[metric] for row in rows) for metric in task.metrics.names}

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
        home = languages[train_language]
        report["gap"] = {metric: transfer[metric] - home[metric] for metric in task.metrics.names}
    return report | task.metrics.details(scored, per_label)


def what_was_scored(split: str, report: Report) -> str:
    if "folds" not in report:
        return f"Scores on the {split} data"
    return f"An estimate, by {report['folds']}-fold cross-validation of the starting linear model"


def language_table(report: Report) -> list[list[str]]:
    """A header, a row for each language, and the averages."""
    languages, main, home = report["languages"], report["main_metric"], report["train_language"]
    rows = [*languages.items(), ("average", report["average"])]
    rows += [(f"without {home}", report["transfer"])] if "gap" in report else []

    columns = {"language": [name for name, _ in rows]}
    columns["rows"] = [f"{scores['n']:,}" if "n" in scores else "" for _, scores in rows]
    for metric in report["average"]:
        form = ".3g" if metric == "mae" else ".1f"  # it is in the data's own units
        columns[metric_title(metric)] = [f"{scores[metric]:{form}}" for _, scores in rows]
    if "gap" in report:
        columns[f"{metric_title(main)} gap to {home}"] = [
            "" if name in {home, "average"} else f"{scores[main] - languages[home][main]:+.1f}"
            for name, scores in rows
        ]
    if any(scores["truncated"] for scores in languages.values()):
        columns["cut"] = [f"{s['truncated']:.1f}%" if "n" in s else "" for _, s in rows]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def label_table(report: Report) -> list[list[str]]:
    labels = report["labels"]
    columns = {"label": list(labels)}
    columns["spans" if report["task"] == "tag" else "rows"] = [
        f"{scores['n']:,}" for scores in labels.values()
    ]
    for metric in ("precision", "recall", "f1"):
        columns[metric_title(metric)] = [f"{scores[metric]:.1f}" for scores in labels.values()]
    if all("confusions" in scores for scores in labels.values()):
        columns["most often taken for"] = [
            f"{own['confused_with']} ({own['confusions']:,})" * bool(own["confusions"])
            for own in labels.values()
        ]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def calibration_table(report: Report) -> list[list[str]]:
    """At each threshold: the accuracy of the rows that reach it, and their share."""

    def cell(kept: dict[str, Any]) -> str:
        share = f"{kept['coverage']:3.0f}%"
        return share if kept["accuracy"] is None else f"{kept['accuracy']:.1f}, {share}"

    table = [["language", "calibration error", *(f"score ≥ {level}" for level in THRESHOLDS)]]
    for lang in report["languages"]:
        own = report["calibration"][lang]
        table.append([lang, f"{own['error']:.1f}", *map(cell, own["thresholds"].values())])
    return table


def pool_table(record: Report) -> list[list[str]]:
    """Of a run's unlabelled rows: how far its stages agree, and the label that moved most."""
    table = [["language", "rows", "agreement", "largest shift, in 100 rows"]]
    for lang, own in record["languages"].items():
        before, after = Counter(own["before"]), Counter(own["after"])
        moves = sorted(before | after, key=lambda label: -abs(after[label] - before[label]))
        shifts = [f"{label}: {before[label]:.0f} to {after[label]:.0f}" for label in moves[:1]]
        table.append([lang, f"{own['rows']:,}", f"{own['agreement']:.1f}%", "".join(shifts)])
    return table
