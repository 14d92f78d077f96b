"""Measure `evaluate`'s thresholds, its estimates without labels, and its unknown languages.

    python benchmarks/evaluation.py DATA --model MODEL --cache FOLDER [MEASURE...]

MODEL is the default classifier of MASSIVE's `train8`. Its predictions are kept in FOLDER.
No test row names its language, so that each is guessed as it would be in use.
"""

import argparse
import json
import time
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import mean

from measuring import RESULTS, record_missing
from trust import percent, read

import cosy
from cosy.config.encoders import LABSE, MPNET
from cosy.io.read.languages import UNDETERMINED, standard_code
from cosy.runtime.evaluation.estimate import estimate
from cosy.runtime.evaluation.precision import find_thresholds, min_scores_of
from cosy.runtime.evaluation.rows import with_guessed_languages
from cosy.runtime.predictions import PredictOptions
from cosy.tasks.examples import Example
from cosy.text.known_languages import KnownLanguages

TARGETS = (0.8, 0.9, 0.95)
NEWS = slice(20, 70)  # the rule was chosen on the first 20 sentences of each language


def files(data: Path, split: str) -> dict[str, Path]:
    return {path.name.split(".")[1]: path for path in sorted(data.glob(f"massive/{split}.*"))}


@cache
def predicted(data: Path, model: cosy.Model, folder: Path, split: str) -> dict[str, list]:
    """Return each language's examples with their predictions."""
    languages = {}
    folder.mkdir(parents=True, exist_ok=True)
    for lang, path in files(data, split).items():
        rows, saved = read(path), folder / f"{split}.{lang}.json"
        if not saved.exists():
            texts = [row["text"] for row in rows]
            saved.write_text(json.dumps(model.predict(texts, top_k=2, min_score=0)))
        named = lang if split == "dev" else UNDETERMINED
        examples = [Example(i, named, "", (r["text"],), r["label"]) for i, r in enumerate(rows)]
        languages[lang] = list(zip(examples, json.loads(saved.read_text()), strict=True))
    return languages


def thresholds(data: Path, model: cosy.Model, folder: Path) -> dict:
    """Choose thresholds on the dev rows, and apply them to the test rows as `predict` does."""
    dev = [row for rows in predicted(data, model, folder, "dev").values() for row in rows]
    options, results = PredictOptions(min_score=None), {}
    for target in TARGETS:
        found = find_thresholds(model.task, dev, target)
        task = replace(model.task, min_scores={None: min_scores_of(found, (), None)})
        languages = {}
        for lang, rows in predicted(data, model, folder, "test").items():
            labels = [options.thresholded(task, p, lambda e=e: e)["label"] for e, p in rows]
            right = [name == e.gold for name, (e, _) in zip(labels, rows, strict=True) if name]
            languages[lang] = {
                "status": found["languages"][lang]["status"],
                "threshold": found["languages"][lang]["threshold"],
                "precision": percent(right) if right else None,
                "coverage": percent(map(bool, labels)),
            }
        precisions = [own["precision"] for own in languages.values() if own["precision"]]
        errors = [round(abs(precision - 100 * target), 1) for precision in precisions]
        results[str(target)] = {
            "precision": round(mean(precisions), 1),
            "lowest": min(precisions),
            "mean_error": round(mean(errors), 1),
            "within_2": sum(error <= 2 for error in errors),
            "coverage": round(mean(own["coverage"] for own in languages.values()), 1),
            "languages": languages,
        }
    return results


def estimates(data: Path, model: cosy.Model, folder: Path) -> dict:
    """Mix every language's test rows, and compare each estimate with that language's accuracy."""
    test = predicted(data, model, folder, "test")
    mixed = [(replace(e, gold=None), p) for rows in test.values() for e, p in rows]
    estimated = estimate(model.task, with_guessed_languages(model, mixed))["estimated"]
    languages = {
        lang: {
            "accuracy": percent(e.gold == p["label"] for e, p in rows),
            "estimate": round(estimated[lang]["accuracy"], 1),
        }
        for lang, rows in test.items()
    }
    errors = [round(abs(own["estimate"] - own["accuracy"]), 1) for own in languages.values()]
    summary = {"mean_error": round(mean(errors), 1), "largest_error": max(errors)}
    return summary | {"other_languages": sorted(estimated.keys() - test), "languages": languages}


def unknown_languages(data: Path) -> dict:
    """Count the rows that are called unknown, in languages that an encoder lists and lacks."""
    news = defaultdict(list)
    for row in read(data / "ntrex/sentences.jsonl.gz"):
        news[standard_code(row["lang"])].append(row["text"])
    sets = {
        "news": {lang: texts[NEWS] for lang, texts in news.items()},
        "massive": {k: [row["text"] for row in read(v)] for k, v in files(data, "test").items()},
    }
    results = {}
    for name, encoder in {"labse": LABSE, "mpnet": MPNET}.items():
        known = KnownLanguages.of([encoder], ())
        known.unknown(UNDETERMINED, ["This sentence loads the language identifier."])
        for title, languages in sets.items():
            flags, started = defaultdict(list), time.process_time()
            for lang, texts in languages.items():
                kind = "lacked" if known.lacks(lang) else "listed"
                flags[kind] += [bool(known.unknown(UNDETERMINED, [text])) for text in texts]
            seconds = (time.process_time() - started) / sum(map(len, flags.values()))
            counts = {kind: {"rows": len(own), "named": sum(own)} for kind, own in flags.items()}
            results[f"{name}, {title}"] = counts | {"microseconds_a_row": round(1e6 * seconds)}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="MEASURE")
    parser.add_argument("--model", required=True)
    parser.add_argument("--cache", type=Path, required=True)
    options = parser.parse_intermixed_args()
    model = cache(partial(cosy.load, options.model))
    measures = {
        "thresholds": lambda: thresholds(options.data, model(), options.cache),
        "estimates": lambda: estimates(options.data, model(), options.cache),
        "unknown-languages": lambda: unknown_languages(options.data),
    }
    record_missing(measures, options.names, RESULTS / "trust")


if __name__ == "__main__":
    main()
