"""Measure whether `explain` finds the words that decided, and `audit` the labels that are wrong.

    python benchmarks/trust.py DATA --model MODEL --peers PYTHON [MEASURE...]

MODEL is the default classifier of MASSIVE's `train8`. PYTHON has cleanlab.
"""

import argparse
import random
import subprocess
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from measuring import RESULTS, record_missing

import cosy
from cosy.arrays import l2_normalize
from cosy.config.encoders import AUTO
from cosy.nn.hardware import Hardware
from cosy.tasks.classify.names import label_name_examples
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tools.audit.command import audit_examples
from cosy.tools.audit.embedding import choose_encoders, embed
from cosy.tools.explain.words import find_words

LANGUAGES = ("en", "de", "tr", "hi", "zh", "ar")
RANDOM_PAIRS = 8
SEEDS = range(10)  # one row is two points on these small sets, so three seeds say little
NOISE = 0.1


def read(path: Path, count: int | None = None) -> list[dict]:
    (source,) = make_reader().sources(path)
    return [dict(row.fields) for row in source.rows][:count]


def percent(values) -> float:
    return round(100 * mean(map(float, values)), 1)


def without(text: str, words) -> str:
    """Remove words independently of cosy's own code."""
    for word in sorted(words, key=lambda word: -word["start"]):
        text = text[: word["start"]] + text[word["end"] :]
    return " ".join(text.split())


def explanations(data: Path, model: cosy.Model, *, rows: int, min_words: int) -> dict:
    """Compare removing the two heaviest words with removing two at random, on the test rows."""
    languages, draw, seconds, found = {}, random.Random(0), 0.0, []
    for lang in LANGUAGES:
        texts = [row["text"] for row in read(data / f"massive/test.{lang}.jsonl.gz")]
        texts = [text for text in texts if len(find_words(text, 0, cleans=True)) >= min_words]
        started = time.process_time()
        results = cosy.explain(model, texts[:rows], limit=None).rows
        seconds += time.process_time() - started
        top, chance = [], []
        for text, result in zip(texts, results, strict=False):
            heaviest = sorted(result["words"], key=lambda word: -word["weight"])[:2]
            pairs = list(combinations(result["words"], 2))
            sets = [heaviest, *draw.sample(pairs, min(RANDOM_PAIRS, len(pairs)))]
            shortened = model.predict([without(text, words) for words in sets])
            changed = [other["label"] != result["label"] for other in shortened]
            top.append(changed[0])
            chance.append(mean(changed[1:]))
            if other := result["counterfactual"]:
                (again,) = model.predict([without(text, other["words"])])
                found.append(
                    (len(other["words"]), other["minimal"], again["label"] == other["label"])
                )
        languages[lang] = {
            "rows": len(results),
            "mean_words": round(mean(len(result["words"]) for result in results), 1),
            "top_two": percent(top),
            "random_two": percent(chance),
            "ratio": round(mean(top) / mean(chance), 2),
            "highest_possible_ratio": round(1 / mean(chance), 2),
        }
    count, (sizes, minimal, hold) = (
        sum(v["rows"] for v in languages.values()),
        zip(*found, strict=True),
    )
    return {
        "languages": languages,
        "counterfactuals": {
            "found": round(100 * len(found) / count, 1),
            "mean_words": round(mean(sizes), 2),
            "proved_minimal": percent(minimal),
            "hold_when_predicted_again": percent(hold),
        },
        "cpu_seconds_per_row": round(seconds / count, 3),
    }


def flip_label(row: dict, rows: list[dict], draw: random.Random) -> dict:
    return row | {"label": draw.choice(sorted({r["label"] for r in rows} - {row["label"]}))}


def toggle_label(row: dict, rows: list[dict], draw: random.Random) -> dict:
    label = draw.choice(sorted({name for other in rows for name in other["labels"]}))
    return row | {"labels": sorted(set(row["labels"]) ^ {label})}


def move_score(row: dict, rows: list[dict], draw: random.Random) -> dict:
    """Give the row another's score, which is at least a third of the range away."""
    scores = [other["score"] for other in rows]
    far = [s for s in scores if abs(s - row["score"]) >= (max(scores) - min(scores)) / 3]
    return row | {"score": draw.choice(far)}


def spoil_span(row: dict, rows: list[dict], draw: random.Random) -> dict:
    """Drop one span, or give it another label."""
    spans = list(row["spans"])
    span = spans.pop(draw.randrange(len(spans)))
    labels = sorted({own["label"] for other in rows for own in other["spans"]} - {span["label"]})
    return row | {"spans": spans + [span | {"label": draw.choice(labels)}] * draw.randrange(2)}


def among_top(suspicions, wrong: list[int]) -> float:
    """Return the share of the wrong rows that are among as many top rows."""
    top = set(np.argsort(-np.array(suspicions), kind="stable")[: len(wrong)].tolist())
    return percent(row in top for row in wrong)


def cleanlab(python: str, jobs: list[dict]) -> list[dict]:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.npz") for index in range(len(jobs))]
        for path, job in zip(paths, jobs, strict=True):
            np.savez(path, **job)
        script = Path(__file__).with_name("cleanlab_ranking.py")
        subprocess.run([python, "-W", "ignore", script, *paths], check=True)
        return [dict(np.load(path)) for path in paths]


def audits(rows: Callable[[], list[dict]], task_name: str, spoil, peers: str) -> dict:
    """Spoil a tenth of the rows with each seed. The texts stay, so they are embedded once."""
    clean, vectors, by_entrant, flagged, jobs = rows(), {}, {}, [], []

    def embeddings_of(examples):
        if not all(example.texts in vectors for example in examples):
            found = embed(choose_encoders(AUTO, examples), examples, Hardware.choose())
            vectors.update(zip((example.texts for example in examples), found, strict=True))
        return np.stack([vectors[example.texts] for example in examples])

    def labse_alone(examples):
        return l2_normalize(embeddings_of(examples)[..., :768])

    for seed in SEEDS:
        draw = random.Random(seed)
        eligible = [i for i, row in enumerate(clean) if task_name != "tag" or row["spans"]]
        wrong = draw.sample(eligible, round(NOISE * len(clean)))
        spoilt = [spoil(row, clean, draw) if i in wrong else row for i, row in enumerate(clean)]
        task = make_task(resolve({"task": task_name}))
        task, (examples,) = read_training(task, make_reader("en").sources(spoilt))
        assert len(examples) == len(clean)
        findings = audit_examples(task, examples, embeddings_of)
        flagged.append([finding.row in wrong for finding in findings if finding.reason])
        suspicions = {"cosy": [finding.suspicion for finding in findings]}
        if task_name == "classify":
            alone = audit_examples(task, examples, labse_alone)
            suspicions["cosy, labse alone"] = [finding.suspicion for finding in alone]
            named = examples + label_name_examples(task, "en")
            labels = [task.labels.index(example.gold) for example in named]
            features = embeddings_of(named)[:, 0]
            jobs.append(
                {"features": features, "labels": labels, "rows": len(clean), "wrong": wrong}
            )
        for name, own in suspicions.items():
            by_entrant.setdefault(name, []).append(among_top(own, wrong))
    for job, ranked in zip(jobs, cleanlab(peers, jobs) if jobs else [], strict=True):
        for name, own in ranked.items():
            by_entrant.setdefault(f"cleanlab, {name}", []).append(among_top(own, job["wrong"]))
    return {
        "rows": len(clean),
        "wrong_rows": len(wrong),
        "among_top_rows": {
            name: {
                "mean": round(mean(own), 1),
                "first_three": round(mean(own[:3]), 1),
                "seeds": own,
            }
            for name, own in by_entrant.items()
        },
        "rows_with_a_reason": round(mean(map(len, flagged)), 1),
        "of_which_spoilt": percent(is_wrong for own in flagged for is_wrong in own),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", help="Default: all that have no result yet.")
    parser.add_argument("--model", required=True)
    parser.add_argument("--peers", required=True)
    given = parser.parse_intermixed_args()
    model = cache(lambda: cosy.load(given.model))

    def audit(name: str, task: str, spoil, count: int | None = None):
        return partial(audits, partial(read, given.data / name, count), task, spoil, given.peers)

    measures = {
        "explain": lambda: explanations(given.data, model(), rows=40, min_words=3),
        "explain-longer": lambda: explanations(given.data, model(), rows=20, min_words=10),
        "audit-massive": audit("massive/train8.en.jsonl.gz", "classify", flip_label),
        "audit-banking77": audit("banking77/train8.en.jsonl.gz", "classify", flip_label),
        "audit-brighter": audit("brighter/train.en.jsonl.gz", "multilabel", toggle_label, 400),
        "audit-stsb": audit("stsb/train.en.jsonl.gz", "regress", move_score, 300),
        "audit-slots": audit("massive/train.en.jsonl.gz", "tag", spoil_span, 2000),
    }
    record_missing(measures, given.measures, RESULTS / "trust")


if __name__ == "__main__":
    main()
