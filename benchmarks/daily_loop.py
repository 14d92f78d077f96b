"""Familiarity, suggestions, odd pools and distilling: `python benchmarks/daily_loop.py DATA`.

Each measure leaves a result file, and is not taken again. Name some to take only those.
"""

import argparse
import random
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

from measuring import RESULTS, record_missing
from scoreboard.sets import Set, files
from sklearn.metrics import roc_auc_score

import cosy
from cosy.config.encoders import MINILM, XLM_R

SEEDS = (0, 1, 2)
_WHOLE = partial(Set, "", test_rows_each=None)
SETS = {
    "banking77": _WHOLE(*files("banking77", "train8.en.jsonl.gz")),
    "clinc": _WHOLE(*files("clinc"), left_out="oos"),
    "xsid-100": _WHOLE(*files("xsid"), rows=100),
    "intents": _WHOLE(*files("xsid"), rows=1000, pool=("xsid/dev.*",)),
    "topics": _WHOLE(*files("sib200", "train.en.jsonl"), rows=300, pool=("sib200/dev.*",)),
    "slots": _WHOLE(*files("xsid"), "tag", rows=3000, pool=("xsid/dev.*",)),
}
NO_FLAGS = {"encoder": "auto", "method": "auto"}
LEFT_OUT = (
    ("PlayMusic", "reminder"),
    ("GetWeather", "weather", "RateBook"),
    ("BookRestaurant", "alarm"),
)


def trained(rows: list[dict], seed: int, folder: str | None = None, **options) -> cosy.Model:
    options = {"task": "classify", "encoder": MINILM, "method": "cosy", **options}
    with tempfile.TemporaryDirectory() as name:
        return cosy.train(train=rows, seed=seed, out=folder or name, quiet=True, **options)


def abroad(model: cosy.Model, test: dict[str, list[dict]]) -> float:
    rows = [row | {"lang": lang} for lang, own in test.items() for row in own]
    report = model.evaluate(rows)
    return round(report.get("transfer", report["average"])[report["main_metric"]], 2)


def familiarity(data: Path, seed: int) -> dict[str, object]:
    """AUROC of rows whose label was trained on against the rest, and what 0.05 turns away."""
    clinc, xsid = SETS["clinc"], SETS["intents"]
    english = _WHOLE(xsid.train, ()).training_rows(data, seed)
    known = [row for row in english if not row["label"].startswith(LEFT_OUT[seed])]
    runs = {
        "clinc": (
            clinc.training_rows(data, seed),
            _WHOLE(clinc.train, clinc.test).test_rows(data),
        ),
        "xsid": (random.Random(seed).sample(known, 1000), xsid.test_rows(data)),
    }
    result = {}
    for name, (rows, test) in runs.items():
        model = trained(rows, seed, **NO_FLAGS)
        for lang, own in test.items():
            found, is_known = (
                model.predict(own, top_k=1),
                [row["label"] in model.labels for row in own],
            )
            result[f"{name}, {lang}"] = {
                **{
                    key: round(roc_auc_score(is_known, [p[key] for p in found]), 4)
                    for key in ("familiarity", "score")
                },
                "known_refused": round(
                    fmean(
                        p["familiarity"] < 0.05 for p, k in zip(found, is_known, strict=True) if k
                    ),
                    3,
                ),
            }
    return result


def suggestions(data: Path, seed: int, name: str) -> dict[str, object]:
    """A model is trained again with more rows of a pool, whose labels were hidden."""
    chosen = SETS[name]
    rows, test = chosen.training_rows(data, seed), chosen.test_rows(data)
    hidden = _WHOLE(
        "", ("banking77/train.en.*" if name == "banking77" else "xsid/dev.*",)
    ).test_rows(data)
    seen = {row["text"] for own in (rows, *test.values()) for row in own}
    pool = [
        row | {"lang": lang}
        for lang, own in hidden.items()
        for row in own
        if row["text"] not in seen
    ]
    pool = [
        row | {"id": at}
        for at, row in enumerate(random.Random(seed).sample(pool, min(len(pool), 3000)))
    ]
    first = trained(rows, seed)
    picked = cosy.suggest(
        first, [{key: row[key] for key in ("id", "text", "lang")} for row in pool], count=100
    )
    more = {
        "100 suggested": [pool[row["id"]] for row in picked],
        "100 random": pool[:100],
        "200 random": pool[:200],
    }
    return {"none": abroad(first, test)} | {
        arm: abroad(trained(rows + own, seed), test) for arm, own in more.items()
    }


def odd_pools(data: Path, seed: int) -> dict[str, object]:
    chosen, draw = SETS["intents"], random.Random(seed)
    rows, test, pool = (
        chosen.training_rows(data, seed),
        chosen.test_rows(data),
        chosen.pool_rows(data),
    )
    labels = {
        row["text"]: row["label"]
        for own in _WHOLE("", chosen.pool).test_rows(data).values()
        for row in own
    }
    english = [
        {"text": row["text"]}
        for row in _WHOLE(chosen.train, (), rows=4000).training_rows(data, seed + 9)
    ]
    pools = {
        "skewed": [
            row for row in pool if labels[row["text"]].startswith("weather") or draw.random() < 0.05
        ],
        "half off topic": draw.sample(pool, 1000)
        + draw.sample(SETS["topics"].pool_rows(data), 1000),
        "mostly English": english + draw.sample(pool, 200),
        "20 lines": draw.sample(pool, 20),
    }
    return {"none": abroad(trained(rows, seed, **NO_FLAGS), test)} | {
        name: abroad(trained(rows, seed, unlabelled=own, **NO_FLAGS), test)
        for name, own in pools.items()
    }


def distilling(data: Path, seed: int, name: str) -> dict[str, object]:
    chosen = SETS[name]
    rows, test, pool = (
        chosen.training_rows(data, seed),
        chosen.test_rows(data),
        chosen.pool_rows(data),
    )
    with tempfile.TemporaryDirectory() as large, tempfile.TemporaryDirectory() as small:
        teacher = trained(rows, seed, large, task=chosen.task, encoder=XLM_R)
        student = cosy.distil(large, train=rows, unlabelled=pool, out=small, seed=seed, quiet=True)
        return {"teacher": abroad(teacher, test), "student": abroad(student, test)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("names", nargs="*", help="such as familiarity-0")
    options = parser.parse_args()
    measures = {"familiarity": familiarity, "odd-pools": odd_pools}
    measures |= {
        f"suggest-{name}": partial(suggestions, name=name) for name in ("banking77", "xsid-100")
    }
    measures |= {
        f"distil-{name}": partial(distilling, name=name) for name in ("intents", "topics", "slots")
    }
    seeded = {
        f"{name}-{seed}": partial(own, options.data, seed)
        for seed in SEEDS
        for name, own in measures.items()
    }
    record_missing(seeded, options.names, RESULTS / "daily-loop")


if __name__ == "__main__":
    main()
