"""What the benchmarks share: the machine, a command's cost, and the result files."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def machine() -> dict[str, object]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "hardware": f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores",
        "versions": {package: version(package) for package in ("torch", "transformers")},
    }


def seconds_for(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def cost_of(*arguments: object) -> dict[str, float]:
    """Run `cosy` with no parse cache, for its time and its peak resident memory."""
    command = [sys.executable, "-m", "cosy", *map(str, arguments)]
    environment = os.environ | {"COSY_CACHE": "off"}
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
    }


def record_missing(
    measures: Mapping[str, Callable[[], Mapping[str, object]]], names: Sequence[str]
) -> None:
    """Take each named measure (by default, all) that has no result file yet."""
    if unknown := [name for name in names if name not in measures]:
        sys.exit(f"There is no {unknown[0]!r}. Choose from {', '.join(measures)}.")
    RESULTS.mkdir(exist_ok=True)
    for name in names or measures:
        if not (path := RESULTS / f"{name}.json").exists():
            path.write_text(json.dumps({**machine(), **measures[name]()}, indent=1) + "\n")
        print(f"{name}: {path}")
