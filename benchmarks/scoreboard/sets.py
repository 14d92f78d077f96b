"""The scoreboard's rows. To add one, add it to `SETS`."""

import random
from dataclasses import dataclass
from pathlib import Path

from cosy.config.groups import DEFAULT_ENCODER, SMALL_ENCODER
from cosy.tasks.registry import make_reader

ENCODERS = {"MiniLM": SMALL_ENCODER, "XLM-R base": DEFAULT_ENCODER}
BOTH = tuple(ENCODERS)
XLM_R = BOTH[1:]
MOST_POOL_ROWS = 500  # of each language

LABELS = ("cosy", "plain", "linear", "linear-raw", "SetFit", "Trainer")
TAGS = ("cosy", "plain", "Trainer")
WITH_A_POOL = ("cosy", "unlabelled", "longer")


@dataclass(frozen=True)
class Set:
    title: str
    train: str
    test: tuple[str, ...]  # globs
    task: str = "classify"
    rows: int | None = None  # drawn anew for each seed, and the same for every entrant
    encoders: tuple[str, ...] = ("MiniLM",)
    entrants: tuple[str, ...] = LABELS
    seeds: tuple[int, ...] = (0, 1, 2)
    left_out: str | None = None  # a label
    pool: tuple[str, ...] = ()  # dev files, whose labels are hidden
    test_rows_each: int | None = None  # the same sample of each language

    def runs_once(self, entrant: str) -> bool:
        """These draw nothing, so on the same rows the first seed's result is every seed's.

        Classification is timed, and so runs each time.
        """
        return entrant in {"linear", "cosine"} and not self.rows and self.task != "classify"

    def training_rows(self, data: Path, seed: int) -> list[dict]:
        (rows,) = self._read(data, [self.train]).values()
        return random.Random(seed).sample(rows, self.rows) if self.rows else rows

    def test_rows(self, data: Path) -> dict[str, list[dict]]:
        """By language."""
        return {
            lang: _sample(rows, self.test_rows_each)
            for lang, rows in self._read(data, self.test).items()
        }

    def pool_rows(self, data: Path) -> list[dict]:
        """Of every language but English, mixed, with no labels and no language.

        A row is left out if it, or the English one in its position, is trained on or scored.
        """
        used = {
            _texts(row)
            for rows in self._read(data, [self.train, *self.test]).values()
            for row in rows
        }
        pool = self._read(data, self.pool)
        translated = {at for at, row in enumerate(pool.pop("en")) if _texts(row) in used}
        return [
            dict(_texts(row))
            for rows in pool.values()
            for row in _sample(
                [
                    row
                    for at, row in enumerate(rows)
                    if at not in translated and _texts(row) not in used
                ],
                MOST_POOL_ROWS,
            )
        ]

    def _read(self, data: Path, patterns) -> dict[str, list[dict]]:
        rows: dict[str, list[dict]] = {}
        for source in make_reader().sources([data / own for own in patterns]):
            for row in source.rows:
                if not self.left_out or row.fields["label"] != self.left_out:
                    rows.setdefault(row.lang, []).append(dict(row.fields))
        return rows


def _texts(row: dict) -> tuple[tuple[str, str], ...]:
    names = ("text", "text_pair", "premise", "hypothesis", "context", "question")
    return tuple((name, row[name]) for name in names if name in row)


def _sample(rows: list[dict], most: int | None) -> list[dict]:
    return random.Random(0).sample(rows, most) if most and most < len(rows) else rows


def _files(folder: str, train: str = "train.en.jsonl.gz") -> tuple[str, tuple[str]]:
    return f"{folder}/{train}", (f"{folder}/test.*",)


_XSID, _SIB200 = _files("xsid"), _files("sib200", "train.en.jsonl")
_NAMES = "uner/train.en.jsonl.gz", ("uner/test.*", "masakhaner/test.*")
_POOLED = {"entrants": WITH_A_POOL}
_TAGGED = {"task": "tag", "encoders": XLM_R, "entrants": (*TAGS, *WITH_A_POOL[1:])}

SETS = {
    "banking77": Set(
        "Banking77, 8 a label", *_files("banking77", "train8.en.jsonl.gz"), encoders=BOTH
    ),
    "clinc": Set("CLINC, 20 a label", *_files("clinc"), left_out="oos"),
    "xsid-100": Set("xSID intents, 100", *_XSID, rows=100, encoders=BOTH),
    "xsid-1000": Set("xSID intents, 1,000", *_XSID, rows=1000),
    "sib200-70": Set("SIB-200, 70", *_SIB200, rows=70, encoders=BOTH),
    "sib200-701": Set("SIB-200, 701", *_SIB200),
    "intents": Set(
        "xSID intents, 1,000", *_XSID, rows=1000, encoders=BOTH, pool=("xsid/dev.*",), **_POOLED
    ),
    "topics": Set(
        "SIB-200, 300", *_SIB200, rows=300, encoders=BOTH, pool=("sib200/dev.*",), **_POOLED
    ),
    "slots": Set("xSID slots, 3,000", *_XSID, rows=3000, pool=("xsid/dev.*",), **_TAGGED),
    "names": Set(
        "UNER and MasakhaNER", *_NAMES, pool=("uner/dev.*", "masakhaner/dev.*"), **_TAGGED
    ),
    "slots-all": Set(
        "xSID slots, all", *_XSID, "tag", encoders=XLM_R, entrants=("cosy",), seeds=(0,)
    ),
    "brighter": Set(
        "BRIGHTER",
        *_files("brighter"),
        "multilabel",
        entrants=(*WITH_A_POOL, "linear", "Trainer"),
        pool=("brighter/dev.*",),
    ),
    "stsb": Set(
        "STSb", *_files("stsb"), "regress", entrants=("cosy", "linear", "cosine", "Trainer")
    ),
    "xnli": Set(
        "XNLI, 4,000",
        "mnli/train.en.jsonl.gz",
        ("xnli/test.*",),
        "nli",
        rows=4000,
        pool=("xnli/dev.*",),
        test_rows_each=500,
        **_POOLED,
    ),
    "xquad": Set(
        "XQuAD, 3,000",
        "squad/train.en.json.gz",
        ("xquad/xquad.*",),
        "qa",
        rows=3000,
        pool=("mlqa/dev-*",),
        test_rows_each=250,
        **_POOLED,
    ),
}
