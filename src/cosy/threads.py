"""Set how many CPU threads this process computes with, and how they wait for work."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cosy.errors import check_positive

_SYSTEM = Path("/")
# Each library reads its variable when it starts its threads. `tokenizers` uses Rayon.
_COUNT_VARIABLES = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"
# GNU's OpenMP counts spins, Intel's and LLVM's count milliseconds, and OpenBLAS takes an exponent.
_SHORT_SPINS = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "16"}


def limit_spinning() -> None:
    """Make idle threads sleep after microseconds. This works only before torch is imported.

    By default they spin for milliseconds. On a busy machine, a thread then uses up its share of a
    core while it waits for another that has none, and a step can take twenty times as long.
    Choosing fewer threads under load would avoid that too, but results depend on their number.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _SHORT_SPINS.items():
            os.environ.setdefault(name, value)


def use_threads(count: int | None) -> None:
    """Apply the count to libraries that are loaded and to those that load later.

    With no count, each library keeps its own, unless that is more than a container's quota.
    """
    check_positive("threads", count)
    if count:
        _apply(count)
    elif requested := _requested_count():
        os.environ.setdefault("RAYON_NUM_THREADS", str(requested))
    elif (share := _cpu_quota()) and share < (cores := _physical_cores()):
        torch = sys.modules.get("torch")
        _apply(min(share, torch.get_num_threads() if torch else cores))


def thread_count() -> int:
    """Return the count for a library that reads no variable, such as ONNX Runtime."""
    return _requested_count() or min(filter(None, [_physical_cores(), _cpu_quota()]))


def _apply(count: int) -> None:
    os.environ.update(dict.fromkeys(_COUNT_VARIABLES, str(count)))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(count, user_api="blas")


def _requested_count() -> int:
    """Read OMP_NUM_THREADS, which may list a count for each level of nesting. 0 means none."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


def _physical_cores() -> int:
    """Count the cores that this process may run on. Hyper-threads share one core's arithmetic."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    cpus = os.sched_getaffinity(0)
    siblings = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return len({_read(_SYSTEM / siblings.format(cpu)) or cpu for cpu in cpus})


def _cpu_quota() -> int | None:
    """Return this process's share of the tightest cgroup quota, in whole cores."""
    quotas = []
    for folder in _cpu_cgroups():
        version_1 = [_read(folder / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
        with suppress(ValueError):  # there is no such file, or the quota is `max`
            quota, period = map(int, _read(folder / "cpu.max").split() or version_1)
            quotas += [quota / period] if quota > 0 else []
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(1, round(min(quotas) / processes)) if quotas else None


def _cpu_cgroups() -> Iterator[Path]:
    """Yield this process's cgroup and all above it. A container may see only the top one."""
    for line in _read(_SYSTEM / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            mount = _SYSTEM / "sys/fs/cgroup" / ("cpu" if controllers else "")
            group = Path(name.lstrip("/"))
            yield from (mount / path for path in (group, *group.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
