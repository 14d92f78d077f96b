"""Time each feature through the command, Python and the server: `interfaces.py DATA`.

Each task gets a model on a tiny random encoder with LaBSE's tokenizer, so nearly all that is timed
is cosy's own work. `--model FOLDER` times a model that you have, such as an export or a student.
Times are CPU seconds on one thread. A command's include its start, and the others' do not.
What the results file already has is skipped.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPConnection
from itertools import product
from pathlib import Path
from typing import NamedTuple

import psutil
from measuring import COSY, RESULTS, cost_of, machine

import cosy
from cosy.config.encoders import LABSE
from cosy.tasks.registry import make_reader
from serving import serving

INTERFACES = ("command", "python", "server")
SMALL = 20
TRAINING_ROWS = 500  # training features draw from these too, so that the model knows their labels
ROWS_PER_LARGE_REQUEST = 100
TARGETS = {"label": "classify", "spans": "tag"}
SETS = {  # English training rows, rows to profile on, and rows to report on
    "classify": ("massive/train.en.*", "massive/dev.*", "massive/test.*"),
    "multilabel": ("brighter/train.en.*", "brighter/dev.*", "brighter/test.*"),
    "regress": ("stsb/train.en.*", "stsb/dev.*", "stsb/test.*"),
    "tag": ("uner/train.en.*", "uner/dev.*", "uner/test.*"),
    "nli": ("xnli/dev.en.*", "xnli/dev.*", "xnli/test.*"),
    "qa": ("mlqa/*-en.*", "mlqa/dev*", "xquad/xquad.*"),
    "targets": ("xsid/train.en.*", "xsid/dev.*", "xsid/test.*"),
}


@dataclass
class Subject:
    """A subject is a model, with data of its task. With no `given` folder, it is a tiny model."""

    task: str
    data: Path
    work: Path
    is_dev: bool
    given: Path | None = None

    @property
    def name(self) -> str:
        return self.given.name if self.given else self.task

    @property
    def task_keywords(self) -> dict:
        return {"target": TARGETS} if self.task == "targets" else {"task": self.task}

    @property
    def task_flags(self) -> list[str]:
        targets = [f"--target={column}={task}" for column, task in TARGETS.items()]
        return targets if self.task == "targets" else [f"--task={self.task}"]

    @cached_property
    def training(self) -> dict:
        return {"encoder": tiny_encoder(self.work / "encoder"), "method": "plain", "epochs": 1}

    @property
    def training_flags(self) -> list[str]:
        return [f"--set={name}={value}" for name, value in self.training.items()]

    @cached_property
    def training_rows(self) -> list[dict]:
        return read_rows(self.data / SETS[self.task][0])[:TRAINING_ROWS]

    @cached_property
    def other_rows(self) -> list[dict]:
        return read_rows(self.data / SETS[self.task][1 if self.is_dev else 2])

    @cached_property
    def folder(self) -> Path:
        if self.given:
            return self.given
        if not (folder := self.work / self.task).exists():
            settings = self.training | self.task_keywords | {"epochs": 2, "learning_rate": 3e-3}
            cosy.train(train=self.training_rows, out=folder, quiet=True, **settings)
        return folder

    @cached_property
    def model(self) -> cosy.Model:
        model = cosy.load(self.folder, threads=1)
        model.predict(self.training_rows[:SMALL])  # what loads on first use belongs to the start
        return model


class Feature(NamedTuple):
    """Each function takes a subject, the rows or their file, and a path that is free to write."""

    command: Callable[[Subject, Path, Path], list] | None
    python: Callable[[Subject, list[dict], Path], object] | None
    trains: bool = False


FEATURES = {
    "predict": Feature(
        lambda s, file, out: ["predict", s.folder, file, "--out", f"{out}.csv"],
        lambda s, rows, out: s.model.predict(rows),
    ),
    "predict_proba": Feature(None, lambda s, rows, out: s.model.predict_proba(rows)),
    "encode": Feature(None, lambda s, rows, out: s.model.encode(rows)),
    "evaluate": Feature(
        lambda s, file, out: ["evaluate", s.folder, file],
        lambda s, rows, out: s.model.evaluate(rows),
    ),
    "review": Feature(
        lambda s, file, out: (
            ["evaluate", s.folder, file, f"--report={out}.html", f"--errors={out}.xlsx"]
        ),
        lambda s, rows, out: s.model.evaluate(rows, report=f"{out}.html", errors=f"{out}.xlsx"),
    ),
    "check": Feature(lambda s, file, out: ["check", file, *s.task_flags], None),
    "suggest": Feature(
        lambda s, file, out: ["suggest", s.folder, file, f"--count={SMALL}", f"--out={out}.csv"],
        lambda s, rows, out: cosy.suggest(s.model, rows, count=SMALL),
    ),
    "explain": Feature(  # which reads a page's worth of the rows, however many there are
        lambda s, file, out: ["explain", s.folder, file, f"--out={out}.html"],
        lambda s, rows, out: cosy.explain(s.model, rows),
    ),
    "train": Feature(
        lambda s, file, out: (
            ["train", "--train", file, "--out", out, *s.task_flags, *s.training_flags]
        ),
        lambda s, rows, out: cosy.train(train=rows, quiet=True, **s.task_keywords, **s.training),
        trains=True,
    ),
    "adapt": Feature(
        lambda s, file, out: ["adapt", s.folder, "--train", file, "--out", out, "--epochs=1"],
        lambda s, rows, out: cosy.adapt(s.folder, train=rows, epochs=1, quiet=True),
        trains=True,
    ),
    "distil": Feature(
        lambda s, file, out: ["distil", s.folder, "--train", file, "--out", out, *s.training_flags],
        lambda s, rows, out: cosy.distil(s.model, train=rows, quiet=True, **s.training),
        trains=True,
    ),
    "export": Feature(
        lambda s, file, out: ["export", s.folder, "--int8", "--check", file, "--out", out],
        lambda s, rows, out: cosy.export(s.folder, int8=True, check=rows, out=out, quiet=True),
    ),
}


def tiny_encoder(folder: Path) -> Path:
    if not folder.exists():
        import torch
        from transformers import BertConfig, BertModel

        from cosy.hub import encoder_folder

        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 1}
        config = BertConfig.from_pretrained(encoder_folder(LABSE), num_hidden_layers=1, **sizes)
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
        shutil.copyfile(encoder_folder(LABSE) / "tokenizer.json", folder / "tokenizer.json")
    return folder


def read_rows(pattern: Path) -> list[dict]:
    sources = make_reader().sources([pattern])
    return [{**row.fields, "lang": row.lang} for source in sources for row in source.rows]


def command_seconds(subject: Subject, feature: Feature, rows: list[dict], out: Path) -> float:
    file = out.with_name("rows.jsonl")
    file.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return cost_of(*feature.command(subject, file, out))["cpu_seconds"]


def python_seconds(subject: Subject, feature: Feature, rows: list[dict], out: Path) -> float:
    assert subject.model  # loaded before the clock starts
    started = time.process_time()
    feature.python(subject, rows, out)
    return time.process_time() - started


def server_seconds(subject: Subject, feature: Feature, rows: list[dict], out: Path) -> float:
    """Send few rows one by one, and many in batches. Only the server's own time counts."""
    with serving([*COSY, "serve", subject.folder], ready=subject.training_rows[:3]) as (port, pid):
        connection, server = HTTPConnection("127.0.0.1", port), psutil.Process(pid)
        started, size = server.cpu_times(), 1 if len(rows) <= SMALL else ROWS_PER_LARGE_REQUEST
        for first in range(0, len(rows), size):
            body = json.dumps({"inputs": rows[first : first + size]}, ensure_ascii=False).encode()
            connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
            assert json.load(connection.getresponse())["predictions"]
        return sum(server.cpu_times()[:2]) - sum(started[:2])


TIMERS = {"command": command_seconds, "python": python_seconds, "server": server_seconds}


def measure(subject: Subject, name: str, interface: str, count: int) -> float | None:
    """Return the seconds, or None if the model refuses the feature."""
    feature, scratch = FEATURES[name], subject.work / "scratch"
    rows = subject.training_rows if feature.trains else subject.other_rows
    # Each feature draws its own rows, so that it does not find all their words in a cache.
    rows = random.Random(f"{name} {count}").sample(rows, min(count, len(rows)))
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        return round(TIMERS[interface](subject, feature, rows, scratch / "out"), 3)
    except cosy.CosyError as error:
        print(error)
    except subprocess.CalledProcessError as error:
        if error.returncode != 2:  # which is the status of a CosyError
            raise
    return None


def cases(options: argparse.Namespace) -> Iterator[tuple[str, str, int]]:
    for name, interface, count in product(options.features, options.interfaces, options.rows):
        feature = FEATURES[name]
        is_offered = name == "predict" if interface == "server" else getattr(feature, interface)
        if is_offered and not (options.model and (feature.trains or name == "export")):
            yield name, interface, min(count, TRAINING_ROWS) if feature.trains else count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("--model", type=Path, nargs="+", help="folders, named in the results")
    parser.add_argument("--tasks", nargs="+", choices=SETS, help="for --model, by default classify")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--rows", nargs="+", type=int, default=[SMALL, 1000])
    parser.add_argument("--dev", action="store_true", help="use the rows that are for profiling")
    parser.add_argument("--work", type=Path, default=Path("runs/interfaces"))
    parser.add_argument("--results", type=Path, default=RESULTS / "interfaces.jsonl")
    options = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "COSY_CACHE": "off"}
    lines = options.results.read_text().splitlines() if options.results.exists() else []
    done = [record["case"] for record in map(json.loads, lines)]
    tasks = options.tasks or (["classify"] if options.model else SETS)
    for task, given in product(tasks, options.model or [None]):
        subject = Subject(task, options.data, options.work, options.dev, given)
        for case in cases(options):
            if (key := [subject.name, *case]) not in done:
                record = {"case": key, "cpu_seconds": measure(subject, *case)}
                with options.results.open("a") as file:
                    print(json.dumps(record | {"hardware": machine()["hardware"]}), file=file)
                print(*key, record["cpu_seconds"], sep="\t", flush=True)


if __name__ == "__main__":
    main()
