"""Lay out a study's summary as plain-text tables, which each report format then escapes."""

from collections.abc import Iterator
from typing import NamedTuple

from cosy.research.probe_names import CONDITIONS, MEASURES
from cosy.research.study.summary import Summary
from cosy.runtime.report import metric_title


class Table(NamedTuple):
    """`rows[0]` is the header."""

    title: str
    note: str
    rows: list[list[str]]


def remarks(summary: Summary) -> list[str]:
    """Return the notes that precede the tables: progress, failures and warnings."""
    unfinished = summary["unfinished"]
    done = f"{summary['runs'] - len(unfinished)} of {summary['runs']} runs have finished."
    failures = [f"{name} failed: {reason}" for name, reason in unfinished.items() if reason]
    return [done, *failures, *summary["warnings"]]


def tables_of_test(name: str, test: Summary) -> Iterator[Table]:
    yield _scores(name, test)
    if test["differences"]:
        yield differences_table(name, test)
    if any(arm["probe"] for arm in test["arms"].values()):
        yield _probes(name, test)


def _scores(name: str, test: Summary) -> Table:
    arms, published = test["arms"], test["published"]
    first = next(iter(arms.values()))
    main = first["main_metric"]
    languages = list(dict.fromkeys(lang for arm in arms.values() for lang in arm["languages"]))
    others = [metric for metric in first["average"] if metric != main]
    rows = [["arm", "seeds", "average", *map(metric_title, others), *languages]]
    for arm_name, arm in arms.items():
        averages = [_mean_and_sd(arm["average"].get(metric)) for metric in (main, *others)]
        means = [_format(arm["languages"].get(lang, {}).get("mean")) for lang in languages]
        rows.append([arm_name, str(len(arm["average"][main]["by_seed"])), *averages, *means])
        if paper := published.get(arm_name):
            columns = ["average", *others, *languages]
            rows.append([f"{arm_name} (paper)", "", *(_format(paper.get(c)) for c in columns)])
    scorers = sorted({arm["scorer"] for arm in arms.values() if arm["scorer"]})
    note = "Means over seeds, ± their standard deviation. Languages are macro-averaged."
    note += f" Scorer: {', '.join(scorers)}." if scorers else ""
    return Table(f"{name}: {metric_title(main)}", note, rows)


def differences_table(name: str, test: Summary) -> Table:
    rows = [["arm", "baseline", "seeds", "languages", "difference", "95% interval", "finding"]]
    for pair in test["differences"]:
        bounds = "" if pair["low"] is None else f"{pair['low']:+.1f} to {pair['high']:+.1f}"
        counts = [str(len(pair[key])) for key in ("seeds", "languages")]
        mean = f"{pair['mean']:+.1f}"
        rows.append([pair["arm"], pair["baseline"], *counts, mean, bounds, _finding(pair)])
    note = (
        "Paired by seed and test row. An interval covers both, resamples parallel rows together, "
        "and is not adjusted for the number of comparisons."
    )
    return Table(f"{name}: differences", note, rows)


def _finding(pair: Summary) -> str:
    if len(pair["seeds"]) == 1:
        return "one seed: shows only that it runs"
    if pair["low"] is None:
        return "too few test rows"
    if pair["low"] <= 0 <= pair["high"]:
        return "no detectable difference"
    return "higher" if pair["low"] > 0 else "lower"


def _probes(name: str, test: Summary) -> Table:
    probes = {arm: scores["probe"] for arm, scores in test["arms"].items() if scores["probe"]}
    rows = [["probe", *probes]]
    for key, title in CONDITIONS.items():
        results = [probe["conditions"][key] for probe in probes.values()]
        rows.append([f"{title}: drop", *(f"{result['drop']:.2f}" for result in results)])
        rows.append([f"{title}: % changed", *(f"{result['changed']:.2f}" for result in results)])
    for (part, key), title in MEASURES.items():
        rows.append([title, *(f"{probe[part][key]:.3f}" for probe in probes.values())])
    note = "The drop in score, and the share of predictions that change. Means over seeds."
    return Table(f"{name}: probes", note, rows)


def arms_table(summary: Summary) -> Table:
    keys = ["seeds", "encoder", "parser", "rows", "epochs", "dev_languages", "precision"]
    rows = [["arm", *(key.replace("_", " ") for key in keys)]]
    for name, facts in summary["arms"].items():
        rows.append([name, *(", ".join(map(str, facts[key])) or "none" for key in keys)])
    return Table("Training", "The dev languages chose the epoch; with none, it is the last.", rows)


def _format(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}"


def _mean_and_sd(spread: Summary | None) -> str:
    if spread is None:
        return ""
    return _format(spread["mean"]) + ("" if spread["sd"] is None else f" ± {spread['sd']:.1f}")
