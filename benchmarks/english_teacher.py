"""Make `dslim/bert-base-NER` multilingual, and score it on UNER beside training on gold rows.

    python benchmarks/english_teacher.py DATA OUT [--results SCOREBOARD.jsonl]

The teacher answers the texts of the scoreboard's 2,001 English rows, and the student is scored on
the scoreboard's test rows. UNER has no MISC, so those spans are dropped from the predictions.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scoreboard import results
from scoreboard.sets import SETS

import cosy
from cosy.tasks.metrics import f1_score, match_counts

TEACHER = "dslim/bert-base-NER"
UNER = ("en", "da", "de", "hr", "pt", "ru", "zh")


def spans(row: dict) -> set[tuple]:
    return {(s["start"], s["end"], s["label"]) for s in row["spans"] if s["label"] != "MISC"}


def f1(gold: list[dict], predicted: list[dict]) -> float:
    counts = [match_counts(spans(a), spans(b)) for a, b in zip(gold, predicted, strict=True)]
    return float(f1_score(np.sum(counts, axis=0)))


def show(name: str, scores: dict[str, float]) -> None:
    targets = np.mean([scores[lang] for lang in UNER[1:]])
    print(name, *(f"{lang} {scores[lang]:.1f}" for lang in UNER), f"targets {targets:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--results", type=Path, help="A scoreboard file with the gold run.")
    arguments, names = parser.parse_args(), SETS["names"]
    rows, test = names.training_rows(arguments.data, 0), names.test_rows(arguments.data)
    started = time.process_time()
    model = cosy.distil(
        TEACHER,
        unlabelled=[{"text": row["text"], "lang": "en"} for row in rows],
        languages=list(test),
        out=arguments.out,
        resume=True,
    )
    print(f"{time.process_time() - started:.0f} CPU seconds", flush=True)
    lines = Path(f"{arguments.out}.answers.jsonl").read_bytes().splitlines()
    answers, gold = list(map(json.loads, lines)), {row["text"]: row for row in rows}
    teacher = f1([gold[row["text"]] for row in answers], answers)
    print(f"The teacher's {len(answers):,} answers have an F1 of {teacher:.1f}.")
    texts = {lang: [row["text"] for row in test[lang]] for lang in UNER}
    show("student", {lang: f1(test[lang], model.predict(texts[lang])) for lang in UNER})
    if arguments.results:
        counts = results.read(arguments.results)[results.Run("names", 0, "cosy", "auto")].counts
        show("gold", {lang: float(f1_score(counts[lang].sum(axis=0))) for lang in UNER})


if __name__ == "__main__":
    main()
