import json
import shutil
from pathlib import Path

import pytest

import cosy

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1"


def assert_predicts_as_it_did(folder):
    lines = (FORMAT_1 / f"{folder.name}.expected.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    predictions = cosy.load(folder, device="cpu").predict([case["row"] for case in cases])
    for case, prediction in zip(cases, predictions, strict=True):
        for key, expected in case["prediction"].items():
            assert prediction[key] == pytest.approx(expected, abs=1e-5), key


@pytest.mark.pretrained
@pytest.mark.parametrize("task", ["classify", "nli", "qa"])
def test_a_model_in_format_1_predicts_as_it_did(task, tmp_path):
    folder = shutil.copytree(FORMAT_1 / task, tmp_path / task)
    shutil.copytree(FORMAT_1 / "parser", folder / "parser")
    assert_predicts_as_it_did(folder)


def test_an_export_in_format_1_predicts_as_it_did(tmp_path):
    assert_predicts_as_it_did(shutil.copytree(FORMAT_1 / "export", tmp_path / "export"))
