"""Summarise a study's results by test set and arm, for report.json."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from cosy.arrays import Ints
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
    arms = _finished_seeds(study.runs, results)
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
        "arms": {arm.name: _arm_details(seeds) for arm, seeds in arms.items()},
        "tests": tests,
    }


def _finished_seeds(runs: Sequence[Run], results: Mapping[Run, Result]) -> dict[Arm, _Results]:
    members: dict[Arm, dict[int, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        members[run.arm][run.seed].append(run)
    arms = {
        arm: {
            seed: [results[run] for run in seed_runs]
            for seed, seed_runs in seeds.items()
            if all(run in results for run in seed_runs)
        }
        for arm, seeds in members.items()
    }
    return {arm: seeds for arm, seeds in arms.items() if seeds}


def _arm_details(seeds: _Results) -> Summary:
    results = list(chain(*seeds.values()))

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
    reports = {arm: next(iter(seeds.values()))[0].tests[name].report for arm, seeds in arms.items()}
    summaries = {}
    for arm, seeds in arms.items():
        probes = [p for result in chain(*seeds.values()) if (p := result.tests[name].probe)]
        summaries[arm.name] = _arm_summary(scored[arm], reports[arm])
        summaries[arm.name]["probe"] = _averaged(probes) if probes else None
    differences = []
    for arm in arms:
        for baseline in filter(arms.__contains__, arm.baselines):
            pair = f"{name}: {arm.name} and {baseline.name}"
            paired, problems = _paired_seeds(scored[arm], scored[baseline])
            if reports[arm].get("scorer") != reports[baseline].get("scorer"):
                paired, problems = [], ["have different scorers"]
            warnings += [f"{pair} {problem}, and are not compared there." for problem in problems]
            if paired:
                score = TASKS[reports[arm]["task"]].metrics_type.score_of_counts
                figures = _difference(scored[arm], scored[baseline], paired, score)
                differences.append({"arm": arm.name, "baseline": baseline.name, **figures})
    published = {}
    if table := study.recipe.published.get(name):
        published = {arm: dict(zip(table.columns, v, strict=True)) for arm, v in table.arms.items()}
    sweeps = _sweeps(list(arms))
    return {"arms": summaries, "differences": differences, "sweeps": sweeps, "published": published}


def _languages(results: Sequence[Result], name: str) -> dict[str, _Language]:
    languages = {}
    for result in results:
        test = result.tests[name]
        for lang, scores in test.report["languages"].items():
            rows = test.rows[lang]
            languages[lang] = _Language(scores, rows, test.layouts[rows.layout], result.precision)
    return languages


def _arm_summary(seeds: _Scores, report: Summary) -> Summary:
    main, languages = report["main_metric"], _shared_languages(seeds.values())

    def over_seeds(metric: str, langs: Sequence[str]) -> Summary:
        values = [fmean(seed[lang].scores[metric] for lang in langs) for seed in seeds.values()]
        deviation = stdev(values) if len(values) > 1 else None
        return {"mean": fmean(values), "sd": deviation, "by_seed": values}

    return {
        "main_metric": main,
        "scorer": report.get("scorer"),
        "languages": {lang: over_seeds(main, [lang]) for lang in languages},
        "average": {metric: over_seeds(metric, languages) for metric in report["average"]},
    }


def _shared_languages(scored: Iterable[dict[str, _Language]]) -> list[str]:
    first, *others = scored
    return [lang for lang in first if all(lang in other for other in others)]


def _averaged(reports: Sequence[Any]) -> Any:
    first = reports[0]
    if isinstance(first, dict):
        return {key: _averaged([report[key] for report in reports]) for key in first}
    return fmean(reports) if isinstance(first, float) else first


def _paired_seeds(arm: _Scores, baseline: _Scores) -> tuple[list[int], list[str]]:
    """Return the seeds on which two arms can be compared, and the problems with the others."""
    shared = [seed for seed in arm if seed in baseline]
    languages = _shared_languages([*arm.values(), *baseline.values()])
    if not languages:
        return [], ["share no language"]
    seeds, problems = [], []
    for seed in shared:
        sides = [(lang, side[seed][lang]) for side in (arm, baseline) for lang in languages]
        first = arm[shared[0]]
        if len({test.precision for _, test in sides}) > 1:
            problems.append(f"differ in precision for seed {seed}")
        elif any(test.rows.fingerprint != first[lang].rows.fingerprint for lang, test in sides):
            problems.append(f"were scored on different rows for seed {seed}")
        else:
            seeds.append(seed)
    return seeds, problems


def _difference(arm: _Scores, baseline: _Scores, seeds: list[int], score: ScoreOfCounts) -> Summary:
    languages = _shared_languages([*arm.values(), *baseline.values()])

    def difference(langs: Sequence[str], clusters: Sequence[Ints]) -> Summary:
        arm_counts, baseline_counts = (
            [np.array([side[seed][lang].rows.scores for seed in seeds], float) for lang in langs]
            for side in (arm, baseline)
        )
        return paired_difference(arm_counts, baseline_counts, clusters, score)._asdict()

    layouts = [arm[seeds[0]][lang].layout for lang in languages]
    clusters = independent_clusters([x.ids for x in layouts], [x.groups for x in layouts])
    by_language = {lang: difference([lang], [clusters[i]]) for i, lang in enumerate(languages)}
    return {"seeds": seeds, **difference(languages, clusters), "languages": by_language}


def _sweeps(arms: Sequence[Arm]) -> list[Summary]:
    """Find the groups of arms that differ in only one numeric setting."""
    lines = defaultdict(list)
    for arm in arms:
        for axis, label in arm.place.items():
            if type(arm.chosen.get(axis)) in (int, float):
                lines[axis, arm.name.replace(f"/{label}", "", 1)].append(arm)
    return [
        {
            "name": name,
            "setting": axis,
            "arms": {arm.name: arm.chosen[axis] for arm in line},
            "baselines": [b.name for b in line[0].baselines if b in arms and axis not in b.place],
        }
        for (axis, name), line in lines.items()
        if len(line) > 1
    ]
