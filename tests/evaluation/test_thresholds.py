"""Thresholds for a precision: how they are chosen, saved and applied."""

import json
import pickle
from dataclasses import replace
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest

import cosy
from cosy.io.read.rows import Row
from cosy.runtime.evaluation.precision import find_thresholds, min_scores_of
from cosy.runtime.evaluation.tables import extra_tables
from cosy.runtime.predictions import PredictOptions
from cosy.tasks.examples import Example
from cosy.tasks.min_scores import MinScores
from cosy.tasks.registry import make_task, resolve
from tests import toys
from tests.runtime.servers import local_client

GERMAN, ENGLISH = "Wo bleibt eigentlich mein Paket?", "Where is the parcel that I ordered?"
GREEK = "Πού είναι το δέμα μου;"
TASK = make_task(resolve({"task": "classify"}))


def simulated(lang, count, power, seed=0):
    """An answer with the score `s` is right with the probability `s ** power`."""
    draw = np.random.default_rng(seed)
    scores = draw.uniform(0.3, 1, count)
    golds = np.where(draw.random(count) < scores**power, "a", "b")
    return [
        (Example(i, lang, "", ("text",), str(gold)), {"label": "a", "score": float(score)})
        for i, (gold, score) in enumerate(zip(golds, scores, strict=True))
    ]


def test_each_language_reaches_the_target_in_expectation():
    found = find_thresholds(TASK, simulated("de", 4000, 1) + simulated("sw", 4000, 3, 1), 0.8)
    for lang, power in [("de", 1), ("sw", 3)]:
        level = found["languages"][lang]["threshold"]
        exact = (1 - level ** (power + 1)) / (power + 1) / (1 - level)
        assert exact == pytest.approx(0.8, abs=0.02)
    assert found["other"] == found["languages"]["sw"]["threshold"]


def test_too_few_rows_and_a_hopeless_language_are_told_apart():
    hopeless = [(replace(e, gold="b"), p) for e, p in simulated("am", 200, 1)]
    found = find_thresholds(TASK, simulated("de", 900, 1) + simulated("fi", 20, 0) + hopeless, 0.9)
    statuses = {lang: own["status"] for lang, own in found["languages"].items()}
    assert statuses == {"am": "out of reach", "de": "found", "fi": "too few rows"}
    assert "too few rows to tell in 'fi'" in " ".join(extra_tables({"thresholds": found})[0].notes)
    assert min_scores_of(found, (), None).languages.keys() == {"am", "de"}


@pytest.mark.parametrize(
    ("text", "lang", "score", "is_kept"),
    [
        (GERMAN, "und", 0.6, True),
        (GERMAN, "und", 0.4, False),
        (ENGLISH, "und", 0.6, False),
        (ENGLISH, "de-AT", 0.6, True),
        (GREEK, "und", 0.8, False),
        (GREEK, "und", 0.95, True),
        (GERMAN, "am", 1.0, False),
        (GERMAN, "om", 0.5, False),  # its threshold is for scores that were halved
        (GERMAN, "om", 0.7, True),
    ],
)
def test_a_row_gets_the_threshold_of_its_language(text, lang, score, is_kept):
    languages = {"de": 0.5, "en": 0.7, "am": 1, "om": 0.3}
    own = MinScores(precision_target=0.9, languages=languages, other=0.9, unknown=("om",))
    task, example = replace(TASK, min_scores={None: own}), Example(0, lang, "", (text,))

    def label(min_score):
        row, stream = Row({}, "", 0, lang, task.schema.columns), [{"label": "a", "score": score}]
        return PredictOptions(None, min_score).result(task, row, example, iter(stream))["label"]

    assert (label(None) == "a") == is_kept and label(0) == "a"


def noisy(model, task, count=200):
    """Rows whose gold is the model's own answer, except for its least confident third."""
    rows = [row | {"lang": "en"} for row in toys.rows(task, count, seed=5)]
    texts = [{k: v for k, v in row.items() if k in {"text", "context", "question"}} for row in rows]
    predictions = model.predict(texts)
    decoder = model.task.decoder
    order = np.argsort([np.mean(decoder.answer_scores(p) or [0]) for p in predictions])
    wrong = {
        "classify": {"label": "neither"},
        "multilabel": {"labels": []},
        "tag": {"spans": []},
        "qa": {"answers": []},
    }
    for rank, index in enumerate(order):
        own = predictions[index]
        right = {"answers": [own["answer"]]} if task == "qa" else {k: own[k] for k in wrong[task]}
        rows[index] |= wrong[task] if rank < count // 3 else right
    if task == "multilabel":  # one row's labels may have very different scores
        low = np.quantile([s for p in predictions for s in decoder.answer_scores(p)], 1 / 3)
        for row, own in zip(rows, predictions, strict=True):
            row["labels"] = [name for name in own["labels"] if own["scores"][name] > low]
    return rows, [text | {"lang": "en"} for text in texts]


@pytest.mark.parametrize("task", ["classify", "multilabel", "tag", "qa"])
def test_saved_thresholds_give_the_reported_coverage(task, copied):
    model = cosy.load(folder := copied(task))
    rows, texts = noisy(model, task, 90)
    report = model.evaluate(rows, precision_target=0.8, save_thresholds=True)
    own, again = report["thresholds"]["languages"]["en"], cosy.load(folder)

    def answers(predictions):
        if task in {"classify", "qa"}:
            return sum(bool(p.get("label") or p.get("answer")) for p in predictions)
        return sum(len(p["spans" if task == "tag" else "labels"]) for p in predictions)

    kept = again.predict(texts)
    assert answers(kept) == own["kept"] < own["n"] == answers(again.predict(texts, min_score=0))
    assert kept == model.predict(texts) == again.predict(texts, min_score=own["threshold"])
    assert again.evaluate(rows)["average"] == report["average"]


@pytest.fixture
def strict(copied):
    """A classifier's folder, with thresholds that withhold every answer."""
    manifest = json.loads((path := copied("classify") / "cosy.json").read_bytes())
    own = {"precision_target": 0.9, "languages": {"en": 1}, "other": 0.9}
    path.write_text(json.dumps(manifest | {"min_scores": {"main": own}}))
    return path.parent


def test_copies_carry_the_thresholds_and_new_weights_do_not(strict, run, tmp_path):
    model, rows = cosy.load(strict), toys.rows("classify", 120)
    model.save_pretrained(tmp_path / "copy")
    cosy.export(strict, out=tmp_path / "export", quiet=True)
    copies = [cosy.load(tmp_path / name) for name in ("copy", "export")]
    for copy in [*copies, pickle.loads(pickle.dumps(model))]:
        assert copy.predict([ENGLISH])[0]["label"] is None
    adapted = cosy.adapt(strict, train=rows[:8], epochs=1, quiet=True)
    student = cosy.distil(model, static=True, unlabelled=[row["text"] for row in rows], quiet=True)
    assert all(new.predict([ENGLISH])[0]["label"] for new in (adapted, student))
    assert cosy.explain(model, [ENGLISH]).rows[0]["label"]
    assert json.loads(run("predict", strict, stdin=ENGLISH).out)["label"] is None
    assert json.loads(run("predict", strict, "--min-score", 0, stdin=ENGLISH).out)["label"]


def test_the_server_applies_saved_thresholds_unless_a_request_overrides_them(strict):
    with local_client(cosy.load(strict)) as client:
        bodies = [{"inputs": ENGLISH}, {"inputs": ENGLISH, "min_score": 0}]
        saved, given = (client.post("/predict", json=body).json() for body in bodies)
    assert saved["predictions"][0]["label"] is None and given["predictions"][0]["label"]


def test_a_static_student_applies_thresholds_around_a_broken_row(saved, tmp_path):
    pool = [row["text"] for row in toys.rows("classify", 200)]
    student = cosy.distil(saved("classify"), static=True, unlabelled=pool, quiet=True)
    rows, _ = noisy(student, "classify")
    found = student.evaluate(rows, precision_target=0.8, save_thresholds=True)["thresholds"]
    student.save_pretrained(tmp_path / "tiny")
    loaded = cosy.load(tmp_path / "tiny")
    predictions = loaded.predict(["", *(row["text"] for row in rows)], lang="en")
    assert sum(bool(p["label"]) for p in predictions) == found["languages"]["en"]["kept"] < 200
    assert loaded.evaluate([GREEK] * 3)["unknown_languages"] == ["el"]


def test_each_target_has_its_own_thresholds(copied, run, tmp_path):
    folder = copied("joint")
    model, texts = cosy.load(folder), [row["text"] for row in toys.rows("joint", 60)]
    rows = [
        {"text": text, "kind": p["kind"]["label"], "slots": p["slots"]["spans"], "size": 10}
        for text, p in zip(texts, model.predict(texts), strict=True)
    ]
    data = toys.write_rows(tmp_path / "dev.en.jsonl", rows)
    result = run("evaluate", folder, data, "--precision-target", 0.8, "--save-thresholds")
    assert result.out.count("Thresholds for a precision of 80%") == 2
    again = cosy.load(folder)
    assert again.task.min_scores.keys() == {"kind", "slots"}
    strict = again.task.min_scores["kind"].model_copy(update={"languages": {"en": 1}})
    again.task = replace(again.task, min_scores={**again.task.min_scores, "kind": strict})
    predictions = again.predict(texts, lang="en")
    assert [p["slots"]["spans"] for p in predictions] == [row["slots"] for row in rows]
    assert not any(p["kind"]["label"] for p in predictions)


def test_an_old_format_takes_thresholds_and_keeps_its_files(tmp_path):
    folder = copytree(Path(__file__).parents[1] / "fixtures/format-3/tag", tmp_path / "old")
    model, before = cosy.load(folder), json.loads((folder / "cosy.json").read_bytes())
    model.evaluate(noisy(model, "tag", 60)[0], precision_target=0.7, save_thresholds=True)
    after = json.loads((folder / "cosy.json").read_bytes())
    assert after.pop("min_scores") and after == before
    assert cosy.load(folder).task.min_scores == model.task.min_scores


def test_what_cannot_be_saved_is_refused(copied, saved):
    model, rows = cosy.load(folder := copied("classify")), toys.rows("classify", 10)
    before = (folder / "cosy.json").read_bytes()
    for options, message in [
        ({"precision_target": 95}, "between 0 and 1"),
        ({}, "needs a target"),
        ({"precision_target": 0.9}, "none was saved"),
    ]:
        with pytest.raises(cosy.CosyError, match=message):
            model.evaluate(rows, save_thresholds=True, **options)
    assert (folder / "cosy.json").read_bytes() == before
    with pytest.raises(cosy.CosyError, match="gives no scores"):
        cosy.load(saved("regress")).evaluate(rows, precision_target=0.9)
    cosy.load(saved("tag")).save_pretrained(folder)
    with pytest.raises(cosy.CosyError, match="another model"):
        model.evaluate(rows, precision_target=0.9, save_thresholds=True)
