"""What every entrant's script is given, and what it hands back."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

_STARTED = time.monotonic()

# From rows to predictions in the form that `cosy` gives, for each way to read the model.
Predict = Callable[[list[dict]], dict[str, list[dict]]]


@dataclass(frozen=True)
class Job:
    task: str
    encoder: str | None
    seed: int
    device: str
    precision: str
    most_seconds: float | None
    cache: str
    languages: list[str]
    rows: list[dict]
    pool: list[dict]
    scored: list[dict]
    folder: Path
    claims: dict = field(default_factory=dict)  # what a run says of itself

    def seconds(self) -> float:
        """On one core this is the process's CPU time, which a busy machine changes least."""
        return time.process_time() if self.device == "cpu" else time.monotonic() - _STARTED

    def column(self, name: str) -> list:
        return [row[name] for row in self.rows]

    def autocast(self):
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")


def enter(train: Callable[[Job], Predict]) -> None:
    """`train` trains and saves a model. The clock stops when it returns."""
    folder = Path(sys.argv[1])
    job = Job(**json.loads((folder / "job.json").read_bytes()), folder=folder)
    predict = train(job)
    outcome = {"seconds": job.seconds(), "predictions": predict(job.scored), "claims": job.claims}
    outcome["device"] = torch.cuda.get_device_name() if job.device == "cuda" else None
    (folder / "outcome.json").write_text(json.dumps(outcome, default=float))
