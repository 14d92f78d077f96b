"""Real processes: several at once, and ones that are stopped."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest
import torch
import yaml
from safetensors.torch import load_file

import cosy
from tests import toys

PYTHON = sys.executable
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "COSY_CACHE": "off"}
# The launcher's rendezvous stays on the loopback interface.
TORCHRUN = [PYTHON, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
# A thread of Gloo's that outlives Python aborts its process only now and then. This fails always.
COSY_AND_NO_THREAD_LEFT = """
import atexit, contextlib, os, pathlib, runpy, time

@atexit.register
def fail_if_gloo_runs():
    for _ in range(100):  # Linux lists a thread for a moment after it has ended
        with contextlib.suppress(OSError):
            names = [name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm")]
            if "gloo" not in "".join(names):
                return
        time.sleep(0.1)
    os.write(2, b"A thread of Gloo's is still running")
    os._exit(1)

runpy.run_module("cosy", run_name="__main__")
"""


@pytest.fixture
def watched_cosy(tmp_path):
    script = tmp_path / "watched_cosy.py"
    script.write_text(COSY_AND_NO_THREAD_LEFT)
    return script


def job(tmp_path, quick, **settings):
    """The flags of a run, and the same as keywords. 33 rows leave a last batch of one."""
    files = {
        name: str(toys.write_rows(tmp_path / f"{name}.jsonl", toys.rows("classify", count, count)))
        for name, count in [("train", 33), ("dev", 5), ("test", 5)]
    }
    chosen = {key: str(value) for key, value in quick.items() if key != "quiet"}
    chosen |= {"task": "classify", "batch_size": 8, "label_names": False, **settings}
    (tmp_path / "run.yaml").write_text(yaml.safe_dump(chosen))
    options = files | {"config": str(tmp_path / "run.yaml")}
    return ["train", *(f"--{key}={value}" for key, value in options.items())], options


def saved_weights(folder):
    return load_file(folder / "weights.safetensors") | load_file(
        folder / "encoder/model.safetensors"
    )


def with_no_draws(tmp_path, quick):
    """Processes draw their own dropout, masks and counterfactuals. An exact run has none."""
    encoder = shutil.copytree(quick["encoder"], tmp_path / "encoder")
    config = json.loads((encoder / "config.json").read_text())
    config |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    (encoder / "config.json").write_text(json.dumps(config))
    return {"encoder": str(encoder), "method": "san", "dropout": 0, "token_masking": 0}


def comparable_weights(model):
    """Rounding can turn or flip the whitening's axes. That changes no distance, nor these."""
    weights = load_file(model / "weights.safetensors")
    whitening = weights["heads.main.distance.whitening"]
    for name in ("heads.main.distance.whitening", "heads.main.distance.means"):
        weights[name] = weights[name] @ whitening.T
    return weights


def test_two_processes_train_and_score_as_one_does(tmp_path, quick, watched_cosy):
    exact = with_no_draws(tmp_path, quick)
    flags, options = job(tmp_path, quick, epochs=2, tokens_per_pass=20, **exact)

    alone = cosy.train(out=tmp_path / "one", quiet=True, **options)
    command = [*TORCHRUN, "--nproc-per-node=2", watched_cosy, *flags, f"--out={tmp_path / 'two'}"]
    result = subprocess.run(command, env=ONE_THREAD, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("average") == result.stderr.count("Epoch 1") == 1

    together = cosy.load(tmp_path / "two")
    for split in ("dev", "test"):
        ours, theirs = together.scores[split], alone.scores[split]
        assert ours["languages"] == theirs["languages"]
        errors = [report["calibration"]["und"]["error"] for report in (ours, theirs)]
        assert errors[0] == pytest.approx(errors[1], abs=0.5)
    assert together.scores["test"]["languages"]["und"]["n"] == 5
    one, two = (
        json.loads((tmp_path / n / "cosy.json").read_text())["training"] for n in ("one", "two")
    )
    assert (one["processes"], two["processes"]) == (1, 2)
    assert [e["loss"] for e in two["epochs"]] == pytest.approx(
        [e["loss"] for e in one["epochs"]], abs=1e-4
    )
    torch.testing.assert_close(
        comparable_weights(tmp_path / "two"),
        comparable_weights(tmp_path / "one"),
        atol=1e-3,
        rtol=0,
    )


@pytest.mark.parametrize("languages", [["de"], ["de", "hi", "tr"]], ids="-".join)
def test_two_processes_meta_train_as_one_does(tmp_path, quick, watched_cosy, languages):
    start, exact = tmp_path / "start", quick | with_no_draws(tmp_path, quick)
    cosy.train(task="classify", train=toys.rows("classify", 8), out=start, **exact)
    # With one row twice in each language, an episode is the same however it is drawn.
    files = [
        toys.write_rows(tmp_path / f"dev.{lang}.jsonl", [row, row])
        for lang, row in zip(languages, toys.rows("classify", 3), strict=False)
    ]
    chosen = {"meta": True, "learning_rate": 0.01, "precision": "fp32", "device": "cpu"}
    cosy.adapt(start, train=files, out=tmp_path / "one", quiet=True, **chosen)
    command = [*TORCHRUN, "--nproc-per-node=2", watched_cosy, "adapt", start, "--train", *files]
    command += [f"--set={key}={value}" for key, value in chosen.items()]
    subprocess.run([*command, f"--out={tmp_path / 'two'}"], env=ONE_THREAD, check=True, timeout=300)
    before, one, two = (comparable_weights(tmp_path / name) for name in ("start", "one", "two"))
    torch.testing.assert_close(two, one, atol=2e-3, rtol=0)
    trained = [name for name in one if not name.startswith("heads.main.distance")]
    assert max((one[name] - before[name]).abs().max() for name in trained) > 0.02


def test_two_processes_resume_with_their_own_draws(tmp_path, quick):
    flags, _ = job(tmp_path, quick, epochs=25)
    command = [*TORCHRUN, "--nproc-per-node=2", "-m", "cosy", *flags, "--resume", "--out"]
    with subprocess.Popen(
        [*command, tmp_path / "broken"], env=ONE_THREAD, stderr=subprocess.PIPE, text=True
    ) as launcher:
        assert any(line.startswith("Epoch") for line in launcher.stderr)
        launcher.terminate()
        assert "A checkpoint is saved" in launcher.stderr.read()
    for name in ("broken", "unbroken"):
        subprocess.run([*command, tmp_path / name], env=ONE_THREAD, check=True, timeout=300)
    torch.testing.assert_close(
        saved_weights(tmp_path / "broken"), saved_weights(tmp_path / "unbroken"), atol=0, rtol=0
    )


def test_accelerate_launch_scores_five_rows_on_two_processes_as_one_does(
    tmp_path, trained, watched_cosy
):
    model, folder = trained("qa")
    rows = toys.write_rows(tmp_path / "test.en.jsonl", toys.rows("qa", 5, seed=3))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [PYTHON, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    command += [f"--main_process_port={port}", watched_cosy, "evaluate", folder, rows, "--json"]
    result = subprocess.run(
        [*command, "--device=cpu"], env=ONE_THREAD, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == model.evaluate(rows)


def test_a_run_that_is_stopped_and_then_killed_ends_as_an_unbroken_one(tmp_path, quick):
    flags, options = job(tmp_path, quick, epochs=30)
    command = [PYTHON, "-m", "cosy", *flags, f"--out={tmp_path / 'broken'}", "--resume"]
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with subprocess.Popen(
            command, env=ONE_THREAD, stderr=subprocess.PIPE, text=True
        ) as process:
            assert any(line.startswith("Epoch") for line in process.stderr)
            process.send_signal(stop)
            assert ("--resume" in process.stderr.read()) == (stop == signal.SIGTERM)
        assert process.returncode == -stop
    assert not (tmp_path / "broken/cosy.json").exists()

    cosy.train(out=tmp_path / "broken", resume=True, quiet=True, **options)
    cosy.train(out=tmp_path / "unbroken", quiet=True, **options)
    torch.testing.assert_close(
        saved_weights(tmp_path / "broken"), saved_weights(tmp_path / "unbroken"), atol=0, rtol=0
    )


def test_predict_answers_before_its_input_ends_and_a_closed_pipe_ends_it_quietly(quick, tmp_path):
    cosy.train(
        task="classify",
        train=toys.rows("classify", 4),
        out=tmp_path,
        **toys.applicable(quick | {"method": "plain"}),
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [PYTHON, "-m", "cosy", "predict", tmp_path], env=ONE_THREAD, **pipes
    ) as process:
        process.stdin.write(b"dog\n" * 5000)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 0
        process.stdout.close()
        process.stdin.close()
        assert process.stderr.read() == b""
