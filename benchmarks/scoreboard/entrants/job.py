"""What every entrant's script is given, and what it hands back."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

Predict = Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Job:
    encoder: str
    seed: int
    precision: str
    texts: list[str]
    labels: list[str]
    test_texts: list[str]
    folder: Path
    claims: dict = field(default_factory=dict)  # what a model says of its own accuracy


def enter(train: Callable[[Job], Predict]) -> None:
    """`train` trains and saves a model. The clock stops when it returns."""
    folder = Path(sys.argv[1])
    job = Job(**json.loads((folder / "job.json").read_bytes()), folder=folder)
    predict = train(job)
    outcome = {"trained_at": time.time(), "labels": list(map(str, predict(job.test_texts)))}
    (folder / "outcome.json").write_text(json.dumps(outcome | job.claims))


def autocast(job: Job):
    import torch

    return torch.autocast("cpu", torch.bfloat16, enabled=job.precision == "bf16")
