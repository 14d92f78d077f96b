"""The paper's methods and baselines, from rows to a saved model."""

import json

import pytest
import safetensors.torch
import torch

import cosy
from cosy.config.methods import METHODS
from tests import toys


def encoder_weights(folder):
    return safetensors.torch.load_file(folder / "model.safetensors")


@pytest.mark.parametrize("method", METHODS)
def test_each_method_saves_whole_and_only_naive_moves_the_embeddings(quick, tmp_path, method):
    rows = toys.rows("nli", 12)
    model = cosy.train(
        task="nli",
        train=rows,
        out=tmp_path,
        holdout=0,
        **toys.applicable(quick | {"method": method}),
    )
    assert cosy.load(tmp_path, precision="fp32").predict(rows) == model.predict(rows)
    before, after = encoder_weights(quick["encoder"]), encoder_weights(tmp_path / "encoder")
    for name in ("embeddings.word_embeddings.weight", "encoder.layer.0.output.dense.weight"):
        assert torch.equal(before[name], after[name]) == (method != "naive")


@pytest.mark.parametrize("task", ["classify", "nli"])
def test_matching_changes_only_a_model_of_pairs(quick, tmp_path, task):
    rows, quick = toys.rows(task, 48), quick | {"holdout": 0}
    ours, papers = (
        cosy.train(task=task, train=rows, out=tmp_path / method, method=method, **quick)
        for method in ("cosy-plus", "cosy")
    )
    scores = [[found["score"] for found in model.predict(rows)] for model in (ours, papers)]
    assert (scores[0] == pytest.approx(scores[1], abs=1e-5)) == (task == "classify")


LOSSES = """
import pathlib
pathlib.Path(__file__).with_name("imported").touch()

def always_vehicle(factual, counterfactuals, mask, logits):
    assert [f.shape for f in counterfactuals] == [factual.shape] * 2 == [(*mask.shape, 32)] * 2
    return -20 * logits.log_softmax(dim=1)[:, 1].mean()

def by_row(factual, counterfactuals, mask, logits):
    return logits[:, 0]

def too_few(logits):
    return logits.sum()
"""


@pytest.fixture
def train_with_loss(quick, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(LOSSES)
    options = quick | {"task": "classify", "train": toys.rows("classify", 32), "epochs": 3}
    return lambda name: cosy.train(out="model", extra_loss=name, holdout=0, **options)


@pytest.mark.parametrize("name", ["mine.py:always_vehicle", "mine:always_vehicle"])
def test_a_loss_of_ones_own_trains_and_is_never_imported_again(train_with_loss, tmp_path, name):
    train_with_loss(name)
    (tmp_path / "imported").unlink()
    rows = toys.rows("classify", 8)
    assert {row["label"] for row in cosy.load("model").predict(rows)} == {"vehicle"}
    cosy.adapt("model", train=rows, out="adapted", quiet=True)
    cosy.train(task="classify", train=rows, init="model", out="later", epochs=1, quiet=True)
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine.py", "must be FILE.py:FUNCTION"),
        ("gone.py:loss", "cannot import gone.py"),
        ("gone:loss", "cannot import gone "),
        ("json:loss", "has no function 'loss'"),
        ("mine.py:too_few", r"must take \(factual, counterfactuals, mask, logits\)"),
        ("mine.py:by_row", r"gave shape \[16\]"),
    ],
)
def test_a_bad_loss_is_explained(train_with_loss, name, message):
    with pytest.raises(cosy.CosyError, match=message):
        train_with_loss(name)


@pytest.mark.parametrize(("task", "new_head"), [("qa", False), ("nli", True), ("nli", False)])
def test_stilt_keeps_the_encoder_and_syntax_and_drops_the_head(trained, tmp_path, task, new_head):
    first = trained(task).folder
    options = {"learning_rate": 1e-12, "max_steps": 1, "new_head": new_head, "quiet": True}
    cosy.train(task="nli", train=toys.rows("nli", 6), init=first, out=tmp_path, **options)
    torch.testing.assert_close(*(encoder_weights(f / "encoder") for f in (first, tmp_path)))
    then, now = (safetensors.torch.load_file(f / "weights.safetensors") for f in (first, tmp_path))
    now = {
        name: now[name]
        for name in now
        if not name.startswith(("heads.main.centre", "heads.main.distance"))
    }
    same = {k for k in now if then[k].shape == now[k].shape and torch.allclose(then[k], now[k])}
    is_kept = task == "nli" and not new_head
    assert now.keys() - same == (
        set() if is_kept else {"heads.main.linear.weight", "heads.main.linear.bias"}
    )


@pytest.mark.parametrize("method", ["plain", "cosy"])
def test_phrase_masking_adds_a_loss_and_nothing_to_the_model(quick, tmp_path, method):
    rows = toys.rows("qa", 8)
    losses, weights = [], []
    for name, weight in (("off", 0), ("on", 1)):
        options = quick | {"method": method, "holdout": 0, "phrase_weight": weight, "epochs": 3}
        cosy.train(task="qa", train=rows, phrases=rows, out=tmp_path / name, **options)
        record = json.loads((tmp_path / name / "cosy.json").read_bytes())["training"]
        losses.append([epoch["loss"] for epoch in record["epochs"]])
        weights.append(encoder_weights(tmp_path / name / "encoder"))
    added = [on - off for off, on in zip(*losses, strict=True)]
    assert 0 < added[-1] < added[0] < 6  # a guess among 250 pieces costs 5.5
    name = "encoder.layer.2.output.dense.weight"
    assert not torch.allclose(weights[0][name], weights[1][name])
    assert len(cosy.load(tmp_path / "on").predict(rows)) == 8


def test_passages_with_no_phrase_are_refused(quick, tmp_path):
    phrases = [{"text": "The dog", "phrases": ["cat"]}]
    with pytest.raises(cosy.CosyError, match="No phrase was found"):
        cosy.train(task="qa", train=toys.rows("qa", 4), phrases=phrases, out=tmp_path, **quick)
