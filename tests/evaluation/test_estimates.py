"""Evaluation without labels, and languages that the encoder does not know."""

import json
from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest

import cosy
from cosy.config.encoders import LABSE, MPNET
from cosy.tasks.examples import Example
from cosy.tasks.training_data import with_training_data
from cosy.text.known_languages import KnownLanguages
from tests import toys

SWAHILI = "Tafadhali niambie kifurushi changu kitafika lini nyumbani kwangu."
GERMAN = "Wann kommt das Paket, das ich letzte Woche bestellt habe?"
DHIVEHI = "އަހަރެންގެ ޕާރުސަލް ކޮބާ"


def test_the_estimate_is_the_mean_score_and_drift_is_against_training(saved, run, tmp_path):
    model = cosy.load(saved("classify"))
    texts = [row["text"] for row in toys.rows("classify", 40, seed=3)[::2]]
    predictions = model.predict(texts)
    (path := tmp_path / "inbox.en.txt").write_text("\n".join(texts))
    result = run("evaluate", saved("classify"), path, "--json")
    own = json.loads(result.out)["estimated"]["en"]
    assert own["accuracy"] == pytest.approx(100 * fmean(p["score"] for p in predictions))
    assert own["unfamiliar"] == 5 * sum(p["familiarity"] < 0.05 for p in predictions)
    assert own["labels"] == {k: 5 * n for k, n in Counter(p["label"] for p in predictions).items()}
    assert own["label_shift"] == pytest.approx(own["labels"]["animal"] - 50)
    assert "--column label=NAME" in result.err
    assert "animal: 50% to" in run("evaluate", saved("classify"), path).out
    for data in (texts, iter(texts), [{"text": text, "label": None} for text in texts]):
        assert model.evaluate(data, lang="en")["estimated"]["en"] == own


@pytest.mark.parametrize("task", ["multilabel", "regress", "tag", "qa", "joint"])
def test_every_task_prints_and_draws_its_estimates(task, saved, run, tmp_path):
    rows = [
        {key: row[key] for key in row.keys() & {"text", "context", "question"}}
        for row in toys.rows(task, 6)
    ]
    data, page = toys.write_rows(tmp_path / "new.de.jsonl", rows), tmp_path / "page.html"
    assert "Estimates without" in run("evaluate", saved(task), data, "--report", page).out
    assert "Estimates without" in page.read_text("utf-8")
    report = cosy.load(saved(task)).evaluate(data)
    assert (report["estimated"]["de"]["accuracy"] is None) == (task in {"regress", "joint"})
    if task == "joint":
        assert report["targets"]["kind"]["training"]["labels"] == {"animal": 50, "vehicle": 50}


def test_labels_that_cannot_be_read_are_still_an_error(saved, run, tmp_path):
    folder = saved("regress")
    data = toys.write_rows(tmp_path / "a.jsonl", [{"text": "The dog.", "score": "high"}])
    assert run("evaluate", folder, data).status == 2
    data = toys.write_rows(tmp_path / "b.jsonl", [{"text": "The dog."}])
    assert "no 'typo'" in run("evaluate", folder, data, "--column", "score=typo").err
    assert "--against needs labels" in run("evaluate", folder, data, "--against", folder).err
    assert run("evaluate", folder, "missing").status == 2


@pytest.mark.parametrize(
    ("encoders", "lang", "text", "name"),
    [
        ([MPNET], "und", SWAHILI, "sw"),
        ([MPNET], "und", "asante sana", None),
        ([MPNET], "und", GERMAN, None),
        ([MPNET], "sw", "asante", "sw"),
        ([MPNET], "my customers", SWAHILI, None),
        ([MPNET, LABSE], "und", SWAHILI, None),
        ([LABSE], "und", DHIVEHI, "Thaana script"),
        ([LABSE], "und", f"{GERMAN} {DHIVEHI[:5]}", None),
    ],
)
def test_only_a_given_or_near_certain_language_is_named(encoders, lang, text, name):
    assert KnownLanguages.of(encoders, ()).unknown(lang, [text]) == name


def as_mpnet(folder):
    model = cosy.load(folder)
    model.task = replace(model.task, settings=model.task.settings.changed(encoder=MPNET))
    return model


def test_an_unknown_language_is_named_and_its_scores_are_low(saved):
    plain, model = cosy.load(saved("classify")), as_mpnet(saved("classify"))
    texts = [SWAHILI, GERMAN]
    (before, german), (after, same) = plain.predict(texts), model.predict(texts)
    assert same == german and "unknown_language" not in before
    assert (after["unknown_language"], after["label"]) == ("sw", before["label"])
    assert after["score"] == pytest.approx(before["score"] / 2 + 0.25)
    assert model.predict_proba(texts)[0].tolist() == [after["scores"][k] for k in model.labels]
    report = model.evaluate(texts)
    assert report["unknown_languages"] == ["sw"]
    assert report["estimated"]["sw"]["accuracy"] == pytest.approx(100 * after["score"])


def test_every_target_is_discounted(saved):
    row = {"text": "The red dog sees the cat.", "lang": "sw"}
    (before,), (after,) = (load(saved("joint")).predict([row]) for load in (cosy.load, as_mpnet))
    assert after["size"] == before["size"] and before["slots"]["spans"]
    assert after["slots"]["spans"][0]["score"] == before["slots"]["spans"][0]["score"] / 2
    assert after["topics"]["scores"]["sight"] == before["topics"]["scores"]["sight"] / 2


def test_a_language_of_the_training_rows_is_known_even_if_they_do_not_name_it(saved):
    model = as_mpnet(saved("classify"))
    rows = [Example(0, "und", "", (SWAHILI,), "animal")]
    model.task = with_training_data(model.task, rows)
    assert "unknown_language" not in model.predict([SWAHILI])[0]
    assert model.task.state.training_shares == {"animal": 50, "vehicle": 50}


def test_a_text_file_is_read_line_by_line_as_predict_reads_it(saved, run, tmp_path):
    lines = ["Hello there, the dog sees the cat.", '"Sorry to ask, the car passes the bus.'] * 5
    (path := tmp_path / "inbox.en.txt").write_text("\n".join(lines))
    outcome = run("evaluate", saved("classify"), path, "--json")
    expected = fmean(row["score"] for row in cosy.load(saved("classify")).predict(lines))
    assert json.loads(outcome.out)["estimated"]["en"]["accuracy"] == pytest.approx(100 * expected)
    assert "header" not in outcome.err
