"""The scoreboard's rows. To add one, add it to `SETS`."""

import random
from dataclasses import dataclass
from pathlib import Path

from cosy.tasks.registry import make_reader

LOW_RESOURCE = {"am", "ha", "sw", "ta", "ur"}
POOL_ROWS, DEV_ROWS, TEST_ROWS = 300, 100, 300  # of each language

_LABELS = ("cosy", "linear", "SetFit", "Trainer")
_TEXT_COLUMNS = ("text", "text_pair", "premise", "hypothesis", "context", "question")


@dataclass(frozen=True)
class Set:
    title: str
    train: str
    test: tuple[str, ...]  # globs
    dev: tuple[str, ...] = ()  # on which a peer's encoder is chosen
    task: str = "classify"
    rows: int | None = None  # drawn anew for each seed, and the same for every entrant
    entrants: tuple[str, ...] = _LABELS
    pool: tuple[str, ...] = ()  # whose labels are hidden
    test_rows_each: int | None = TEST_ROWS
    left_out: str | None = None  # a label

    def training_rows(self, data: Path, seed: int) -> list[dict]:
        (rows,) = self._read(data, [self.train]).values()
        return random.Random(seed).sample(rows, self.rows) if self.rows else rows

    def test_rows(self, data: Path) -> dict[str, list[dict]]:
        """Return them by language."""
        by_language = self._read(data, self.test).items()
        return {lang: _sample(rows, self.test_rows_each) for lang, rows in by_language}

    def dev_rows(self, data: Path) -> dict[str, list[dict]]:
        """Return those of the target languages, or else English rows that are not trained on."""
        by_language = self._read(data, self.dev)
        english = by_language.pop("en")
        if by_language:
            return {lang: _sample(rows, DEV_ROWS) for lang, rows in by_language.items()}
        trained = set(map(_texts, self.training_rows(data, 0)))
        return {"en": _sample([row for row in english if _texts(row) not in trained], 5 * DEV_ROWS)}

    def pool_rows(self, data: Path) -> list[dict]:
        """Return rows of every language but English, mixed, with no labels and no language.

        A row is left out if it, or the English one in its position, is trained on or scored.
        """
        labelled = self._read(data, [self.train, *self.test]).values()
        used = {_texts(row) for rows in labelled for row in rows}
        pool = self._read(data, self.pool)
        translated = {at for at, row in enumerate(pool.pop("en")) if _texts(row) in used}
        chosen = []
        for lang, rows in pool.items():
            unused = [
                r for at, r in enumerate(rows) if at not in translated and _texts(r) not in used
            ]
            # Each language has a sample of its own, as real messages are no translations.
            chosen += [dict(_texts(row)) for row in _sample(unused, POOL_ROWS, lang)]
        return chosen

    def _read(self, data: Path, patterns) -> dict[str, list[dict]]:
        rows: dict[str, list[dict]] = {}
        for source in make_reader().sources([data / pattern for pattern in patterns]):
            for row in source.rows:
                if not self.left_out or row.fields["label"] != self.left_out:
                    rows.setdefault(row.lang, []).append(dict(row.fields))
        return rows


def _texts(row: dict) -> tuple[tuple[str, str], ...]:
    return tuple((name, row[name]) for name in _TEXT_COLUMNS if name in row)


def _sample(rows: list[dict], most: int | None, seed: int | str = 0) -> list[dict]:
    return random.Random(seed).sample(rows, most) if most and most < len(rows) else rows


def files(folder: str, train: str = "train.en.jsonl.gz") -> tuple[str, tuple[str], tuple[str]]:
    return f"{folder}/{train}", (f"{folder}/test.*",), (f"{folder}/dev.*",)


_WITH_A_POOL = ("cosy", "unlabelled", *_LABELS[1:])
_FINE_TUNED = ("cosy", "Trainer")

SETS = {
    "massive": Set(
        "MASSIVE intents, 8 a label",
        *files("massive", "train8.en.jsonl.gz"),
        entrants=_WITH_A_POOL,
        pool=("massive/pool.*",),
    ),
    "xsid": Set(
        "xSID intents, 100", *files("xsid"), rows=100, entrants=_WITH_A_POOL, pool=("xsid/dev.*",)
    ),
    "sib200-70": Set("SIB-200 topics, 70", *files("sib200", "train.en.jsonl"), rows=70),
    "banking77": Set(
        "Banking77, 8 a label, in English",
        "banking77/train8.en.jsonl.gz",
        ("banking77/test.*",),
        ("banking77/train.en.*",),
        test_rows_each=None,
    ),
    "brighter": Set(
        "BRIGHTER emotions",
        *files("brighter"),
        "multilabel",
        entrants=("cosy", "linear", "Trainer"),
    ),
    "stsb": Set(
        "STSb, 1,500", *files("stsb"), "regress", rows=1500, entrants=("cosy", "linear", "Trainer")
    ),
    "slots": Set(
        "MASSIVE slots, 1,000",
        *files("massive"),
        "tag",
        rows=1000,
        entrants=("cosy", "unlabelled", "Trainer"),
        pool=("massive/pool.*",),
    ),
    "names": Set(
        "UNER and MasakhaNER names",
        "uner/train.en.jsonl.gz",
        ("uner/test.*", "masakhaner/test.*"),
        ("uner/dev.*", "masakhaner/dev.*"),
        "tag",
        entrants=_FINE_TUNED,
    ),
    "xnli": Set(
        "XNLI, 2,000",
        "mnli/train.en.jsonl.gz",
        *files("xnli")[1:],
        "nli",
        rows=2000,
        entrants=_FINE_TUNED,
    ),
}
