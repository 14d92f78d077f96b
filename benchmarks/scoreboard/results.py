"""The scoreboard's result file: a line for each finished run."""

import base64
import json
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Run(NamedTuple):
    encoder: str
    set: str
    seed: int
    entrant: str


class Result(NamedTuple):
    seconds: float
    hardware: str
    counts: dict[str, np.ndarray]  # for each language, `[test rows, the task's counts]`
    claims: dict[str, float]


def read(path: Path) -> dict[Run, Result]:
    """Of a run that was done again, the last result."""
    return {
        run: Result(
            record["seconds"],
            record["hardware"],
            {lang: _unpacked(*packed) for lang, packed in record["counts"].items()},
            record["claims"],
        )
        for run, record in _records(path)
    }


def read_seconds(path: Path) -> dict[str, dict[Run, float]]:
    """By hardware, as only times on the same hardware compare."""
    seconds: dict[str, dict[Run, float]] = {}
    for run, record in _records(path):
        seconds.setdefault(record["hardware"], {})[run] = record["seconds"]
    return seconds


def append(path: Path, run: Run, result: Result) -> None:
    counts = {lang: _packed(own) for lang, own in result.counts.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(run._asdict() | result._asdict() | {"counts": counts}) + "\n")


def _records(path: Path) -> list[tuple[Run, dict]]:
    records = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return [(Run(*(record[key] for key in Run._fields)), record) for record in records]


def _packed(counts: np.ndarray) -> tuple[str, int, str]:
    is_small = (counts == counts.astype(np.uint8)).all()
    by_count = counts.T.astype(np.uint8 if is_small else np.float16)
    packed = base64.b64encode(zlib.compress(by_count.tobytes(), 9)).decode()
    return by_count.dtype.name, len(by_count), packed


def _unpacked(kind: str, width: int, text: str) -> np.ndarray:
    by_count = np.frombuffer(zlib.decompress(base64.b64decode(text)), kind)
    return by_count.reshape(width, -1).T.astype(float)
