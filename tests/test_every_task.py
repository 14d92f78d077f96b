"""What each of the six tasks must do alike."""

import json
import re

import pytest

import cosy
from tests import toys

pytestmark = pytest.mark.parametrize("task", toys.TASKS)

ANSWERS = {"label", "labels", "score", "spans", "answers"}


def unlabelled(task, count):
    rows = toys.rows(task, count, seed=2)
    return [{key: row[key] for key in row.keys() - ANSWERS} | {"lang": "de"} for row in rows]


def main_score(model, task):
    return model.evaluate(toys.rows(task, 40, seed=1))["average"][model.task.metrics.main]


def test_it_learns_and_is_the_same_once_saved(task, trained):
    model, folder = trained(task)
    rows = toys.rows(task, 10, seed=1)
    assert main_score(model, task) > 85
    assert all(map(model.task.decoder.agree, model.predict(rows), cosy.load(folder).predict(rows)))


def test_it_is_explained(task, trained):
    model, rows = trained(task).model, toys.rows(task, 1, seed=1)
    page = cosy.explain(model, rows).html
    (heading,) = re.findall(r"<h2[^>]*>(.*?)</h2>", page, re.DOTALL)
    headline = model.task.decoder.headline(model.predict(rows)[0])
    assert "nsubj" in page and f">{headline}<" in heading


def test_it_adapts_to_unlabelled_text_alone_and_forgets_nothing(task, trained, tmp_path):
    pool = unlabelled(task, 30)
    options = {"self_training": True, "epochs": 1, "quiet": True}
    model = cosy.adapt(trained(task).folder, unlabelled=pool, out=tmp_path, **options)
    record = model.training["unlabelled"]
    assert record["languages"]["de"]["rows"] == record["rows"] > 20
    assert main_score(model, task) > 85
    assert "| de |" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_a_student_with_another_tokenizer_learns_it(task, trained, encoders, tmp_path, caplog):
    data = {"train": toys.rows(task, 60), "unlabelled": unlabelled(task, 100)}
    options = {"encoder": encoders["bert"], "learning_rate": 5e-3, "max_length": 64, "quiet": True}
    # No dev rows: on six, rounding decides whether the run goes back to its linear start.
    student = cosy.distil(trained(task).folder, out=tmp_path, holdout=0, **data, **options)
    assert student.syntax is None and main_score(cosy.load(tmp_path), task) > 85
    assert "Leave out --unlabelled" not in caplog.text
    compared = student.training["teacher"]
    assert compared["languages"]["de"]["agreement"] > 50
    assert compared["student"]["rows_per_second"] > 0


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_suggested_rows_are_read_back_as_the_models_guesses(task, suffix, trained, tmp_path):
    model, sheet = trained(task).model, tmp_path / f"rows.{suffix}"
    assert len(cosy.suggest(model, unlabelled(task, 40), count=12, out=sheet)) == 12
    scores = model.evaluate(sheet)["languages"]["de"]
    assert scores["n"] == 12
    assert scores["mae"] < 0.1 if task == "regress" else scores[model.task.metrics.main] == 100


def test_the_wrong_rows_are_written_and_read_back(task, trained, run, tmp_path):
    rows = toys.rows(task, 8, seed=1)
    wrong = {
        "label": "vehicle" if task == "classify" else "neutral",
        "labels": [],
        "score": 500,
        "spans": [{"start": 0, "end": 3, "label": "animal"}],
        "answers": [{"text": "passes"}],
    }
    rows[0] |= {key: wrong[key] for key in rows[0].keys() & wrong}
    data, sheet, page = (
        toys.write_rows(tmp_path / "rows.jsonl", rows),
        tmp_path / "wrong.jsonl",
        tmp_path / "page.html",
    )
    assert (
        run("evaluate", trained(task).folder, data, "--errors", sheet, "--report", page).status == 0
    )
    written = list(map(json.loads, sheet.read_text().splitlines()))
    assert 0 in [row["id"] for row in written] and len(written) < 4
    assert f"{len(written)} of 8 rows are wrong" in page.read_text(encoding="utf-8")
    assert trained(task).model.evaluate(sheet)["languages"]["und"]["n"] == len(written)
    assert "--overwrite" in run("evaluate", trained(task).folder, data, "--errors", sheet).err


def test_a_broken_row_has_an_empty_prediction_in_its_place(task, trained):
    model, (row,) = trained(task).model, unlabelled(task, 1)
    first, nothing, number, last = model.predict([row, None, 7, row])
    assert "error" not in first and model.task.decoder.agree(first, last)
    assert nothing["error"] == "rows[1]: the row is empty." and number["id"] == 2
    assert nothing.keys() - {"error"} == first.keys() - {"truncated"}
