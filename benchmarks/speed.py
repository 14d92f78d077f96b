"""Speed against the usual tools: `python benchmarks/speed.py DATA [NAME...]`, or `make bench`.

The arms of a comparison take turns. Run it on an idle machine. A comparison that has a file in
the results folder is not run again.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median

from measuring import COSY, RESULTS, record_missing, run_measured

from cosy.config.methods import PAPERS_TRAINING
from cosy.runtime.storage.manifest import Manifest
from cosy.sampling import fixed_sample
from cosy.tasks.registry import make_reader

ARMS = Path(__file__).parent / "arms"
MBERT = "google-bert/bert-base-multilingual-cased"

Command = list[object]


@dataclass(frozen=True)
class Job:
    task: str
    source: str
    rows: int
    steps: int
    max_length: int
    whole_rows: int


JOBS = (
    Job("nli", "mnli/train.en.jsonl.gz", rows=640, steps=4, max_length=128, whole_rows=392_702),
    Job("qa", "squad/train.en.json.gz", rows=160, steps=2, max_length=384, whole_rows=87_599),
)


class Bench:
    def __init__(self, options: argparse.Namespace, job: Job, folder: Path) -> None:
        self.options, self.job, self.folder = options, job, folder
        self.rows = folder / f"{job.task}.jsonl"
        self.model = folder / f"{job.task}-model"
        self.max_length = min(job.max_length, options.max_length)
        self.shared = ["--task", job.task, "--encoder", options.encoder]

    def source_rows(self) -> list[dict[str, object]]:
        return [
            dict(row.fields) for row in make_reader().inputs(self.options.data / self.job.source)
        ]

    def prepare(self) -> None:
        """Write the rows, and train one step, which fills the parse cache and leaves a model."""
        if self.rows.exists():
            return
        sample = fixed_sample(self.source_rows(), round(self.job.rows * self.options.scale))
        self.rows.write_text("".join(json.dumps(row) + "\n" for row in sample))
        self.train_one_step(self.model, "cosy")
        training = Manifest.read(self.model).training
        self.hardware = {key: training[key] for key in ("device", "precision")}

    def train_one_step(self, out: Path, method: str) -> None:
        run_measured([*self.our_training(out, method), "--set=max_steps=1"], self.folder)

    def compare(
        self,
        arms: Mapping[str, Command],
        *,
        cached: bool = True,
        more: Callable[[str, str], dict[str, float]] = lambda arm, printed: {},
    ) -> dict[str, object]:
        figures: dict[str, list[dict[str, float]]] = {name: [] for name in arms}
        for turn in range(self.options.rounds):
            for name in list(arms)[:: -1 if turn % 2 else 1]:
                cost, printed = run_measured(arms[name], self.folder if cached else None)
                figures[name].append(cost | more(name, printed))
        return self.result(figures)

    def result(self, figures: Mapping[str, object]) -> dict[str, object]:
        rows = round(self.job.rows * self.options.scale)
        return {**self.hardware, "encoder": self.options.encoder, "rows": rows, "arms": figures}

    def our_training(self, out: Path, method: str = "cosy") -> Command:
        settings = ["batch_size=32", "holdout=0", f"max_length={self.max_length}"]
        chosen = PAPERS_TRAINING | {"parser": self.options.parser}  # as `Trainer` trains
        unused = ("fusion_start", "parser") if method == "plain" else ()
        settings += [f"{name}={value}" for name, value in chosen.items() if name not in unused]
        flags = ["--train", self.rows, "--method", method, "--out", out, "--overwrite"]
        return [*COSY, "train", *self.shared, *flags, *(f"--set={pair}" for pair in settings)]

    def arm(self, script: str, action: str, *flags: object) -> Command:
        command = [sys.executable, ARMS / script, action, self.rows, *self.shared]
        return [*command, "--max-length", self.max_length, *flags]

    def steps(self, arms: tuple[str, ...] = ("cosy", "plain"), *flags: object) -> dict[str, object]:
        """Time is taken in one process, where the arms can take turns at every step."""
        self.prepare()

        def run(names: str, rounds: int) -> dict:
            counts = (
                "--parser",
                self.options.parser,
                "--steps",
                self.job.steps,
                "--rounds",
                rounds,
            )
            cost, output = run_measured(self.arm("steps.py", names, *counts, *flags), self.folder)
            return cost | json.loads(output)

        rounds = run(",".join(arms), self.options.rounds)["rounds"]
        memory = {arm: {"peak_mb": run(arm, 1)["peak_mb"]} for arm in arms}
        return self.result({arm: [taken[arm] | memory[arm] for taken in rounds] for arm in arms})

    def training(self) -> dict[str, object]:
        self.prepare()
        epochs, out = f"--epochs={self.options.epochs}", self.folder / "ours"
        flags = [f"--{key}={value}" for key, value in self.hardware.items()]
        stock = self.arm("stock.py", "train", *flags, epochs, "--out", self.folder / "stock")
        ours = [*self.our_training(out), epochs]

        def in_the_loop(arm: str, printed: str) -> dict[str, float]:
            seconds = Manifest.read(out).training["seconds"] if arm == "cosy" else float(printed)
            return {"loop_seconds": seconds}

        arms = {"cosy": ours, "Trainer": stock, "grouped": [*stock, "--grouped"]}
        return {"epochs": self.options.epochs, **self.compare(arms, more=in_the_loop)}

    def prediction(self) -> dict[str, object]:
        self.prepare()
        stock = self.arm("stock.py", "predict", "--device", self.hardware["device"])
        ours = [*COSY, "predict", self.model, self.rows]
        arms = {"cosy": ours, "stock loop": stock}
        if self.hardware["precision"] != "fp32":  # to tell our gain from that of the precision
            arms["cosy in fp32"] = [*ours, "--precision=fp32"]
        return self.compare(arms, cached=False)

    def plus_training(self) -> dict[str, object]:
        """One epoch with no parse cached, which is when parsing weighs most."""
        self.prepare()
        arms = {
            method: [*self.our_training(self.folder / "ours", method), "--epochs=1"]
            for method in ("cosy-plus", "plain")
        }
        return self.compare(arms, cached=False)

    def plus_prediction(self) -> dict[str, object]:
        self.prepare()
        models = {"cosy-plus": self.folder / f"{self.job.task}-plus", "cosy": self.model}
        self.train_one_step(models["cosy-plus"], "cosy-plus")
        arms = {method: [*COSY, "predict", model, self.rows] for method, model in models.items()}
        return self.compare(arms, cached=False)

    def preparation(self) -> dict[str, object]:
        """The whole training set, and a tenth. Rows that are repeated to fill it get new texts."""
        rows, path, costs = self.source_rows(), self.folder / "whole.jsonl", {}
        for share in (0.1, 1):
            count = round(self.job.whole_rows * self.options.scale * share)
            with path.open("w") as file:
                for at, row in enumerate(islice(cycle(rows), count)):
                    texts = ("premise", "hypothesis") if at >= len(rows) else ()
                    print(json.dumps(row | {key: f"{row[key]} {at}" for key in texts}), file=file)
            command = [sys.executable, ARMS / "preparation.py", path, *self.shared]
            costs[f"{count} rows"] = run_measured(command, self.folder / f"cache-{count}")[0]
        return {"encoder": self.options.encoder, "costs": costs}


def spread(values: list[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def report(name: str, results: Path) -> None:
    """Ratios are ours, which comes first, over theirs, taken within each round."""
    result = json.loads((results / f"{name}.json").read_bytes())
    facts = [result[key] for key in ("hardware", "device", "precision") if key in result]
    print(f"\n{name}: {', '.join(facts)}")
    if "costs" in result:
        for size, cost in result["costs"].items():
            print(f"  {size}: {cost['cpu_seconds']} s of processor time; {cost['peak_mb']:,} MB")
        return
    arms = result["arms"]
    for arm, rounds in arms.items():
        facts = [f"{spread([r['seconds'] for r in rounds])} s"]
        facts.append(f"{max(r['peak_mb'] for r in rounds):,.0f} MB")
        if "useful_share" in rounds[0]:
            facts.append(f"useful FLOP/s {spread([r['useful_share'] for r in rounds])} of peak")
        print(f"  {arm}: {'; '.join(facts)}")
    ours = [arm for arm in arms if arm.startswith(next(iter(arms)))]
    for own, other in product(ours, [arm for arm in arms if arm not in ours]):
        pairs = list(zip(arms[own], arms[other], strict=True))
        time, memory = (spread([a[k] / b[k] for a, b in pairs]) for k in ("seconds", "peak_mb"))
        print(f"  {own} takes {time} of the time of {other}, and {memory} of the memory")
        if "loop_seconds" in pairs[0][0]:
            loop = spread([a["loop_seconds"] / b["loop_seconds"] for a, b in pairs])
            print(f"    and {loop} of its time from the first step to the last")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--encoder", default=MBERT)
    parser.add_argument("--parser", default="builtin")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=1, help="against Trainer")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows")
    parser.add_argument("--max-length", type=int, default=512, help="for a shorter encoder")
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_intermixed_args()
    if missing := [job.source for job in JOBS if not (options.data / job.source).exists()]:
        sys.exit(f"{options.data} has no {missing[0]}. Name the folder: make bench DATA=FOLDER")
    with tempfile.TemporaryDirectory() as folder:
        measures = {}
        for job in JOBS:
            bench = Bench(options, job, Path(folder))
            measures[f"speed-{job.task}-step"] = bench.steps
            measures[f"speed-{job.task}-train"] = bench.training
            measures[f"speed-{job.task}-predict"] = bench.prediction
            measures[f"speed-{job.task}-prepare"] = bench.preparation
            measures[f"speed-{job.task}-plus-train"] = bench.plus_training
            measures[f"speed-{job.task}-plus-predict"] = bench.plus_prediction
        measures["speed-dense"] = partial(bench.steps, ("cosy", "dense"), "--full-windows=4")
        record_missing(measures, options.names, options.results)
    for name in options.names or measures:
        report(name, options.results)


if __name__ == "__main__":
    main()
