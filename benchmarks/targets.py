"""Compare one model of intents and slots with a classifier and a tagger trained separately.

Models are kept in `--models`, so an interrupted run resumes. Each finished seed prints one line.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean

from scoreboard.sets import SETS as SCOREBOARD_SETS

import cosy

SETS = {
    "massive": SCOREBOARD_SETS["slots"],
    "xsid": replace(SCOREBOARD_SETS["xsid"], rows=600),
}
ENTRANTS = {
    "joint": {"target": {"label": "classify", "spans": "tag"}},
    "classifier": {"task": "classify"},
    "tagger": {"task": "tag"},
}


def scores(rows: list[dict], labels: list[dict], spans: list[dict]) -> dict[str, float]:
    """Score one language, independently of cosy's own metrics."""

    def as_set(row: dict) -> set[tuple]:
        return {(span["start"], span["end"], span["label"]) for span in row["spans"]}

    intents = [row["label"] == found["label"] for row, found in zip(rows, labels, strict=True)]
    pairs = [(as_set(row), as_set(found)) for row, found in zip(rows, spans, strict=True)]
    right, total = sum(len(a & b) for a, b in pairs), sum(len(a) + len(b) for a, b in pairs)
    exact = [intent and a == b for intent, (a, b) in zip(intents, pairs, strict=True)]
    return {"intent": 100 * mean(intents), "slots": 200 * right / total, "exact": 100 * mean(exact)}


def mean_scores(scored: dict[str, list[dict]], labels: list[dict], spans: list[dict]) -> dict:
    by_language, start = [], 0
    for rows in scored.values():
        part = slice(start, start := start + len(rows))
        by_language.append(scores(rows, labels[part], spans[part]))
    return {key: round(mean(own[key] for own in by_language), 2) for key in by_language[0]}


def scored_rows(name: str, data: Path, split: str, rows: int) -> dict[str, list[dict]]:
    chosen = replace(SETS[name], test_rows_each=rows)
    by_language = chosen.dev_rows(data) if split == "dev" else chosen.test_rows(data)
    return {lang: own for lang, own in by_language.items() if lang != "en"}


def measure(name: str, seed: int, options: argparse.Namespace) -> dict:
    scored = scored_rows(name, options.data, options.split, options.rows)
    texts = [row["text"] for rows in scored.values() for row in rows]
    found, seconds = {}, {}
    for entrant, task in ENTRANTS.items():
        model = cosy.train(
            train=SETS[name].training_rows(options.data, seed),
            languages=list(scored),
            seed=seed,
            out=options.models / f"{name}-{entrant}-{seed}",
            resume=True,
            quiet=True,
            **task,
        )
        model.predict(texts[:: len(texts) // 50])  # loads the weights
        started = time.process_time()
        found[entrant] = model.predict(texts, top_k=1)
        seconds[entrant] = round(time.process_time() - started, 1)
    labels, spans = ([row[column] for row in found["joint"]] for column in ("label", "spans"))
    return {
        "joint": mean_scores(scored, labels, spans),
        "separate": mean_scores(scored, found["classifier"], found["tagger"]),
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--rows", type=int, default=200, help="test rows of each language")
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--models", type=Path, default=Path("runs/targets"))
    options = parser.parse_args()
    for seed in options.seeds:
        for name in options.sets:
            print(
                json.dumps({"set": name, "seed": seed, **measure(name, seed, options)}), flush=True
            )


if __name__ == "__main__":
    main()
