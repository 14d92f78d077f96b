"""How much accuracy `cosy` and the frozen linear peer lose on messages as people write them.

A finished run on the test rows is a line of the result file, and is not run again. Its table is
printed, and written into docs/results.md. Results on the dev rows are only printed.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from statistics import mean

from measuring import RESULTS
from robustness import table
from robustness.changes import CLEAN, LANGUAGES, changed_texts
from robustness.table import CLEANING_OFF, ENTRANTS, TITLES, Run
from scoreboard.measure import Bench
from scoreboard.pages import ROOT
from scoreboard.sets import SETS as SCOREBOARD_SETS

import cosy
from cosy.config.encoders import LABSE

PUBLISHED = RESULTS / "robustness.jsonl"
PAGE = ROOT / "docs/results.md"
SETS = {
    "massive": SCOREBOARD_SETS["massive"],
    "sib200": replace(SCOREBOARD_SETS["sib200-70"], rows=200),
}

Accuracies = Iterator[tuple[str, dict[str, float]]]  # for each change, by language


@dataclass(frozen=True)
class Trial:
    name: str
    split: str
    training_rows: list[dict]
    scored_rows: dict[str, list[dict]]  # by language

    @classmethod
    def read(cls, name: str, data: Path, split: str, rows: int) -> "Trial":
        chosen = SETS[name]
        (pattern,) = chosen.dev if split == "dev" else chosen.test
        files = tuple(pattern.replace("*", f"{lang}.*") for lang in LANGUAGES)
        scored = replace(chosen, test=files, test_rows_each=rows).test_rows(data)
        return cls(name, split, chosen.training_rows(data, seed=0), scored)

    def inputs(self, change: str) -> list[dict]:
        """Return the changed rows of every language, with no labels and no language."""
        by_language = self.scored_rows.items()
        texts = (changed_texts(change, rows, lang, self.split) for lang, rows in by_language)
        return [{"text": text} for text in chain.from_iterable(texts)]

    def accuracy(self, predictions: Iterator[dict]) -> dict[str, float]:
        """Take the predictions for one change from the iterator, and score them by language."""
        return {
            lang: round(100 * mean(next(predictions)["label"] == row["label"] for row in rows), 2)
            for lang, rows in self.scored_rows.items()
        }


def trained(trial: Trial, folder: Path, **settings: object) -> cosy.Model:
    return cosy.train(
        task="classify",
        train=trial.training_rows,
        languages=list(LANGUAGES),
        seed=0,
        out=folder,
        resume=True,
        **settings,
    )


def measure_cosy(trial: Trial, changes: list[str], models: Path) -> Accuracies:
    if usual := [change for change in changes if change != CLEANING_OFF]:
        model = trained(trial, models / trial.name)
        for change in usual:
            yield change, trial.accuracy(iter(model.predict(trial.inputs(change))))
    if CLEANING_OFF in changes:
        model = trained(trial, models / f"{trial.name}-{CLEANING_OFF}", clean=False)
        yield CLEANING_OFF, trial.accuracy(iter(model.predict(trial.inputs(CLEAN))))


def measure_linear(trial: Trial, changes: list[str], bench: Bench) -> Accuracies:
    """Run every change in one job, and keep the classifier that is best on the clean rows."""
    scored = list(dict.fromkeys([CLEAN, *changes]))
    inputs = [row for change in scored for row in trial.inputs(change)]
    job = bench.job(
        "classify", LABSE, 0, None, languages=[], rows=trial.training_rows, scored=inputs
    )
    ways = map(iter, bench.launch("linear", job)["predictions"].values())
    scores = [{change: trial.accuracy(way) for change in scored} for way in ways]
    best = max(scores, key=lambda way: mean(way[CLEAN].values()))
    return ((change, best[change]) for change in changes)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--rows", type=int, default=100, help="of each language")
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    parser.add_argument("--changes", nargs="+", default=list(TITLES), choices=TITLES)
    parser.add_argument("--entrants", nargs="+", default=ENTRANTS, choices=ENTRANTS)
    parser.add_argument("--peer-python", default=str(ROOT / ".venv-peers/bin/python"))
    parser.add_argument("--peer-device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--results", type=Path, default=PUBLISHED)
    parser.add_argument("--models", type=Path, default=Path("runs/robustness"))
    parser.add_argument("--cache", type=Path, default=Path("runs/embeddings"))
    parser.add_argument("--report", action="store_true", help="only write the table")
    return parser.parse_args()


def measure(name: str, entrant: str, options: argparse.Namespace, results: table.Results) -> None:
    """Add the results that are still missing for one entrant on one set."""
    runs = {
        change: Run(name, entrant, change, options.rows) for change in [CLEAN, *options.changes]
    }
    if entrant == "linear":
        runs.pop(CLEANING_OFF, None)
    if not (changes := [change for change, run in runs.items() if run not in results]):
        return
    trial = Trial.read(name, options.data, options.split, options.rows)
    bench = Bench(options.data, options.cache.absolute(), options.peer_python, options.peer_device)
    for change, accuracy in (
        measure_cosy(trial, changes, options.models)
        if entrant == "cosy"
        else measure_linear(trial, changes, bench)
    ):
        results[runs[change]] = accuracy
        print(name, entrant, change, f"{mean(accuracy.values()):.1f}", accuracy, file=sys.stderr)
        if options.split == "test":
            table.append(options.results, runs[change], accuracy)


def main() -> None:
    options = parse_options()
    is_test = options.split == "test"
    results = table.read(options.results) if is_test else {}
    for name in [] if options.report else options.sets:
        for entrant in options.entrants:
            measure(name, entrant, options, results)
    print(markdown := table.markdown(results, options.rows))
    is_published = is_test and options.results.resolve() == PUBLISHED.resolve()
    if is_published and any(run.rows == options.rows for run in results):
        PAGE.write_text(table.filled(PAGE.read_text(encoding="utf-8"), markdown), encoding="utf-8")


if __name__ == "__main__":
    main()
