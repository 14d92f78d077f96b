"""Time a MASSIVE model and its export beside `sentence-transformers` with the same encoder.

Times are CPU seconds on one thread. cosy cleans, encodes and labels each row, and the peer only
encodes it, with its default settings.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from deployment import share_equal
from measuring import COSY, record_missing, run_measured

from cosy.hub import encoder_folder
from cosy.runtime.storage.manifest import Manifest
from cosy.tasks.registry import make_reader

THROUGHPUT = Path(__file__).parent / "arms/throughput.py"
STARTS = 3


def compare(options: argparse.Namespace) -> dict[str, object]:
    rows = list(make_reader().inputs(options.data / "massive/test.*"))
    rows = random.Random(0).sample(rows, options.rows)
    gold, arms, labels = [row.text("label") for row in rows], {}, {}
    with tempfile.TemporaryDirectory() as folder:
        texts, one = Path(folder, "texts.txt"), Path(folder, "one.txt")
        texts.write_text("".join(row.text("text") + "\n" for row in rows), "utf-8")
        one.write_text("wake me up at nine\n")  # an unaccented text also needs the lexicon

        def throughput(python: object, arm: str, model: Path) -> dict:
            return json.loads(run_measured([python, THROUGHPUT, arm, model, texts], None)[1])

        for name, model in {"model": options.model, "export": options.export}.items():
            starts = [run_measured([*COSY, "predict", model, one], None)[0] for _ in range(STARTS)]
            start = sorted(starts, key=lambda cost: cost["cpu_seconds"])[STARTS // 2]
            arms[name] = throughput(sys.executable, "cosy", model)
            labels[name] = arms[name].pop("labels")
            arms[name] |= {
                "cpu_seconds_to_start": start["cpu_seconds"],
                "peak_mb_to_start": start["peak_mb"],
                "accuracy": share_equal(labels[name], gold),
                "unchanged": share_equal(labels[name], labels["model"]),
            }
            print(name, arms[name], flush=True)
        encoder = encoder_folder(Manifest.read(options.model).encoder.name)
        arms["sentence-transformers"] = throughput(options.peer_python, "peer", encoder)
    return {"rows": len(rows), "arms": arms}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("model", type=Path, help="the default model on MASSIVE's intents")
    parser.add_argument("export", type=Path, help="its int8 export")
    parser.add_argument("--peer-python", default=".venv-peers/bin/python")
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    record_missing({"default-model": lambda: compare(options)}, [])


if __name__ == "__main__":
    main()
