"""`cosy` with no flags beside its peers, on the same encoder, rows and seeds.

A finished run is a line of the result file, and is not run again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measuring import RESULTS, processor
from scoreboard import results
from scoreboard.results import Result, Run
from scoreboard.sets import ENCODERS, SETS
from scoreboard.tables import report

from cosy.hub import encoder_folder
from cosy.nn.hardware import Hardware
from cosy.tasks.classify.calibration import calibration

HERE = Path(__file__).parent
SEEDS = (0, 1, 2)
# To add an entrant, write its script in entrants/ and name it here, with any arguments.
OURS = {"cosy": ["ours.py"], "plain": ["ours.py", "--method", "plain"]}
PEERS = {
    "linear": ["linear.py"],
    "linear-raw": ["linear.py", "--raw"],
    "SetFit": ["set_fit.py"],
    "Trainer": ["trainer.py"],
}
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


def all_runs() -> list[Run]:
    """A seed's entrants follow each other, so that their times are from one machine."""
    return [
        Run(encoder, name, seed, entrant)
        for encoder in ENCODERS
        for seed in SEEDS
        for name, data in SETS.items()
        for entrant in OURS | PEERS
        if encoder in data.encoders
    ]


def is_chosen(run: Run, wishes: list[str]) -> bool:
    """Each wish is a list of alternatives, such as `cosy,plain`."""
    names = {run.encoder, run.set, f"seed-{run.seed}", run.entrant}
    return all(names & set(wish.split(",")) for wish in wishes)


def measure(run: Run, data: Path, peer_python: str) -> Result:
    train, test = SETS[run.set].training_rows(data, run.seed), SETS[run.set].test_rows(data)
    for name in ENCODERS.values():  # the parser needs XLM-R base, and no download is timed
        encoder_folder(name)
    job = {
        "encoder": str(encoder_folder(ENCODERS[run.encoder])),
        "seed": run.seed,
        "precision": Hardware.choose("cpu").precision,
        "texts": [row["text"] for row in train],
        "labels": [row["label"] for row in train],
        "test_texts": [row["text"] for rows in test.values() for row in rows],
    }
    python = sys.executable if run.entrant in OURS else peer_python
    script, *flags = (OURS | PEERS)[run.entrant]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(job))
        started = time.time()
        process = subprocess.run(
            [python, HERE / "entrants" / script, folder, *flags],
            env=os.environ | ONE_CORE | {"CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            text=True,
        )
        if process.returncode:
            sys.exit(f"{run} failed:\n{process.stderr[-4000:]}")
        outcome = json.loads(Path(folder, "outcome.json").read_bytes())
    found = iter(outcome["labels"])
    right = {
        lang: np.array([row["label"] == next(found) for row in rows]) for lang, rows in test.items()
    }
    claims = {}
    if scores := outcome.get("scores"):
        claims = {
            "estimate": outcome["estimate"],
            "mean score": 100 * np.mean(scores),
            "calibration error": calibration(scores, np.concatenate([*right.values()]))["error"],
        }
    return Result(
        seconds=round(outcome["trained_at"] - started, 1),
        hardware=f"{processor()}, {job['precision']}",
        right=right,
        claims={name: round(value, 2) for name, value in claims.items()},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--results", type=Path, default=RESULTS / "scoreboard.jsonl")
    parser.add_argument("--only", nargs="+", default=[], help="such as: MiniLM cosy,plain seed-0")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one core")
    parser.add_argument("--report", action="store_true", help="run nothing, and print the tables")
    options = parser.parse_args()
    chosen = [run for run in all_runs() if is_chosen(run, options.only)]
    if not chosen:
        sys.exit("--only matches no run. It takes encoders, sets, entrants and seed-N.")

    def finish(run: Run) -> None:
        if run not in results.read(options.results):
            result = measure(run, options.data, options.peer_python)
            results.append(options.results, run, result)
            print(*run, f"{result.seconds} s", sep=", ", file=sys.stderr)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(finish, [] if options.report else chosen))

    print(report(results.read(options.results), list(OURS), list(PEERS), SEEDS))


if __name__ == "__main__":
    main()
