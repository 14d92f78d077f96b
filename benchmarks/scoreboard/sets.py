"""The scoreboard's rows. To add one, add it to `SETS`."""

import gzip
import json
import random
from dataclasses import dataclass
from pathlib import Path

ENCODERS = {
    "MiniLM": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "XLM-R base": "FacebookAI/xlm-roberta-base",
}
BOTH = tuple(ENCODERS)


@dataclass(frozen=True)
class Set:
    title: str
    train: str
    test: str  # a glob, with a language code before `.jsonl`
    rows: int | None = None  # drawn anew for each seed, and the same for every entrant
    encoders: tuple[str, ...] = ("MiniLM",)
    left_out: str | None = None  # a label

    def training_rows(self, data: Path, seed: int) -> list[dict]:
        rows = self._read(data / self.train)
        return random.Random(seed).sample(rows, self.rows) if self.rows else rows

    def test_rows(self, data: Path) -> dict[str, list[dict]]:
        """By language. English counts only where there is no other."""
        paths = {path.name.split(".")[1]: path for path in sorted(data.glob(self.test))}
        abroad = {lang: path for lang, path in paths.items() if lang != "en"}
        return {lang: self._read(path) for lang, path in (abroad or paths).items()}

    def _read(self, path: Path) -> list[dict]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
            rows = [row for row in map(json.loads, file) if row["label"] != self.left_out]
        return [{"text": row["text"], "label": row["label"]} for row in rows]


_BANKING = "banking77/train8.en.jsonl.gz", "banking77/test.*.jsonl.gz"
_CLINC = "clinc/train.en.jsonl.gz", "clinc/test.*.jsonl.gz"
_XSID = "xsid/train.en.jsonl.gz", "xsid/test.*.jsonl.gz"
_SIB200 = "sib200/train.en.jsonl", "sib200/test.*.jsonl"

SETS = {
    "banking77": Set("Banking77, 8 a label", *_BANKING, encoders=BOTH),
    "clinc": Set("CLINC, 20 a label", *_CLINC, left_out="oos"),
    "xsid-100": Set("xSID intents, 100", *_XSID, rows=100, encoders=BOTH),
    "xsid-1000": Set("xSID intents, 1,000", *_XSID, rows=1000),
    "sib200-70": Set("SIB-200, 70", *_SIB200, rows=70, encoders=BOTH),
    "sib200-701": Set("SIB-200, 701", *_SIB200),
}
