"""What every entrant's script is given, and what it hands back."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

# From rows to predictions in the form that `cosy` gives, under "{}". Further ways to read the same
# model have names such as "{}, subwords", in which the entrant's own is filled in.
Predict = Callable[[list[dict]], dict[str, list[dict]]]


@dataclass(frozen=True)
class Job:
    task: str
    encoder: str
    seed: int
    device: str
    precision: str
    rows: list[dict]
    pool: list[dict]
    test_rows: list[dict]
    folder: Path
    claims: dict = field(default_factory=dict)  # what a model says of its own accuracy

    def column(self, name: str) -> list:
        return [row[name] for row in self.rows]

    def autocast(self):
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")


def enter(train: Callable[[Job], Predict]) -> None:
    """`train` trains and saves a model. The clock stops when it returns."""
    folder = Path(sys.argv[1])
    job = Job(**json.loads((folder / "job.json").read_bytes()), folder=folder)
    predict = train(job)
    outcome = {"trained_at": time.time(), "predictions": predict(job.test_rows)}
    outcome["device"] = torch.cuda.get_device_name() if job.device == "cuda" else None
    (folder / "outcome.json").write_text(json.dumps(outcome | job.claims, default=float))
