"""A machine with bf16 chooses it unasked, so every kind of work is tried in it on any machine."""

import math
import random

import pytest

import cosy
from cosy.settings import ParserSettings
from cosy.training.parser import train_parser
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


def test_phrases_are_masked(quick, tmp_path):
    rows = toys.rows("qa", 8)
    options = quick | {"precision": "bf16", "holdout": 0}
    model = cosy.train(task="qa", train=rows, phrases=rows, out=tmp_path, **options)
    assert math.isfinite(model.training["epochs"][0]["loss"])


def test_a_parser_learns(encoders, tmp_path):
    draw = random.Random(0)
    chosen = ParserSettings(
        trunk=encoders["xlm-roberta"], layers=(1, 2), batch_size=8, epochs=2, precision="bf16"
    )
    sentences = [toys.sentence(draw) for _ in range(24)]
    _, history = train_parser({tmp_path / "en_toy.conllu": sentences}, chosen)
    assert history[1].loss < history[0].loss
