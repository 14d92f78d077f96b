"""A run's estimate and scores mean what they say."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

import cosy
from cosy.sampling import folds
from cosy.tasks.classify.names import names_as_texts
from cosy.tasks.examples import Example
from cosy.tasks.multilabel.thresholds import fit_thresholds
from cosy.tasks.reading import read_source
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.training.duplicates import near_duplicate_groups
from cosy.training.splits import read_splits
from cosy.training.validation import OnDevRows
from tests import toys


def test_a_common_label_is_not_cut_in_half(train, caplog):
    rows = toys.rows("classify", 270)
    model = train(train=rows[::2] + rows[1:30:2], method="plain", learning_rate=1e-4)
    assert model.scores["dev"]["average"]["accuracy"] > 93 and "learnt little" not in caplog.text


def test_one_row_a_label_has_no_estimate(train, tmp_path):
    rows = [{"text": f"The {noun}.", "label": noun} for noun in toys.ANIMALS + toys.VEHICLES]
    assert train(train=rows, method="plain").scores == {}
    assert "cross-validation" not in (tmp_path / "model/README.md").read_text("utf-8")


def test_translations_and_near_duplicates_stay_in_one_fold():
    random = np.random.default_rng(0)
    originals, order = random.normal(size=(40, 64)), random.permutation(40)
    translations = originals[order] + 0.7 * random.normal(size=(40, 64)) + 0.5
    embeddings = np.concatenate([originals, translations, originals[:5] + 0.01])
    sources = [*range(40), *order, *range(5)]
    langs = ["en"] * 40 + ["de"] * 40 + ["en"] * 5
    rows = [Example(index, lang, "", (str(index),)) for index, lang in enumerate(langs)]
    strata = [str(source % 4) for source in sources]
    groups = near_duplicate_groups(rows, strata, embeddings)
    assert len(set(groups)) == len(set(zip(sources, folds(groups, strata, 5), strict=True))) == 40


def test_a_held_out_row_takes_its_translation_along_and_the_card_names_both(train, tmp_path):
    paths = [
        toys.write_rows(
            tmp_path / f"train.{lang}.jsonl",
            [{"id": at, "text": f"{lang} {at}", "label": "ab"[at % 2]} for at in range(50)],
        )
        for lang in ("en", "de")
    ]
    task = make_task(resolve({"task": "classify", "holdout": 0.2}))
    splits = read_splits(task, make_reader(), {"train": paths})[0]
    assert splits.dev and not {row.id for row in splits.dev} & {row.id for row in splits.train}
    train(train=paths, method="plain")
    assert "Training languages: en, de" in (tmp_path / "model/README.md").read_text("utf-8")


def test_labels_that_only_a_number_tells_apart_give_no_rows():
    assert names_as_texts(["1 star", "2 stars", "3 stars", "no_rating"]) == {
        "no_rating": "no rating"
    }
    assert names_as_texts(["1_billing", "2_refund"]) == {
        "1_billing": "billing",
        "2_refund": "refund",
    }


def test_a_rows_confidence_is_that_of_its_least_certain_label(trained, monkeypatch):
    model = cosy.load(trained("multilabel").folder)
    model.task = toys.with_state(model.task, calibration=[(1, 0)] * 3, thresholds=[0.5] * 3)
    logits = np.array([5, 5, -0.04])
    monkeypatch.setattr(model, "outputs", lambda rows: {"logits": [logits] * len(rows)})
    (row,) = cosy.suggest(model, ["The dog sees the cat."], count=1)
    assert row["confidence"] == pytest.approx(0.51, abs=0.001)


def test_a_common_label_is_not_given_on_its_english_share_alone():
    random = np.random.default_rng(0)
    are_true = random.random((4000, 1)) < 0.55
    logits = 2 * (random.normal(size=(4000, 1)) + 2 * are_true - 1) + np.log(0.55 / 0.45)
    ((calibration, threshold),) = fit_thresholds(logits, are_true)
    given = calibration(logits[:, 0]) >= threshold
    assert threshold / (1 - threshold) == pytest.approx(2 * 0.55 / 0.45, rel=0.2)
    assert f1_score(are_true[:, 0], given) > 0.95 * f1_score(are_true, logits > 0) - 0.01


def test_the_starts_logits_never_pass_for_those_of_an_epoch_that_ties(trained):
    model = cosy.load(trained("classify").folder)
    (source,) = (
        make_reader("en").for_columns(model.task.schema.columns).sources(toys.rows("classify", 20))
    )
    examples = read_source(model.task, source, training=False)
    dev = OnDevRows(model, examples, model.featurize(examples), by_rows=False)
    score = dev.start_scores()["accuracy"]
    dev.report(score)
    before = model.task.state.temperature
    for weight in model.backend.network.head.linear.parameters():
        weight.data *= 2
    dev.report(score)
    assert model.task.state.temperature == pytest.approx(2 * before, rel=0.03)


@pytest.mark.parametrize("holdout", [None, 0.3])
def test_a_few_training_rows_in_another_language_do_not_halve_the_estimate(train, holdout):
    rows = [row | {"lang": "en"} for row in toys.rows("classify", 120)]
    swapped = {"animal": "vehicle", "vehicle": "animal"}
    for row in rows[::13]:
        row |= {"lang": "de", "label": swapped[row["label"]]}
    report = train(train=rows, method="plain", holdout=holdout).scores["dev"]
    en, de = (report["languages"][lang] for lang in ("en", "de"))
    right = en["n"] * en["accuracy"] + de["n"] * de["accuracy"]
    assert report["average"]["accuracy"] == pytest.approx(right / (en["n"] + de["n"]))
    assert de["accuracy"] < 50 < report["average"]["accuracy"]
