"""The scoreboard's result file: a line for each finished run."""

import base64
import json
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

SEEDS = (0, 1, 2)
AUTO = "auto"  # the encoder of our own runs


class Run(NamedTuple):
    set: str
    seed: int
    entrant: str
    encoder: str


class Result(NamedTuple):
    seconds: float
    hardware: str
    dev_score: float  # of a peer
    counts: dict[str, np.ndarray]  # for each language, `[test rows, the task's counts]`
    claims: dict[str, object]


def read(path: Path) -> dict[Run, Result]:
    results = {}
    for record in map(json.loads, path.read_text().splitlines() if path.exists() else []):
        record["counts"] = {lang: _unpacked(*packed) for lang, packed in record["counts"].items()}
        run, result = (kind(*(record[key] for key in kind._fields)) for kind in (Run, Result))
        results[run] = result
    return results


def append(path: Path, run: Run, result: Result) -> None:
    counts = {lang: _packed(own) for lang, own in result.counts.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(run._asdict() | result._asdict() | {"counts": counts}) + "\n")


def _packed(counts: np.ndarray) -> tuple[str, int, str]:
    is_small = (counts == counts.astype(np.uint8)).all()
    by_count = counts.T.astype(np.uint8 if is_small else np.float16)
    packed = base64.b64encode(zlib.compress(by_count.tobytes(), 9)).decode()
    return by_count.dtype.name, len(by_count), packed


def _unpacked(kind: str, width: int, text: str) -> np.ndarray:
    by_count = np.frombuffer(zlib.decompress(base64.b64decode(text)), kind)
    return by_count.reshape(width, -1).T.astype(float)
