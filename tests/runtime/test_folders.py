"""Models come from other people, and live on shared disks."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cosy
from tests import toys

ROWS = toys.rows("classify", 8)
HOLDER = """
import sys
from pathlib import Path
from cosy.runtime.storage.claims import claimed
with claimed(Path(sys.argv[1]), resume=False, overwrite=False):
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained("classify").folder, tmp_path / "model")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def change_manifest(folder, **entries):
    manifest = json.loads((folder / "cosy.json").read_bytes())
    (folder / "cosy.json").write_text(json.dumps(manifest | entries))


@pytest.mark.parametrize("linked", [".saved", ".saved/encoder", "encoder"])
def test_neither_loading_nor_saving_writes_through_a_link(trained, copy, tmp_path, linked):
    shutil.copytree(trained("nli").folder, copy / ".saved")
    outside = (copy / linked).rename(tmp_path / "outside")
    (copy / linked).symlink_to(outside)
    before, model = contents(tmp_path), trained("classify").model
    assert cosy.load(copy, device="cpu").predict(ROWS) == model.predict(ROWS)
    with pytest.raises(cosy.CosyError, match="is a symbolic link"):
        model.save_pretrained(copy)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", [".checkpoint", ".saving", ".lock", "parser"])
def test_a_run_is_refused_where_a_link_leads_out(quick, tmp_path, name):
    for folder in ("out", "outside"):
        (tmp_path / folder).mkdir()
    (tmp_path / "out" / name).symlink_to(tmp_path / "outside")
    with pytest.raises(cosy.CosyError, match=f"{name} is a symbolic link"):
        cosy.train(task="classify", train=ROWS, out=tmp_path / "out", overwrite=True, **quick)
    assert not contents(tmp_path / "outside")


@pytest.mark.parametrize("name", ["../other", "/etc/other", "C:\\other"])
def test_a_manifest_names_no_file_outside_its_folder(copy, name):
    change_manifest(copy, checksums={name: "0"})
    with pytest.raises(cosy.CosyError, match="not in its folder"):
        cosy.load(copy)


@pytest.mark.parametrize("newest", ["classify", "nli"], ids=["saved", "killed after its commit"])
def test_a_read_only_folder_loads(trained, copy, monkeypatch, newest):
    if newest == "nli":
        shutil.copytree(trained("nli").folder, copy / ".saved")

    def refuse(*arguments, **options):  # modes would not stop root
        raise OSError(errno.EROFS, "Read-only file system")

    before, rows = contents(copy), toys.rows(newest, 3)
    with monkeypatch.context() as patch:
        for method in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(Path, method, refuse)
        model = cosy.load(copy, device="cpu")
    assert model.predict(rows) == trained(newest).model.predict(rows)
    assert contents(copy) == before


def test_a_second_run_is_refused_and_a_killed_one_leaves_no_lock(trained, quick, tmp_path):
    out, (model, folder) = tmp_path / "out", trained("classify")
    options = quick | {"task": "classify", "out": out}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, out], **pipes) as holder:
        assert holder.stdout.readline().strip() == b"held"
        for work in (
            lambda: cosy.train(train="never read", overwrite=True, **options),
            lambda: cosy.adapt(folder, train="never read", out=out, resume=True),
            lambda: cosy.export(folder, out=out),
            lambda: model.save_pretrained(out),
        ):
            with pytest.raises(cosy.CosyError, match="Another run is writing"):
                work()
        holder.kill()
    cosy.train(train=ROWS, **options)
    assert list(out.glob(".*")) == []


def test_a_run_that_is_refused_leaves_no_folder(quick, tmp_path):
    with pytest.raises(cosy.CosyError, match="No file"):
        cosy.train(task="classify", train="absent", out=tmp_path / "runs/first", **quick)
    assert not contents(tmp_path)


def test_any_file_with_half_its_bytes_zeroed_is_named(copy, tmp_path):
    names = set(json.loads((copy / "cosy.json").read_bytes())["files"])
    for name in names - {"README.md", "scores.json"}:
        whole = (copy / name).read_bytes()
        (copy / name).write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
        with pytest.raises(cosy.CosyError, match=f"{name} is damaged"):
            cosy.load(copy)
        with pytest.raises(cosy.CosyError, match=f"{name} is damaged"):
            cosy.train(task="classify", train=ROWS, init=copy, out=tmp_path / "out")
        (copy / name).write_bytes(whole)
    (copy / "README.md").write_text("A card of my own.")
    assert cosy.load(copy).labels == ["animal", "vehicle"]


def test_a_record_of_training_is_no_part_of_the_format(trained, copy):
    change_manifest(copy, settings={"epochs": "many", "from_the_future": 1}, training={})
    assert cosy.load(copy, precision="fp32").predict(ROWS) == trained("classify").model.predict(
        ROWS
    )


@pytest.mark.parametrize("state", [{}, {"needs_pair": False, "temperature": 0}, None])
def test_a_damaged_task_state_is_one_clear_line(copy, run, state):
    head = {"task": "classify", "labels": ["animal", "vehicle"], "options": {}, "state": state}
    change_manifest(copy, heads={"main": head})
    outcome = run("predict", copy, stdin="The dog")
    assert outcome.status == 2 and outcome.err.count("\n") == 1 and "cosy.json" in outcome.err


def test_a_cut_tokenizer_is_one_clear_line_with_no_checksum_too(copy, run):
    path = toys.without_checksums(copy) / "encoder/tokenizer.json"
    path.write_bytes(path.read_bytes()[:500])
    outcome = run("predict", copy, stdin="The dog")
    assert outcome.status == 2 and outcome.err.count("\n") == 1 and str(path) in outcome.err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("labels", [2, 2000], ids=["at the end", "on the way"])
def test_a_full_disk_behind_standard_output_is_one_clear_line(tmp_path, labels):
    rows = toys.write_rows(tmp_path / "a.jsonl", [{"text": "a", "label": n} for n in range(labels)])
    command = [sys.executable, "-m", "cosy", "check", rows, "--task=classify"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert (
        done.stderr == "error: Cannot write the output: No space left on device. Check the disk.\n"
    )


def test_text_stays_text_and_json_is_valid(quick, run, tmp_path):
    odd = "\x1b]0;a\x07\x9b2J"
    rows = [row | {"label": odd + row["label"], "lang": odd} for row in ROWS]
    for row, name in zip(rows, [odd, float("inf"), [float("nan")]], strict=False):
        row["id"] = name
    data, model = toys.write_rows(tmp_path / f"{odd}.jsonl", rows), tmp_path / odd
    flags = [f"--set={key}={value}" for key, value in quick.items() if key != "quiet"]
    outcomes = [
        run("predict", model, data),
        run("check", data, "--task=classify"),
        run("train", "--task=classify", "--train", data, "--test", data, "--out", model, *flags),
        run("evaluate", model, data, "--per-label"),
        run("predict", model, data),
    ]
    assert [outcome.status for outcome in outcomes] == [2, 0, 0, 0, 0]
    shown = "".join(out + err for _, out, err in outcomes) + (model / "README.md").read_text(
        "utf-8"
    )
    assert not set(shown) & set("\x1b\x07\x9b")
    found = [json.loads(line, parse_constant=pytest.fail) for line in outcomes[-1].out.splitlines()]
    assert [row["id"] for row in found[:3]] == [odd, "inf", [None]]
    assert found[0]["label"].startswith(odd)
