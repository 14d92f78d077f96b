import os
from pathlib import Path

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import cosy
from cosy import threads
from cosy.nn.onnx_session import OnnxSession
from tests import toys

GRAPH = Path(__file__).parent / "fixtures/format-3/export/network.onnx"
SIBLINGS = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
VERSION_1 = {"proc/self/cgroup": "4:memory:/a\n2:cpu,cpuacct:/docker/a\n0::/\n"}
VERSION_1 |= {"sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n"}
VERSION_2 = {"proc/self/cgroup": "0::/pods/a\n"}


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """A machine with eight CPUs and no variables set, to which a test adds system files."""
    unset = ("_THREADS", "_SPINCOUNT", "_BLOCKTIME", "_WAIT_POLICY", "_WORLD_SIZE")
    monkeypatch.setattr(
        os, "environ", {k: v for k, v in os.environ.items() if not k.endswith(unset)}
    )
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(threads, "_SYSTEM", tmp_path)

    def add(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)

    before = torch.get_num_threads()
    with threadpool_limits():  # which restores the limits on leaving
        yield add
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        (VERSION_1 | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n"}, 8),
        (VERSION_1 | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000\n"}, 3),
        (VERSION_2 | {"sys/fs/cgroup/cpu.max": "max 100000\n"}, 8),
        (VERSION_2 | {"sys/fs/cgroup/cpu.max": "20000 100000\n"}, 1),
        (VERSION_2 | {"sys/fs/cgroup/cpu.max": "6400000 100000\n"}, 8),
        (
            VERSION_2
            | {"sys/fs/cgroup/pods/cpu.max": "100000 50000", "sys/fs/cgroup/pods/a/cpu.max": "5 1"},
            2,
        ),
        ({SIBLINGS.format(n): f"{n % 4},{n % 4 + 4}" for n in range(8)}, 4),
    ],
)
def test_the_default_is_the_cores_that_the_process_may_use(machine, files, expected):
    machine(files)
    assert threads.thread_count() == expected


@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("5,1", 5), ("", 8), ("0", 8), ("x", 8)])
def test_an_export_follows_omp_num_threads(value, expected):
    os.environ["OMP_NUM_THREADS"] = value
    assert OnnxSession(GRAPH)._session.get_session_options().intra_op_num_threads == expected


def test_a_count_reaches_every_library():
    for count in (2, 1):
        threads.use_threads(count)
        blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        assert {torch.get_num_threads(), threads.thread_count(), *blas} == {count}
        assert os.environ["RAYON_NUM_THREADS"] == str(count)


@pytest.mark.parametrize(("own", "quota", "expected"), [(4, 2, 2), (1, 2, 1), (4, "max", 4)])
def test_a_quota_lowers_the_callers_count_and_never_raises_it(machine, own, quota, expected):
    machine(VERSION_2 | {"sys/fs/cgroup/cpu.max": f"{quota} 1"})
    torch.set_num_threads(own)
    threads.use_threads(None)
    assert torch.get_num_threads() == expected


@pytest.mark.parametrize(
    ("own", "expected"),
    [({}, "1000"), ({"GOMP_SPINCOUNT": "5"}, "5"), ({"OMP_WAIT_POLICY": "ACTIVE"}, None)],
)
def test_spinning_is_short_unless_the_user_says_otherwise(own, expected):
    os.environ.update(own)
    threads.limit_spinning()
    assert os.environ.get("GOMP_SPINCOUNT") == expected


def test_training_takes_a_count_which_may_change_on_resuming(encoders, tmp_path):
    options = {"task": "classify", "train": toys.rows("classify", 8), "encoder": encoders["bert"]}
    options |= {"epochs": 1, "out": tmp_path / "model", "quiet": True}
    cosy.train(threads=2, **options)
    assert torch.get_num_threads() == 2
    cosy.train(threads=1, resume=True, **options)
    with pytest.raises(cosy.CosyError, match="threads=0"):
        cosy.train(threads=0, overwrite=True, **options)
