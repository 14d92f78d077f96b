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
from cosy.tasks.registry import make_reader, make_task, resolve

HERE = Path(__file__).parent
# To add an entrant, write its script in entrants/, and name it here and in its sets.
OURS = {
    "cosy": ["ours.py"],
    "plain": ["ours.py", "--method", "plain"],
    "unlabelled": ["ours.py", "--unlabelled"],
    "longer": ["ours.py", "--longer"],
}
PEERS = {
    "linear": ["linear.py"],
    "linear-raw": ["linear.py", "--raw"],
    "cosine": ["linear.py", "--cosine"],
    "SetFit": ["set_fit.py"],
    "Trainer": ["trainer.py"],
}
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


def all_runs() -> list[Run]:
    """A seed's entrants follow each other, so that their times are from one machine."""
    return [
        Run(encoder, name, seed, entrant)
        for encoder in ENCODERS
        for seed in sorted({seed for data in SETS.values() for seed in data.seeds})
        for name, data in SETS.items()
        for entrant in data.entrants
        if encoder in data.encoders and seed in data.seeds
        if seed == data.seeds[0] or not data.runs_once(entrant)
    ]


def is_chosen(run: Run, wishes: list[str]) -> bool:
    """Each wish is a list of alternatives, such as `cosy,plain`."""
    names = {run.encoder, run.set, f"seed-{run.seed}", run.entrant}
    return all(names & set(wish.split(",")) for wish in wishes)


def launch(command: list, device: str) -> None:
    variables = ONE_CORE | ({"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {})
    process = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{command} failed:\n{process.stderr[-4000:]}")


def measure(run: Run, data: Path, peer_python: str, device: str) -> dict[Run, Result]:
    """An entrant may read one trained model in several ways, each of which is a result."""
    chosen = SETS[run.set]
    test = chosen.test_rows(data)
    for name in ENCODERS.values():  # the parser needs XLM-R base, and no download is timed
        encoder_folder(name)
    job = {
        "task": chosen.task,
        "encoder": ENCODERS[run.encoder]
        if run.entrant in OURS
        else str(encoder_folder(ENCODERS[run.encoder])),
        "seed": run.seed,
        "device": device,
        "precision": Hardware.choose("cpu").precision if device == "cpu" else "bf16",
        "rows": chosen.training_rows(data, run.seed),
        "pool": chosen.pool_rows(data) if chosen.pool else [],
        "test_rows": [row for rows in test.values() for row in rows],
    }
    python = sys.executable if run.entrant in OURS else peer_python
    script, *flags = (OURS | PEERS)[run.entrant]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(job))
        started = time.time()
        launch([python, HERE / "entrants" / script, folder, *flags], device)
        outcome = json.loads(Path(folder, "outcome.json").read_bytes())
    task = make_task(resolve({"task": chosen.task}))
    task.read_training(make_reader().for_columns(task.columns).sources(job["rows"]))
    examples = {
        lang: task.read_source(
            *make_reader(lang).for_columns(task.columns).sources(rows), training=False
        )
        for lang, rows in test.items()
    }
    hardware = f"{processor() if device == 'cpu' else outcome['device']}, {job['precision']}"
    found = {}
    for way, predictions in outcome["predictions"].items():
        rest = iter(predictions)
        counts = {
            lang: task.counts_by_row(own, [next(rest) for _ in own])
            for lang, own in examples.items()
        }
        claims = {}
        if chosen.task == "classify" and "estimate" in outcome:
            scores = [own["score"] for own in predictions]
            claims = {
                "estimate": outcome["estimate"],
                "mean score": 100 * np.mean(scores),
                "calibration error": calibration(
                    scores, np.concatenate([*counts.values()])[:, 0] > 0
                )["error"],
            }
        found[run._replace(entrant=way.format(run.entrant))] = Result(
            seconds=round(outcome["trained_at"] - started, 1),
            hardware=hardware,
            counts=counts,
            claims={name: round(value, 2) for name, value in claims.items()},
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--results", type=Path, default=RESULTS / "scoreboard.jsonl")
    parser.add_argument("--only", nargs="+", default=[], help="such as: MiniLM cosy,plain seed-0")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one core")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--again", action="store_true", help="finished runs too, to time them here")
    parser.add_argument("--report", action="store_true", help="run nothing, and print the tables")
    options = parser.parse_args()
    chosen = [run for run in all_runs() if is_chosen(run, options.only)]
    if not chosen:
        sys.exit("--only matches no run. It takes encoders, sets, entrants and seed-N.")

    def finish(run: Run) -> None:
        if options.again or run not in results.read(options.results):
            for way, result in measure(
                run, options.data, options.peer_python, options.device
            ).items():
                results.append(options.results, way, result)
            print(*run, f"{result.seconds} s", sep=", ", file=sys.stderr)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(finish, [] if options.report else chosen))

    print(report(results.read(options.results), results.read_seconds(options.results)))


if __name__ == "__main__":
    main()
