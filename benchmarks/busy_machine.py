"""Time the demo's first training steps while another process holds a core."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import COSY, record_missing

ROWS = Path(__file__).parents[1] / "examples/support/train.en.jsonl"
STEPS = 12
ARMS = {  # variables and flags
    "default": ({}, []),
    "one thread": ({}, ["--threads=1"]),
    "OpenMP's own spinning": ({"GOMP_SPINCOUNT": "300000"}, []),
}


def training_seconds(encoder: str, variables: dict[str, str], flags: list[str]) -> dict[str, float]:
    """Return the wall time of the steps alone, and the load average at their end."""
    inherited = {k: v for k, v in os.environ.items() if "OMP_" not in k and "_THREADS" not in k}
    with tempfile.TemporaryDirectory() as out:
        command = [*COSY, "train", "--task=classify", "--train", ROWS, "--encoder", encoder]
        command += [f"--set=max_steps={STEPS}", "--set=holdout=0", "--out", out, *flags]
        subprocess.run(command, env=inherited | variables, check=True)
        training = json.loads(Path(out, "cosy.json").read_bytes())["training"]
    return {"seconds": training["seconds"], "load": round(os.getloadavg()[0], 1)}


def compare(encoder: str, rivals: int) -> dict[str, object]:
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(rivals)]
    try:
        arms = {name: training_seconds(encoder, *arm) for name, arm in ARMS.items()}
    finally:
        for process in busy:
            process.kill()
            process.wait()
    return {"encoder": encoder, "steps": STEPS, "rivals": rivals, "arms": arms}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="labse")
    parser.add_argument("--rivals", type=int, default=1, help="busy processes to start")
    options = parser.parse_args()
    record_missing({"busy-machine": lambda: compare(options.encoder, options.rivals)}, [])


if __name__ == "__main__":
    main()
