"""A study's result files, gathered by test set and arm: what report.json holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from cosy.arrays import Floats
from cosy.research.intervals import ScoreOfCounts, independent_clusters, paired_difference
from cosy.research.study.arms import Arm
from cosy.research.study.results import Layout, Result, Rows
from cosy.research.study.runs import Run
from cosy.research.study.study import Study
from cosy.tasks.registry import TASKS

Summary = dict[str, Any]


class _Language(NamedTuple):
    scores: dict[str, float]
    rows: Rows
    layout: Layout
    precision: str


_Scores = dict[int, dict[str, _Language]]  # by seed and language
_Results = dict[int, list[Result]]  # an arm has several runs a seed if each language has a model


def summarize(study: Study) -> Summary:
    results = study.folder.results(study.runs)
    arms = _whole_seeds(study.runs, results)
    unfinished = [run for run in study.runs if run not in results]
    warnings: list[str] = []
    tests = {}
    for name in dict.fromkeys(name for arm in arms for name in arm.stage.test):
        scored = {arm: seeds for arm, seeds in arms.items() if name in arm.stage.test}
        tests[name] = _test_summary(study, name, scored, warnings)
    return {
        "title": study.recipe.title,
        "departures": study.recipe.departures,
        "runs": len(study.runs),
        "unfinished": {run.name: study.folder.failure(run) for run in unfinished},
        "warnings": warnings,
        "arms": {arm.name: _facts(seeds) for arm, seeds in arms.items()},
        "tests": tests,
    }


def _whole_seeds(runs: Sequence[Run], results: Mapping[Run, Result]) -> dict[Arm, _Results]:
    members: dict[Arm, dict[int, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        members[run.arm][run.seed].append(run)
    arms = {
        arm: {
            seed: [results[run] for run in own]
            for seed, own in seeds.items()
            if all(run in results for run in own)
        }
        for arm, seeds in members.items()
    }
    return {arm: seeds for arm, seeds in arms.items() if seeds}


def _facts(seeds: _Results) -> Summary:
    results = [result for own in seeds.values() for result in own]

    def distinct(values: Iterable[object]) -> list[object]:
        return [value for value in dict.fromkeys(values) if value is not None]

    return {
        "seeds": list(seeds),
        "encoder": distinct(result.settings["encoder"] for result in results),
        "parser": distinct(result.parser for result in results),
        "rows": distinct(result.training["rows"] for result in results),
        "epochs": distinct(result.settings["epochs"] for result in results),
        "dev_languages": distinct(code for r in results for code in r.training["dev_languages"]),
        "precision": distinct(result.precision for result in results),
    }


def _test_summary(
    study: Study, name: str, arms: dict[Arm, _Results], warnings: list[str]
) -> Summary:
    scored = {
        arm: {seed: _languages(results, name) for seed, results in seeds.items()}
        for arm, seeds in arms.items()
    }
    firsts = {arm: next(iter(seeds.values()))[0].tests[name].report for arm, seeds in arms.items()}
    summaries = {}
    for arm, seeds in arms.items():
        probes = [p for own in seeds.values() for result in own if (p := result.tests[name].probe)]
        summaries[arm.name] = _arm_summary(scored[arm], firsts[arm]) | {
            "probe": _averaged(probes) if probes else None
        }
    differences = []
    for arm in arms:
        for baseline in filter(arms.__contains__, arm.baselines):
            pair = f"{name}: {arm.name} and {baseline.name}"
            paired, problems = _paired_seeds(scored[arm], scored[baseline])
            if firsts[arm].get("scorer") != firsts[baseline].get("scorer"):
                paired, problems = [], ["have different scorers"]
            warnings += [f"{pair} {problem}, and are not compared there." for problem in problems]
            if paired:
                score = TASKS[firsts[arm]["task"]].metrics_type.score_of_counts
                figures = _difference(scored[arm], scored[baseline], paired, score)
                differences.append({"arm": arm.name, "baseline": baseline.name, **figures})
    published = study.recipe.published.get(name)
    return {
        "arms": summaries,
        "differences": differences,
        "sweeps": _sweeps(list(arms)),
        "published": {
            arm: dict(zip(published.columns, figures, strict=True))
            for arm, figures in published.arms.items()
        }
        if published
        else {},
    }


def _languages(results: Sequence[Result], name: str) -> dict[str, _Language]:
    languages = {}
    for result in results:
        test = result.tests[name]
        for lang, scores in test.report["languages"].items():
            rows = test.rows[lang]
            languages[lang] = _Language(scores, rows, test.layouts[rows.layout], result.precision)
    return languages


def _arm_summary(seeds: _Scores, report: Summary) -> Summary:
    main = report["main_metric"]
    languages = _common(seeds.values())
    return {
        "main_metric": main,
        "scorer": report.get("scorer"),
        "languages": {
            lang: _spread([own[lang].scores[main] for own in seeds.values()]) for lang in languages
        },
        "average": {
            metric: _spread(
                [fmean(own[lang].scores[metric] for lang in languages) for own in seeds.values()]
            )
            for metric in report["average"]
        },
    }


def _common(scored: Iterable[dict[str, _Language]]) -> list[str]:
    first, *others = scored
    return [lang for lang in first if all(lang in other for other in others)]


def _spread(values: list[float]) -> Summary:
    deviation = stdev(values) if len(values) > 1 else None
    return {"mean": fmean(values), "sd": deviation, "by_seed": values}


def _averaged(reports: Sequence[Any]) -> Any:
    first = reports[0]
    if isinstance(first, dict):
        return {key: _averaged([report[key] for report in reports]) for key in first}
    return fmean(reports) if isinstance(first, float) else first


def _paired_seeds(ours: _Scores, theirs: _Scores) -> tuple[list[int], list[str]]:
    """The seeds on which two arms can be compared, and what rules out the others."""
    shared = [seed for seed in ours if seed in theirs]
    languages = _common([*ours.values(), *theirs.values()])
    if not languages:
        return [], ["share no language"]
    seeds, problems = [], []
    for seed in shared:
        sides = [(lang, side[seed][lang]) for side in (ours, theirs) for lang in languages]
        first = ours[shared[0]]
        if len({own.precision for _, own in sides}) > 1:
            problems.append(f"differ in precision for seed {seed}")
        elif any(own.rows.fingerprint != first[lang].rows.fingerprint for lang, own in sides):
            problems.append(f"were scored on different rows for seed {seed}")
        else:
            seeds.append(seed)
    return seeds, problems


def _difference(ours: _Scores, theirs: _Scores, seeds: list[int], score: ScoreOfCounts) -> Summary:
    languages = _common([*ours.values(), *theirs.values()])

    def counts(side: _Scores) -> list[Floats]:
        return [np.array([side[s][lang].rows.scores for s in seeds], float) for lang in languages]

    arm, baseline = counts(ours), counts(theirs)
    layouts = [ours[seeds[0]][lang].layout for lang in languages]
    units = independent_clusters([own.ids for own in layouts], [own.groups for own in layouts])
    return {
        "seeds": seeds,
        **paired_difference(arm, baseline, units, score)._asdict(),
        "languages": {
            lang: paired_difference([arm[at]], [baseline[at]], [units[at]], score)._asdict()
            for at, lang in enumerate(languages)
        },
    }


def _sweeps(arms: Sequence[Arm]) -> list[Summary]:
    """Arms that differ only in one number."""
    lines = defaultdict(list)
    for arm in arms:
        for axis, label in arm.place.items():
            if type(arm.chosen.get(axis)) in (int, float):
                lines[axis, arm.name.replace(f"/{label}", "", 1)].append(arm)
    sweeps = []
    for (axis, name), line in lines.items():
        baselines = [other for other in line[0].baselines if other in arms]
        if len(line) > 1:
            sweeps.append(
                {
                    "name": name,
                    "setting": axis,
                    "arms": {arm.name: arm.chosen[axis] for arm in line},
                    "baselines": [b.name for b in baselines if axis not in b.place],
                }
            )
    return sweeps
