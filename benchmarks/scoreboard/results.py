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
    right: dict[str, np.ndarray]  # for each language, whether each test row was
    claims: dict[str, float]


def read(path: Path) -> dict[Run, Result]:
    records = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return {
        Run(*(record[key] for key in Run._fields)): Result(
            record["seconds"],
            record["hardware"],
            {lang: _unpacked(marks) for lang, marks in record["right"].items()},
            record["claims"],
        )
        for record in records
    }


def append(path: Path, run: Run, result: Result) -> None:
    right = {lang: _packed(marks) for lang, marks in result.right.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(run._asdict() | result._asdict() | {"right": right}) + "\n")


def _packed(marks: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(marks.astype(bool).tobytes(), 9)).decode()


def _unpacked(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), bool)
