"""A program that uses every released name, argument, flag and setting. Only ever add to it."""

import json
import shlex
from unittest.mock import create_autospec

import huggingface_hub
import pytest
import yaml

import cosy
from tests import toys

SETTINGS = {
    "seed": 1, "device": "cpu", "precision": "fp32", "method": "cosy-plus", "new_head": True,
    "limit": 20, "eval_limit": 4, "shots": 4, "holdout": 0.2, "max_length": 32,
    "epochs": 1, "max_steps": 2, "batch_size": 4, "learning_rate": 1e-3, "warmup": 0.5,
    "decay": "constant", "weight_decay": 0.01, "max_grad_norm": 2.0, "label_smoothing": 0.1,
    "frozen_layers": 2, "frozen_embeddings": False, "pooling": "first", "dropout": 0.2,
    "tokens_per_pass": 99, "gradient_checkpointing": True, "class_weights": {"neutral": 2.0},
    "dev_metric": "macro_f1", "calibrate": False, "trackers": ["tensorboard"],
    "syntax": True, "syntax_width": 100, "gate": True, "matching": True, "red_branch": True,
    "blue_branch": False, "norm_penalty": True, "counterfactual_weight": 0.01,
    "counterfactual_scale": "sum", "rewire": True, "draws": 2, "redraw_to": "padding",
    "redraw_share": 0.5, "extra_loss": "mine.py:loss", "meta": False, "inner_rate": 1e-3,
    "first_order": True, "phrase_weight": 0.5, "phrase_share": 0.3,
    "stride": 9, "max_question_length": 8, "max_answer_length": 5, "scorer": "squad",
}  # fmt: skip
READING = {"lang": "de", "column": {"premise": "first"}}
COMMANDS = """
train --task nli --train {rows} --dev {rows} --test {rows} --phrases {rows} --out a
    --encoder {encoder} --method san --parser {parser} --init {model} --epochs 1 --seed 2 --limit 9
    --eval-limit 3 {reading} --config run.yaml --set warmup=0 --resume
train --task nli --train {rows} --out a --encoder {encoder} --method plain --epochs 1 {reading}
    --overwrite
evaluate {model} {rows} --limit 3 --per-label --json {reading} {running}
predict {model} {rows} --top-k 1 --min-score 0.1 --cache {reading} {running}
parse {rows} --parser {parser} {reading} --device cpu
check {rows} --task nli --json {reading}
adapt {model} --train {rows} --dev {rows} --test {rows} --out b --shots 2 --meta --parser {parser}
    --epochs 1 --seed 2 --limit 9 --eval-limit 3 {reading} --config run.yaml --set warmup=0 --resume
adapt {model} --train {rows} --out b --epochs 1 {reading} --overwrite
probe {model} {rows} --limit 3 --seed 1 --json {reading} {running}
explain {model} {rows} --out why.html --limit 1 {reading} {running}
export a --out c --int8 --check {rows} {reading} --parser {parser} --overwrite
study study.yaml --out d --data . --only plain --shard 1/1 --seed 1 --set epochs=1 --keep-models
study study.yaml --out d --seed 1 --set epochs=1 --dry-run
study study.yaml --out d --seed 1 --set epochs=1 --report-only
parser train {treebank} --out e --config parser.yaml --set epochs=1 --resume
parser train {treebank} --out e --config parser.yaml --set epochs=1 --overwrite
parser evaluate {treebank} --parser e --running-text --json --device cpu
parser clear-cache
train --task nli --train {rows} --unlabelled {rows} --out f --encoder {encoder} --method plain
    --epochs 1 --map-label e=entailment {reading}
adapt f --unlabelled {rows} --out g --epochs 1 {reading}
distil f --train {rows} --unlabelled {rows} --out h --encoder {encoder} --epochs 1 {reading}
predict f {rows} --out answers.xlsx --min-familiarity 0.05 {reading}
evaluate f {rows} --errors wrong.csv --report report.html --overwrite {reading}
suggest f {rows} --count 3 --out chosen.csv --overwrite {reading}
export f --out i --vocabulary {rows} {reading}
export f --out j --format transformers
--version
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [{"first": row.pop("premise"), **row} for row in toys.rows("nli", 24)]
    toys.write_rows(tmp_path / "rows.jsonl", rows)
    (tmp_path / "run.yaml").write_text("batch_size: 4")
    (tmp_path / "mine.py").write_text("def loss(f, others, mask, logits): return f.mean()")


def test_the_functions(trained, quick, tmp_path, monkeypatch):
    rows, parser = "rows.jsonl", quick["parser"]
    data = {"train": rows, "dev": rows, "test": rows, "config": "run.yaml", **READING}
    model = cosy.train(
        task="nli", out="a", phrases=rows, encoder=quick["encoder"], parser=parser,
        init=trained("nli").folder, resume=True, overwrite=False, quiet=True, set={"epochs": 9},
        **data, **SETTINGS,
    )  # fmt: skip
    recorded = json.loads((tmp_path / "a/cosy.json").read_bytes())["settings"]
    assert SETTINGS.items() <= recorded.items()
    assert isinstance(model, cosy.Model) and model.scores.keys() == {"dev", "test"}

    running = {"parser": parser, "device": "cpu", "precision": "fp32"}
    model = cosy.load(path="a", revision=None, **running)
    found = model.predict(rows=rows, top_k=2, min_score=0.01, cache=True, **READING)[0]
    assert found.keys() >= {"id", "label", "score", "scores"} and found["label"] in model.labels
    report = model.evaluate(data=rows, limit=3, per_label=True, **READING)
    assert report["languages"]["de"]["n"] == 3 and "labels" in report
    model.save_pretrained(folder="b")

    options = {"resume": False, "overwrite": True, "quiet": True, "set": {"warmup": 0.5}}
    adapted = cosy.adapt(model="b", out="c", shots=2, meta=True, epochs=1, **data, **options)
    assert adapted.labels == model.labels
    assert cosy.probe(model="a", data=rows, limit=3, seed=1, **READING, **running)["n"] == 3
    page = cosy.explain(model=model, rows=rows, limit=1, **READING)
    page.save(path="why.html")
    assert (tmp_path / "why.html").read_text("utf-8") == page.html

    cosy.train(task="nli", train=rows, out="d", **READING, **quick | {"method": "plain"})
    exporting = {"int8": False, "check": rows, "parser": parser, "overwrite": True}
    assert cosy.export(model="d", out="e", **exporting, **READING)["unchanged"] == 100

    (parse,) = cosy.parse(texts=["The dog sees the cat."], parser=parser, lang="en")
    word = parse.words[1]
    assert isinstance(parse, cosy.Parse) and isinstance(word, cosy.Word)
    assert (parse.text[word.start : word.end], list(parse.sentences)) == (word.text, [range(6)])
    assert (word.tag, word.relation, word.head) == ("NOUN", "nsubj", 2)
    with pytest.raises(cosy.CosyError):
        cosy.load("absent")

    hub = create_autospec(huggingface_hub.HfApi, instance=True)
    hub.create_repo.return_value = huggingface_hub.RepoUrl("owner/toy")
    for name in ("create_repo", "repo_info", "upload_folder"):
        monkeypatch.setattr(huggingface_hub.HfApi, name, getattr(hub, name))
    address = model.push_to_hub(repo_id="owner/toy", private=True, token="t", commit_message="m")
    assert address.endswith("owner/toy") and cosy.__version__


def test_the_commands(trained, quick, treebank, run, tmp_path):
    encoder, parser = str(quick["encoder"]), str(quick["parser"])
    recipe = {"settings": {"task": "nli", "encoder": encoder, "parser": parser}, **READING}
    recipe |= {"train": "rows.jsonl", "test": "rows.jsonl"}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(recipe))
    of_a_parser = {
        "trunk": encoder, "layers": [1], "words_per_language": 999, "holdout": 0.1, "seed": 1,
        "batch_size": 8, "learning_rate": 0.01, "dropout": 0.1, "device": "cpu",
        "precision": "fp32",
    }  # fmt: skip
    (tmp_path / "parser.yaml").write_text(yaml.safe_dump(of_a_parser))
    paths = {"encoder": encoder, "parser": parser, "treebank": treebank}
    paths |= {"model": trained("nli").folder, "rows": "rows.jsonl"}
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    script = COMMANDS.format(
        reading="--lang de --column premise=first",
        running=f"--parser {quoted['parser']} --device cpu --precision fp32",
        **quoted,
    )
    for line in script.replace("\n    ", " ").strip().splitlines():
        outcome = run(*shlex.split(line))
        assert outcome.status == 0, (line, outcome.err)
