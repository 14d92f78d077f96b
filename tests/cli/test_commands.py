import json
import subprocess
import sys
from pathlib import Path

import conllu
import pytest
import typer

from cosy.cli.main import app
from cosy.syntax.parser.training.objective import ParserObjective
from tests import toys


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toys.write_rows(tmp_path / "train.en.jsonl", toys.rows("classify", 40))
    for lang in ("en", "de"):
        toys.write_rows(tmp_path / f"test.{lang}.jsonl", toys.rows("classify", 10, seed=1))


@pytest.mark.parametrize("tests", [["test.*.jsonl"], ["test.de.jsonl", "test.en.jsonl"]])
def test_train_prints_its_test_scores_whoever_expands_the_glob(run, encoders, toy_parser, tests):
    outcome = run(
        *["train", "--task", "classify", "--train", "train.en.jsonl", "--test", *tests],
        *["--out", "model", "--encoder", encoders["bert"], "--parser", toy_parser],
        *["--epochs", 1, "--eval-limit", 6, "--set", "batch_size=8", "--set", "holdout=0.1"],
    )
    assert outcome.status == 0
    assert "holding out 4 of 40" in outcome.err and "5 steps of 8" in outcome.err
    assert [line.split()[:2] for line in outcome.out.splitlines()[1:3]] == [
        ["en", "6"],
        ["de", "6"],
    ]
    assert run("evaluate", "model", *tests, "--limit", 6).out == outcome.out


def test_evaluate_prints_a_table_or_json(run, trained):
    folder = trained("classify").folder
    table = run("evaluate", folder, "test.*.jsonl", "--per-label").out
    for heading in ("macro-F1", "gap to en", "average", "precision", "recall", "taken for"):
        assert heading in table
    report = json.loads(run("evaluate", folder, "test.*.jsonl", "--json").out)
    assert report["languages"]["de"]["n"] == 10
    assert report["average"] == {"accuracy": 100, "macro_f1": 100}


@pytest.mark.parametrize(
    "stdin",
    [
        "The dog sees the cat.\nThe bus sees the van.\n",
        '{"text": "The dog sees the cat."}\n{"text": "The bus sees the van."}',
    ],
)
def test_predict_reads_text_or_rows_and_keeps_their_order(run, trained, stdin):
    outcome = run("predict", trained("classify").folder, stdin=stdin)
    assert [json.loads(line)["label"] for line in outcome.out.splitlines()] == ["animal", "vehicle"]
    assert (outcome.status, outcome.err) == (0, "")


def test_parse_prints_conllu(run, toy_parser):
    stdin = "The dog sees the cat. The bus sees the van.\n\nThe owl sees the fox.\n"
    sentences = conllu.parse(run("parse", "--parser", toy_parser, stdin=stdin).out)
    assert [sentence.metadata["sent_id"] for sentence in sentences] == ["1-1", "1-2", "3-1"]
    assert [(word["form"], word["head"], word["deprel"]) for word in sentences[1][:3]] == [
        ("The", 2, "det"), ("bus", 3, "nsubj"), ("sees", 0, "root"),
    ]  # fmt: skip


@pytest.fixture
def parser_training(treebank, encoders):
    settings = [f"trunk={encoders['bert']}", "layers=[2]", "batch_size=4", "epochs=4"]
    return ["parser", "train", treebank, *(f"--set={setting}" for setting in settings)]


def test_a_parser_is_trained_and_scored(run, treebank, parser_training):
    assert run(*parser_training, "--out", "mine").status == 0
    for layout in ([], ["--running-text"]):
        outcome = run("parser", "evaluate", treebank, "--parser", "mine", "--json", *layout)
        assert json.loads(outcome.out)["average"]["las"] > 90


def test_a_stopped_parser_run_ends_as_an_unbroken_one(run, parser_training, monkeypatch):
    parser_training.append("--set=holdout=0.2")
    run(*parser_training, "--out", "unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(ParserObjective, "attachment_score", lambda *_: sys.exit(9))
        assert run(*parser_training, "--out", "broken").status == 9
    resume = [*parser_training, "--out", "broken", "--resume"]
    assert "in: seed" in run(*resume, "--set=seed=1").err
    assert "Resuming from step" in run(*resume).err
    assert len({Path(out, "head.safetensors").read_bytes() for out in ("broken", "unbroken")}) == 1
    assert "already finished" in run(*resume).err
    assert "in: seed" in run(*resume, "--set=seed=1").err


@pytest.mark.parametrize(
    ("flags", "last_line", "message"),
    [
        (["--test", "absent.jsonl"], "", "absent.jsonl"),
        (["--test", "test.de.jsonl"], '{"text": "a', "test.de.jsonl, line 11: not valid JSON"),
        (["--dev", "test.de.jsonl"], '{"label": "animal"}\n' * 2, "line 11: no 'text'"),
        (["--set", "epochs"], "", "KEY=VALUE"),
        (["--task", "tagging"], "", "'classify', 'nli', 'qa'"),
        (["--parser", "absent"], "", "no parser 'absent'"),
    ],
)
def test_a_mistake_is_a_short_error_before_any_encoder_loads(
    run, tmp_path, toy_parser, flags, last_line, message
):
    with (tmp_path / "test.de.jsonl").open("a") as file:
        file.write(last_line)
    outcome = run(
        *["train", "--task", "classify", "--train", "train.en.jsonl", "--out", "model"],
        *["--encoder", "/no/such/encoder", "--parser", toy_parser, "--set", "holdout=0", *flags],
    )
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err and len(outcome.err.splitlines()) == 1
    assert not (tmp_path / "model").exists()


def test_a_missing_model_is_a_short_error(run):
    outcome = run("predict", "absent", stdin="text")
    assert outcome.status == 2 and "no model in absent" in outcome.err


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cosy", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--task" in result.stdout
    assert "typer" in imported and not imported & {"torch", "transformers", "numpy"}


def test_each_commands_help_has_an_example(run):
    root = typer.main.get_command(app)
    names = [*root.commands, *(f"parser {name}" for name in root.commands["parser"].commands)]
    for name in set(names) - {"parser", "distill"}:
        help_text = run(*name.split(), "--help").out
        assert f"cosy {name}" in help_text.partition("\n")[2], name
