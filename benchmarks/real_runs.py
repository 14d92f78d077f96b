"""The runs behind docs/results.md: `python benchmarks/real_runs.py DATA [NAME...]`.

Each finished run leaves a small file in benchmarks/results/, and is skipped from then on.
An interrupted one goes on from its checkpoint in runs/.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measuring import COSY, record_missing

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DISTILBERT = "distilbert/distilbert-base-multilingual-cased"
METHODS = ("cosy", "plain")

SIB200 = "--task classify --train DATA/sib200/train.en.jsonl"
SIB200_TEST = {"sib200": "'DATA/sib200/test.*.jsonl'"}
ONE_EPOCH = f"--encoder {DISTILBERT} --epochs 1 --set holdout=0"


@dataclass(frozen=True)
class Run:
    train: str | None
    scores: dict[str, str]


def task_run(name: str, flags: str, tests: dict[str, str]) -> dict[str, Run]:
    scores = {key: f"evaluate runs/{name} {data} --json" for key, data in tests.items()}
    return {name: Run(f"train {flags} --out runs/{name}", scores)}


def with_each_method(name: str, flags: str, tests: dict[str, str]) -> dict[str, Run]:
    runs = {}
    for method in METHODS:
        runs |= task_run(f"{name}-{method}", f"{flags} --method {method}", tests)
    return runs


MAIN_TREEBANKS = (
    "en_ewt", "fr_gsd", "es_gsd", "de_gsd", "el_gdt", "bg_btb",
    "ru_gsd", "tr_boun", "vi_vtb", "zh_gsdsimp", "ur_udtb", "ro_rrt",
)  # fmt: skip
UD_MAIN = " ".join(f"DATA/ud/test/{name}.conllu.gz" for name in MAIN_TREEBANKS)
RUNS = {
    "parser": Run(None, {"ud": "parser evaluate 'DATA/ud/test/*.conllu.gz' --json"}),
    "parser-running-text": Run(None, {"ud": f"parser evaluate {UD_MAIN} --running-text --json"}),
    **with_each_method("sib200-minilm", f"{SIB200} --encoder {MINILM}", SIB200_TEST),
    **task_run("sib200-default", SIB200, SIB200_TEST),
    **with_each_method(
        "nli",
        f"--task nli --train DATA/mnli/train.en.jsonl.gz --limit 12800 {ONE_EPOCH}",
        {"xnli": "'DATA/xnli/test.*.jsonl.gz' --limit 500"},
    ),
    **with_each_method(
        "qa",
        f"--task qa --train DATA/squad/train.en.json.gz --limit 4000 {ONE_EPOCH} "
        # The default batch and rate would give one short epoch too few and too small steps.
        "--set batch_size=16 --set learning_rate=1e-4",
        {
            "xquad": "'DATA/xquad/xquad.*.json.gz' --limit 200",
            "mlqa": "'DATA/mlqa/dev-*.json.gz' --limit 200",
        },
    ),
}


def cosy(command: str, data: Path) -> str:
    words = [word.replace("DATA/", f"{data}/", 1) for word in shlex.split(command)]
    print(f"cosy {command}", file=sys.stderr)
    return subprocess.run(
        [*COSY, *words], check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def measure(name: str, run: Run, data: Path) -> dict[str, object]:
    started = time.monotonic()
    result: dict[str, object] = {
        "commands": [f"cosy {line}" for line in (run.train, *run.scores.values()) if line],
    }
    if run.train:
        folder = Path("runs", name)
        cosy(run.train + " --resume" * folder.exists(), data)
        manifest = json.loads((folder / "cosy.json").read_bytes())
        del manifest["training"]["recipe"]
        result |= {key: manifest[key] for key in ("settings", "parser", "training")}
    result["scores"] = {key: json.loads(cosy(line, data)) for key, line in run.scores.items()}
    return result | {"seconds": round(time.monotonic() - started)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(RUNS)}")
    arguments = parser.parse_args()
    measures = {name: partial(measure, name, run, arguments.data) for name, run in RUNS.items()}
    record_missing(measures, arguments.names)


if __name__ == "__main__":
    main()
