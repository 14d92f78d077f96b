import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import cosy

FIXTURES = Path(__file__).parents[1] / "fixtures"


def nearly(value):
    if isinstance(value, list):
        return list(map(nearly, value))
    if isinstance(value, dict):
        return {key: nearly(own) for key, own in value.items()}
    return pytest.approx(value, abs=1e-5)


def assert_predicts_as_it_did(name, model):
    lines = (FIXTURES / f"{name}.expected.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    predictions = model.predict([case["row"] for case in cases])
    for case, prediction in zip(cases, predictions, strict=True):
        for key, expected in case["prediction"].items():
            assert prediction[key] == nearly(expected), key


@pytest.mark.pretrained
@pytest.mark.parametrize(
    "name", ["format-1/classify", "format-1/nli", "format-1/qa", "format-2/qa"]
)
def test_a_released_model_with_the_builtin_parser_predicts_as_it_did(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "model")
    shutil.copytree(FIXTURES / "format-1/parser", folder / "parser")
    model = cosy.load(folder, device="cpu")
    if name == "format-1/qa":  # one answer was a letter inside a word, which cleaning corrects
        model.task = replace(model.task, settings=model.task.settings.changed(clean=False))
    assert_predicts_as_it_did(name, model)


@pytest.mark.parametrize(
    "name",
    ["format-1/export", "format-2/export", "format-2/nli"]
    + [f"format-3/{name}" for name in ("classify", "multilabel", "regress", "tag", "export")]
    + [f"format-4/{name}" for name in ("classify", "names", "targets", "export", "static")],
)
def test_a_released_model_that_needs_no_download_predicts_as_it_did(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "model")
    assert_predicts_as_it_did(name, cosy.load(folder, device="cpu"))
