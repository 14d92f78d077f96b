"""`cosy train`, with the flags that follow the job's folder and no others."""

import json
import os
import subprocess
import sys

from job import Job, Predict, enter


def train(job: Job) -> Predict:
    rows, model = job.folder / "train.en.jsonl", job.folder / "model"
    pairs = zip(job.texts, job.labels, strict=True)
    rows.write_text("".join(json.dumps({"text": t, "label": label}) + "\n" for t, label in pairs))
    command = [sys.executable, "-m", "cosy", "train", "--task", "classify", "--train", rows]
    command += ["--encoder", job.encoder, "--seed", str(job.seed), "--out", model, *sys.argv[2:]]
    subprocess.run(command, check=True, env=os.environ | {"COSY_CACHE": "off"})

    def predict(texts: list[str]) -> list[str]:
        import cosy

        loaded = cosy.load(model)
        predictions = loaded.predict(texts, cache=True)
        job.claims["estimate"] = loaded.scores["dev"]["average"]["accuracy"]
        job.claims["scores"] = [found["score"] for found in predictions]
        return [found["label"] for found in predictions]

    return predict


enter(train)
