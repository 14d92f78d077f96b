"""A machine with bf16 chooses it unasked, so every kind of work is tried in it on any machine."""

import random

import pytest
import torch

import cosy
from cosy.config.groups import ParserSettings
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.training.parser_run import train_parser
from tests import toys


@pytest.mark.parametrize("task", ["nli", "qa"])
def test_a_model_is_adapted_probed_and_explained(trained, tmp_path, task):
    rows, folder = toys.rows(task, 8), trained(task).folder
    losses = {}
    for precision in ("fp32", "bf16"):
        options = {"meta": True, "epochs": 1, "holdout": 0, "precision": precision, "quiet": True}
        model = cosy.adapt(folder, train=rows, out=tmp_path / precision, **options)
        losses[precision] = model.training["epochs"][0]["loss"]
    assert losses["bf16"] == pytest.approx(losses["fp32"], rel=0.05)
    assert "nsubj" in cosy.explain(model, rows[:1]).html
    rounded, exact = (cosy.probe(folder, rows, precision=p)["features"] for p in ("bf16", "fp32"))
    assert rounded != exact and rounded == pytest.approx(exact, abs=0.05)


def test_phrases_are_masked(quick, tmp_path, monkeypatch):
    forward, inputs = Encoder.forward, []

    def watched(self, ids, *others, **options):
        inputs.extend([token for token in row if token != self.pad_id] for row in ids.tolist())
        return forward(self, ids, *others, **options)

    monkeypatch.setattr(Encoder, "forward", watched)
    text, options = "The red fox sees the dog.", quick | {"precision": "bf16", "holdout": 0}
    phrases = [{"text": text, "phrases": ["red fox"]}]
    model = cosy.train(
        task="qa", train=toys.rows("qa", 2), phrases=phrases, out=tmp_path, **options
    )
    tokenizer = model.backend.tokenizer
    expected = tokenizer.frame(tokenizer.tokenize([text])[0].ids).ids.tolist()
    expected[2:4] = [tokenizer.mask_id] * 2
    assert {tuple(row) for row in inputs if tokenizer.mask_id in row} == {tuple(expected)}


def test_a_parser_learns(encoders, tmp_path):
    draw = random.Random(0)
    chosen = ParserSettings(
        trunk=encoders["xlm-roberta"], layers=(1, 2), batch_size=8, epochs=2, precision="bf16"
    )
    sentences = [toys.sentence(draw) for _ in range(24)]
    _, history = train_parser({tmp_path / "en_toy.conllu": sentences}, chosen)
    assert history[1].loss < history[0].loss


@pytest.mark.parametrize("task", toys.TASKS)
def test_no_float64_reaches_the_device(task, quick, tmp_path, monkeypatch):
    """Apple's GPUs have none."""
    tensor, sent = Hardware.tensor, set()

    def watched(self, array):
        sent.add(array.dtype.name)
        return tensor(self, array)

    monkeypatch.setattr(Hardware, "tensor", watched)
    rows, pool = toys.rows(task, 16), toys.rows(task, 8, seed=5)
    model = cosy.train(task=task, train=rows, unlabelled=pool, out=tmp_path, **quick)
    model.predict(pool)
    held = {value.dtype for value in model.backend.network.state_dict().values()}
    assert "float32" in sent and "float64" not in sent and torch.float64 not in held
