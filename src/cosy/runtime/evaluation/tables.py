"""Lay out thresholds, estimates and comparisons as tables with notes, for a terminal or a page."""

from typing import NamedTuple

from cosy.errors import listed
from cosy.runtime.evaluation.precision import FOUND, TOLERANCE, TOO_FEW, UNREACHABLE
from cosy.runtime.report import Report, metric_title
from cosy.tasks.classify.familiarity import UNFAMILIAR_BELOW
from cosy.tasks.intervals import MIN_CLUSTERS, Z

_FEW_ROWS = 50
_CAUTIONS = {
    "qa": "A qa model's scores are not calibrated.",
    "tag": "A tagger can be far too confident outside its training language.",
}


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # the first is the header
    notes: list[str]


def extra_tables(report: Report) -> list[Table]:
    """Return a table for each of the report's parts besides the scores."""
    makers = {"estimated": _estimates, "against": _comparison, "thresholds": _thresholds}
    return [make(report) for key, make in makers.items() if key in report]


def unknown_languages_note(report: Report) -> str | None:
    if not (names := report.get("unknown_languages")):
        return None
    return (
        f"The model does not know {listed(names, 20)}, so those rows get low scores. "
        "Label some of them to see how well it really does."
    )


def _thresholds(report: Report) -> Table:
    found = report["thresholds"]
    target, unit, languages = found["target"], found["unit"], found["languages"]
    rows = [["language", unit, "threshold", "coverage", "precision", "95% interval", "status"]]
    for lang, own in languages.items():
        figures = [""] * 4
        if own["status"] == FOUND:
            figures = [str(own["threshold"]), f"{own['coverage']:.1f}", f"{own['precision']:.1f}"]
            figures.append(f"{own['low']:.1f} to {own['high']:.1f}")
        rows.append([lang, f"{own['n']:,}", *figures, own["status"]])
    if found["other"] is not None:
        rows.append(["any other", "", str(found["other"]), "", "", "", ""])
    notes = [f"Coverage is the percentage of predicted {unit} whose score reaches the threshold."]
    if any(own.get("precision", 100) < 100 * target for own in languages.values()):
        notes.append("Thresholds aim at new rows, so these rows' precision may be a little lower.")
    if few := [lang for lang, own in languages.items() if own["status"] == TOO_FEW]:
        notes.append(
            f"There are too few rows to tell in {listed(few, 20)}: a threshold must keep at least "
            f"{found['needed']:,} {unit}. Label more rows, or lower the target."
        )
    if hard := [lang for lang, own in languages.items() if own["status"] == UNREACHABLE]:
        notes.append(
            f"Even the most confident {unit} miss the target in {listed(hard, 20)}. "
            "Saved thresholds withhold every answer there."
        )
    enough = round(target * (1 - target) * (Z / TOLERANCE) ** 2)
    if rough := [lang for lang, own in languages.items() if own.get("kept", enough) < enough]:
        notes.append(
            f"New rows may miss the target by over {100 * TOLERANCE:.0f} points in "
            f"{listed(rough, 20)}, where the threshold keeps fewer than {enough:,} {unit}."
        )
    return Table(f"Thresholds for a precision of {100 * target:g}%", rows, notes)


def _estimates(report: Report) -> Table:
    languages, training, unit = report["estimated"], report["training"], report["unit"]
    titles = {
        "accuracy": "estimated accuracy" if unit == "rows" else f"estimated precision of {unit}",
        "unfamiliar": "unfamiliar",
        "label_shift": "label shift",
        "mean": "mean",
    }
    columns = {"language": [*languages], "rows": [f"{own['n']:,}" for own in languages.values()]}
    shown = [key for key in titles if any(own.get(key) is not None for own in languages.values())]
    for key in shown:
        values, form = [own[key] for own in languages.values()], ".4g" if key == "mean" else ".1f"
        columns[titles[key]] = ["" if value is None else f"{value:{form}}" for value in values]
    if usual := training["labels"]:
        shifts = [_largest_shift(usual, own["labels"]) for own in languages.values()]
        columns["largest shift from training"] = shifts
    explanations = {
        "accuracy": "The estimate is the mean score, so it is too high if the model is "
        f"overconfident. {_CAUTIONS.get(report['task'], '')}".strip(),
        "unfamiliar": f"Unfamiliar is the percentage of rows with a familiarity under "
        f"{UNFAMILIAR_BELOW}. Up to {100 * UNFAMILIAR_BELOW:.0f} is usual.",
        "label_shift": "Label shift is the percentage of rows whose label would have to change "
        "to give the training data's shares.",
        "mean": f"A number has no score to estimate from. The training mean is "
        f"{training.get('mean', 0):.4g}.",
    }
    notes = [explanations[key] for key in shown]
    if not usual and any(own["labels"] for own in languages.values()):
        notes.append("This model has no record of its training labels' shares to compare with.")
    if few := [lang for lang, own in languages.items() if own["n"] < _FEW_ROWS]:
        notes.append(f"With under {_FEW_ROWS} rows, the figures for {listed(few, 20)} are rough.")
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    return Table("Estimates without labels", rows, notes)


def _largest_shift(before: dict[str, float], after: dict[str, float]) -> str:
    label = max(before | after, key=lambda name: abs(after.get(name, 0) - before.get(name, 0)))
    return f"{label}: {before.get(label, 0):.0f}% to {after.get(label, 0):.0f}%"


def _comparison(report: Report) -> Table:
    against = report["against"]
    entries = [*against["languages"].items(), ("average", against["average"])]
    rows = [["language", "difference", "95% interval", "old", "new", "fixed", "broken", "verdict"]]
    for name, own in entries:
        low, high = own["low"], own["high"]
        interval, verdict = "", "too few rows"
        if low is not None:
            interval = f"{low:+.1f} to {high:+.1f}"
            verdict = "better" if low > 0 else "worse" if high < 0 else "unclear"
        scores = [f"{own['old']:.1f}", f"{own['new']:.1f}"]
        counts = [f"{own['fixed']:,}", f"{own['broken']:,}"]
        rows.append([name, f"{own['difference']:+.1f}", interval, *scores, *counts, verdict])
    note = (
        "The interval covers the choice of test rows, and not the luck of training. "
        f"It needs {MIN_CLUSTERS} distinct texts."
    )
    return Table(f"Against the old model, in {metric_title(against['metric'])}", rows, [note])
