"""`cosy train`, with the flags that follow the job's folder and no others.

`--unlabelled` is given the job's pool. `--longer` is its control: as many steps, and no pool.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from job import Job, Predict, enter
from tag_readings import all_readings

import cosy
from cosy.cli.main import main
from cosy.training import defaults
from cosy.training.workload import STUDENT_WORK


def written(rows: list[dict], path: Path) -> str:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def train(job: Job) -> Predict:
    flags, model = sys.argv[2:], job.folder / "model"
    if "--unlabelled" in flags:
        flags.append(written(job.pool, job.folder / "pool.jsonl"))
    if "--longer" in flags:
        flags, usual = [], defaults.epochs_for
        defaults.epochs_for = lambda *given: round((1 + STUDENT_WORK) * usual(*given))
    command = [
        "train",
        "--task",
        job.task,
        "--train",
        written(job.rows, job.folder / "train.en.jsonl"),
    ]
    command += ["--encoder", job.encoder, "--seed", str(job.seed), "--out", str(model), *flags]
    cache = os.environ.get("COSY_CACHE", "")
    if job.device == "cpu":  # where the time counts, parsing must
        os.environ["COSY_CACHE"] = "off"
    with suppress(SystemExit):
        main(command)
    os.environ["COSY_CACHE"] = cache
    if not model.exists():
        sys.exit("Training failed.")

    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        loaded = cosy.load(model)
        job.claims["estimate"] = loaded.scores["dev"]["average"][loaded.task.main_metric]
        if job.task == "tag" and not {"--unlabelled", "--longer"} & set(sys.argv):
            return all_readings(loaded, rows)
        return {"{}": loaded.predict(rows, top_k=1, cache=True)}

    return predict


enter(train)
