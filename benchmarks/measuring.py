"""What the benchmarks share: the machine, a command's cost, and the result files."""

import json
import os
import platform
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

RESULTS = Path(__file__).parent / "results"
COSY = (sys.executable, "-m", "cosy")


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def graphics_card() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", "--id=0"]
    name = subprocess.run(query, capture_output=True, text=True)
    return "" if name.returncode else f", {name.stdout.strip()}"


def machine() -> dict[str, object]:
    return {
        "hardware": f"{processor()}, {os.cpu_count()} cores{graphics_card()}",
        "versions": {package: version(package) for package in ("torch", "transformers")},
    }


def seconds_for(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run_measured(
    command: Sequence[object], cache: Path | None, *, kept: int | None = 1
) -> tuple[dict[str, float], str]:
    """A command's time and peak resident memory, and the last `kept` lines that it printed."""
    environment = os.environ | {"COSY_CACHE": str(cache or "off")}
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=environment)
    lines = b"".join(deque(process.stdout, maxlen=kept))
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    cost = {
        "seconds": round(time.perf_counter() - started, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
    }
    return cost, lines.decode()


def cost_of(*arguments: object) -> dict[str, float]:
    """Of a `cosy` command, with no parse cache."""
    return run_measured([*COSY, *arguments], None)[0]


def record_missing(
    measures: Mapping[str, Callable[[], Mapping[str, object]]],
    names: Sequence[str],
    results: Path = RESULTS,
) -> None:
    """Take each named measure (by default, all) that has no result file yet."""
    if unknown := [name for name in names if name not in measures]:
        sys.exit(f"There is no {unknown[0]!r}. Choose from {', '.join(measures)}.")
    results.mkdir(parents=True, exist_ok=True)
    for name in names or measures:
        if not (path := results / f"{name}.json").exists():
            found = measures[name]()
            path.write_text(json.dumps({**machine(), **found}, indent=1) + "\n")
        print(f"{name}: {path}")
