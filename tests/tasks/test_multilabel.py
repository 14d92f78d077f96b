import numpy as np
import pytest
from sklearn.metrics import f1_score

import cosy
from cosy.arrays import sigmoid
from cosy.tasks.examples import Example
from cosy.tasks.multilabel.thresholds import fit_thresholds
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from tests import toys


def read(path, content):
    path.write_text(content, encoding="utf-8")
    task = make_task(resolve({"task": "multilabel"}))
    _, (examples,) = read_training(
        task, make_reader().for_columns(task.schema.columns).sources(path)
    )
    return [example.gold for example in examples]


def test_scores_are_those_of_scikit_learn():
    labels = tuple("abcd")
    task = toys.with_state(make_task(resolve({"task": "multilabel"})), labels=labels)
    golds, guesses = np.random.default_rng(0).random((2, 50, 4)) < [0.5, 0.3, 0.1, 0.05]
    examples = [Example(0, "en", "", ("",), tuple(np.compress(own, labels))) for own in golds]
    predictions = [{"labels": list(np.compress(own, labels))} for own in guesses]
    oracle = {
        f"{kind}_f1": 100 * f1_score(golds, guesses, average=kind) for kind in ("macro", "micro")
    }
    scored = list(zip(examples, predictions, strict=True))
    assert task.metrics.score(scored) == pytest.approx(oracle)
    means = task.metrics.counts(scored).mean(axis=0)
    assert task.metrics.score_of_counts(means) == pytest.approx(oracle["macro_f1"])


def test_scores_are_calibrated_and_thresholds_are_near_the_best():
    random = np.random.default_rng(0)
    true_logits = random.normal([0, -4], 2, (20_000, 2))
    truths = random.random(true_logits.shape) < sigmoid(true_logits)
    given = 3 * true_logits + 1
    for at, (calibration, threshold) in enumerate(fit_thresholds(given[:2000], truths[:2000])):
        scores = calibration(given[:, at])
        assert np.abs(scores - sigmoid(true_logits[:, at])).mean() < 0.02
        best = max(f1_score(truths[:, at], scores >= own) for own in np.arange(0.1, 0.7, 0.05))
        assert f1_score(truths[:, at], scores >= threshold) > 0.95 * best - 0.01


@pytest.mark.parametrize(("share", "floor"), [(0.2, 0.2), (0.4, 0.4), (0.9, 0.5)])
def test_no_label_goes_to_rows_that_make_it_less_likely_than_usual(share, floor):
    random = np.random.default_rng(0)
    logits = random.normal(np.log(share / (1 - share)), 0.2, (5000, 1))
    ((_, threshold),) = fit_thresholds(logits, random.random(logits.shape) < sigmoid(logits))
    assert floor - 0.02 < threshold < share + 0.05


@pytest.mark.parametrize(
    "content",
    [
        "text,labels\nOne,a;b\nTwo,b\nThree,\n",
        'text,label\nOne,"b, a"\nTwo,b\nThree,\n',
        "text,label\nOne,a#b\nTwo,b\nThree,\nFour,#N/A\n",
        "text,tags\nOne,['a' 'b']\nTwo,['b']\nThree,[]\n",
        "id,text,a,b\n0,One,1,1\n1,Two,0,1\n0,Three,0,0\n1,Four,,\n",
        "text,a,b\nOne,x,X\nTwo,,x\nThree,,\n",
        '{"text": "One", "cats": {"a": 1.0, "b": 1}}\n{"text": "Two", "cats": {"a": 0, "b": 1}}\n'
        '{"text": "Three", "labels": []}\n{"text": "Four", "labels": null}\n',
    ],
    ids=range(7),
)
def test_every_way_of_writing_labels_gives_the_same(tmp_path, content):
    assert read(tmp_path / "rows", content) == [("a", "b"), ("b",), ()]


def test_a_sign_that_is_part_of_a_name_separates_nothing(tmp_path):
    content = 'text,labels\nOne,C#\nTwo,"Food, drink"\n'
    assert read(tmp_path / "rows.csv", content) == [("C#",), ("Food, drink",)]


def test_a_rare_label_is_learnt(quick, tmp_path):
    rows = toys.rows("multilabel", 150)
    for row in rows[:4]:
        row |= {"text": f"What is {row['text']}", "labels": [*row["labels"], "question"]}
    model = cosy.train(task="multilabel", train=rows, out=tmp_path, **quick | {"epochs": 4})
    asked, told = model.predict(["What is The dog sees the van.", "The dog sees the van."], top_k=1)
    assert "question" in asked["labels"] and "question" not in told["labels"]
    assert set(asked["labels"]) <= set(asked["scores"])


def test_epochs_are_scored_with_the_thresholds_that_would_be_saved(quick, tmp_path):
    rows, dev = toys.rows("multilabel", 60), toys.rows("multilabel", 80, seed=1)
    options = quick | {"epochs": 1, "learning_rate": 1e-12}
    model = cosy.train(task="multilabel", train=rows, dev=dev, out=tmp_path, **options)
    saved = cosy.load(tmp_path).evaluate(dev)["average"]["macro_f1"]
    assert model.training["linear_start"] == pytest.approx(saved)
    assert model.training["epochs"][0]["dev_score"] == pytest.approx(saved)


def test_rows_of_units_and_totals_are_not_examples(tmp_path):
    rows = "text,late,broken\n,,\nA,1,0\nB,1,1\nC,0,1\nTotal,2,2\n"
    assert read(tmp_path / "flags.csv", rows) == [("late",), ("broken", "late"), ("broken",)]
    rows = "text,labels,weight\n,,kg\nA,late,1\nB,,2\n"
    assert read(tmp_path / "names.csv", rows) == [("late",), ()]
