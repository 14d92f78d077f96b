import json

import numpy as np
import pytest
import torch

import cosy
from cosy.config.methods import PAPERS_TRAINING
from cosy.tasks.classify.calibration import calibration, fit_temperature
from tests import toys


@pytest.mark.parametrize("temperature", [0.4, 1, 3])
def test_the_temperature_that_made_the_labels_is_found(temperature):
    torch.manual_seed(0)
    logits = 2 * torch.randn(5000, 4)
    targets = torch.distributions.Categorical(logits=logits / temperature).sample().tolist()
    assert fit_temperature(logits.numpy(), targets) == pytest.approx(temperature, rel=0.06)


def test_eight_right_answers_earn_nine_chances_in_ten():
    temperature = fit_temperature(np.tile([3.0, 0.0], (8, 1)), [0] * 8)
    assert 1 / (1 + np.exp(-3 / temperature)) == pytest.approx(0.9, abs=0.003)


def test_the_error_and_the_thresholds():
    found = calibration([0.55, 0.55, 0.9, 0.94], [True, False, True, True])
    assert found["error"] == pytest.approx(100 * (0.5 * 0.05 + 0.5 * 0.08))
    assert found["thresholds"]["0.5"] == {"coverage": 100, "accuracy": 75}
    assert found["thresholds"]["0.9"] == {"coverage": 50, "accuracy": 100}
    assert found["thresholds"]["0.95"] == {"coverage": 0, "accuracy": None}


def test_a_model_is_calibrated_on_its_dev_rows_and_stays_so(quick, tmp_path):
    dev = toys.rows("classify", 40, seed=1)
    for row in dev[:10]:  # so that no model is right more than three times in four
        row["label"] = "vehicle" if row["label"] == "animal" else "animal"
    options = quick | {"task": "classify", "train": toys.rows("classify", 64), "epochs": 6}
    options = toys.applicable(options | PAPERS_TRAINING | {"method": "plain"})
    excess = {}
    for name in ("true", "false"):
        cosy.train(dev=dev, out=tmp_path / name, calibrate=name, **options)
        model = cosy.load(tmp_path / name)
        sureness = 100 * np.mean([row["score"] for row in model.predict(dev)])
        excess[name] = sureness - model.evaluate(dev)["average"]["accuracy"]
    assert abs(excess["true"]) < 3 < 10 < abs(excess["false"])


@pytest.mark.parametrize(
    ("task", "empty"), [("nli", {"label": None}), ("qa", {"answer": "", "start": 0, "end": 0})]
)
def test_min_score_empties_only_what_is_below_it(trained, run, tmp_path, task, empty):
    rows = toys.write_rows(tmp_path / "rows.jsonl", toys.rows(task, 3, seed=4))
    usual = trained(task).model.predict(rows)
    lowest, middle, _ = sorted(row["score"] for row in usual)
    printed = run("predict", trained(task).folder, rows, "--min-score", (lowest + middle) / 2).out
    expected = [row | empty if row["score"] == lowest else row for row in usual]
    assert list(map(json.loads, printed.splitlines())) == expected
    assert "from 0 to 1" in run("predict", trained(task).folder, rows, "--min-score", 90).err


@pytest.mark.parametrize(
    ("weights", "chance"), [(None, 0.2), ("balanced", 0.5), (["1=16"], 0.8), ({1: 4}, 0.5)]
)
def test_class_weights_move_the_odds_by_their_ratio(quick, tmp_path, weights, chance):
    rows = [{"text": "The dog", "label": int(at % 5 == 0)} for at in range(20)]
    options = toys.applicable(
        quick | {"method": "plain", "holdout": 0, "epochs": 40, "batch_size": 20}
    )
    model = cosy.train(task="classify", train=rows, out=tmp_path, class_weights=weights, **options)
    assert model.predict(["The dog"])[0]["scores"]["1"] == pytest.approx(chance, abs=0.07)


def test_dev_metric_is_the_score_that_picks_the_epoch(quick, tmp_path):
    dev = [{"text": "The dog", "label": label} for label in ("animal", "animal", "vehicle")]
    options = quick | {"dev": dev, "dev_metric": "macro_f1", "max_steps": 1}
    model = cosy.train(task="classify", train=toys.rows("classify", 4), out=tmp_path, **options)
    (epoch,) = json.loads((tmp_path / "cosy.json").read_bytes())["training"]["epochs"]
    scores = model.scores["dev"]["average"]
    assert epoch["dev_score"] == scores["macro_f1"] != scores["accuracy"]


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("qa", {"dev_metric": "accuracy"}, "Choose from 'exact_match', 'f1'"),
        ("qa", {"class_weights": "balanced"}, "class_weights would do nothing"),
        ("classify", {"class_weights": {"plant": 2}}, "names 'plant', but the labels are"),
    ],
)
def test_a_setting_that_does_not_fit_is_explained(quick, tmp_path, task, options, message):
    with pytest.raises(cosy.CosyError, match=message):
        cosy.train(task=task, train=toys.rows(task, 4), out=tmp_path, **quick, **options)
