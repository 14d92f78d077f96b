"""`cosy train`, told only the languages, as `--test` would tell it. `--unlabelled` adds a pool."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from job import Job, Predict, enter

import cosy
from cosy.cli.main import main
from cosy.config.encoders import short_name


def written(rows: list[dict], path: Path) -> str:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def train(job: Job) -> Predict:
    model, rows = job.folder / "model", written(job.rows, job.folder / "train.en.jsonl")
    command = ["train", "--task", job.task, "--train", rows, "--seed", str(job.seed)]
    command += ["--languages", ",".join(job.languages), "--out", str(model)]
    if "--unlabelled" in sys.argv:
        command += ["--unlabelled", written(job.pool, job.folder / "pool.jsonl")]
    os.environ["COSY_CACHE"] = "off"  # parsing counts too
    with suppress(SystemExit):
        main(command)
    if not (model / "cosy.json").exists():
        sys.exit("Training failed.")

    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        loaded = cosy.load(model)
        job.claims["estimate"] = loaded.scores["dev"]["average"][loaded.task.metrics.main]
        job.claims["encoder"] = short_name(loaded.task.settings.model.encoder)
        return {"default": loaded.predict(rows, top_k=1)}

    return predict


enter(train)
