"""Runs one entrant in a process of its own, and scores its predictions."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measuring import processor
from scoreboard.results import AUTO, Result, Run
from scoreboard.sets import SETS

from cosy.config.encoders import KNOWN_ENCODERS, short_name
from cosy.hub import encoder_folder
from cosy.nn.hardware import Hardware
from cosy.tasks.classify.calibration import calibration
from cosy.tasks.reading import read_source, read_training
from cosy.tasks.registry import make_reader, make_task, resolve

ENTRANTS = Path(__file__).parent / "entrants"
# To add an entrant, write its script in entrants/, and name it here and in its sets.
OURS = {"cosy": ["ours.py"], "unlabelled": ["ours.py", "--unlabelled"]}
PEERS = {"linear": ["linear.py"], "SetFit": ["set_fit.py"], "Trainer": ["trainer.py"]}
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


@dataclass(frozen=True)
class Bench:
    data: Path
    cache: Path  # of frozen embeddings
    peer_python: str
    device: str

    def measure(self, run: Run, encoder: str | None, most_seconds: float | None) -> Result:
        """A peer may read its model in several ways, and is given the best of them on dev."""
        chosen = SETS[run.set]
        splits = {"dev": chosen.dev_rows(self.data) if encoder else {}}
        splits["test"] = chosen.test_rows(self.data)
        job = self.job(
            chosen.task,
            encoder,
            run.seed,
            most_seconds,
            languages=list(splits["test"]),
            rows=chosen.training_rows(self.data, run.seed),
            pool=chosen.pool_rows(self.data) if chosen.pool else [],
            scored=[row for own in splits.values() for rows in own.values() for row in rows],
        )
        outcome = self.launch(run.entrant, job)
        task = make_task(resolve({"task": chosen.task}))
        task, _ = read_training(
            task, make_reader().for_columns(task.schema.columns).sources(job["rows"])
        )
        ways = {way: _counts(task, splits, found) for way, found in outcome["predictions"].items()}
        dev_scores = {way: _mean_score(task, counts["dev"]) for way, counts in ways.items()}
        way = max(dev_scores, key=dev_scores.__getitem__)
        claims, test = outcome["claims"] | {"way": way}, ways[way]["test"]
        if chosen.task == "classify" and run.entrant in OURS:
            claims |= _score_claims(outcome["predictions"][way], test)
        device = processor() if self.device == "cpu" else outcome["device"]
        hardware = f"{device}, {job['precision']}"
        return Result(round(outcome["seconds"], 1), hardware, dev_scores[way], test, claims)

    def job(
        self, task: str, encoder: str | None, seed: int, most_seconds: float | None, **data: list
    ) -> dict:
        """Return the fields of an entrant's `Job`."""
        folders = {name: str(encoder_folder(name)) for name in KNOWN_ENCODERS}  # before the clock
        return {
            "task": task,
            "encoder": folders.get(encoder),
            "seed": seed,
            "device": self.device,
            "precision": Hardware.choose("cpu").precision if self.device == "cpu" else "bf16",
            "most_seconds": most_seconds,
            "cache": str(self.cache / short_name(encoder or AUTO)),
            "pool": [],
            **data,
        }

    def launch(self, entrant: str, job: dict) -> dict:
        script, *flags = (OURS | PEERS)[entrant]
        python = sys.executable if entrant in OURS else self.peer_python
        variables = ONE_CORE | ({"CUDA_VISIBLE_DEVICES": ""} if self.device == "cpu" else {})
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "job.json").write_text(json.dumps(job))
            command = [python, ENTRANTS / script, folder, *flags]
            process = subprocess.run(
                command, env=os.environ | variables, capture_output=True, text=True
            )
            if process.returncode:
                sys.exit(f"{command} failed:\n{process.stderr[-4000:]}")
            return json.loads(Path(folder, "outcome.json").read_bytes())


def _counts(task, splits: dict, predictions: list[dict]) -> dict[str, dict[str, np.ndarray]]:
    rest, counts = iter(predictions), {split: {} for split in splits}
    for split, by_language in splits.items():
        for lang, rows in by_language.items():
            (source,) = make_reader(lang).for_columns(task.schema.columns).sources(rows)
            examples = read_source(task, source, training=False)
            assert len(examples) == len(rows), "a row was skipped, so the rest would shift"
            counts[split][lang] = task.metrics.counts(
                [(example, next(rest)) for example in examples]
            )
    return counts


def _mean_score(task, counts: dict[str, np.ndarray]) -> float:
    scores = [task.metrics.score_of_counts(own.mean(axis=0)) for own in counts.values()]
    return round(float(np.mean(scores or [0])), 2)


def _score_claims(predictions: list[dict], counts: dict[str, np.ndarray]) -> dict[str, float]:
    """Return how well its scores hold, as means over the target languages."""
    rest, claims = iter(predictions), []
    for lang, own in counts.items():
        found = [next(rest) for _ in own]
        if lang != "en" or len(counts) == 1:
            scores = [row["score"] for row in found]
            unfamiliar = np.mean([row["familiarity"] < 0.05 for row in found])
            error = calibration(scores, own[:, 0] > 0)["error"]
            claims.append([100 * np.mean(scores), error, 100 * unfamiliar])
    names = "mean score", "calibration error", "unfamiliar"
    return dict(zip(names, np.mean(claims, axis=0).round(2).tolist(), strict=True))
