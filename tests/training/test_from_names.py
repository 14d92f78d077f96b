"""Train from label names and descriptions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

import cosy
from cosy.arrays import l2_normalize
from cosy.tasks.classify.names import name_prompts
from cosy.tasks.registry import make_reader
from cosy.text.tokens import Tokenizer
from cosy.training.label_files import read_labels
from cosy.training.prototypes import broken_up_label, from_clusters, from_prototypes
from tests import toys

# A toy encoder knows no meanings, so a description must share words with its rows.
DESCRIBED = {
    "A1": "The dog fox sees cat owl.",
    "A2": "The bus ship sees tram van.",
}
CODES = {"animal": "A1", "vehicle": "A2"}
TEST = [row | {"label": CODES[row["label"]]} for row in toys.rows("classify", 60, seed=1)]
TEXTS = [row["text"] for row in toys.rows("classify", 120, seed=2)]
# The toy's names favour one label so much that its pool seems to hold only that one.
FORCED = {"unlabelled": TEXTS, "self_training": True}


@pytest.fixture
def toy(quick):
    return {name: value for name, value in quick.items() if name != "parser"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.yaml", "no: A refusal\n007:\n"),
        ("l.yml", "- no: A refusal\n- 007\n"),
        ("l.json", '{"no": "A refusal", "007": null}'),
        ("l.json", '[{"label": "no", "description": "A refusal"}, "007"]'),
        ("l.csv", "label,description\nno,A refusal\n007,\n"),
    ],
)
def test_each_shape_of_file_is_read(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert read_labels(tmp_path / name, make_reader()) == {"007": "", "no": "A refusal"}


def test_a_file_in_notepads_unicode_is_read(tmp_path):
    (path := tmp_path / "labels.yaml").write_text("café: Où est le menu?\r\n", "utf-16")
    assert read_labels(path, make_reader()) == {"café": "Où est le menu?"}


def test_a_frame_is_read_and_its_labels_can_be_merged():
    frame = pd.DataFrame({"label": ["a", "b", "c"], "description": ["One.", "Two.", None]})
    assert read_labels(frame, make_reader(map_label={"b": "a"})) == {"a": "One. Two.", "c": ""}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: x\na: y", "'a' is listed twice"),
        ("a: [x, y]", "must be one text"),
        ("a: x\nb: y: z", "Cannot read the labels in .*, line 2"),
        ("", "has no labels"),
        ("[]", "has no labels"),
        ("just a line", "Give a list of names"),
    ],
)
def test_a_bad_file_is_explained(text, message, tmp_path):
    (path := tmp_path / "labels.yaml").write_text(text)
    with pytest.raises(cosy.CosyError, match=message):
        read_labels(path, make_reader())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": None}, "Give --train, --labels or both"),
        ({"task": None}, "needs a task"),
        ({"task": "tag"}, "is for --task classify"),
        ({"labels": ["dog"]}, "At least two"),
        ({"labels": ["LABEL_0", "LABEL_1"]}, "Give each a description"),
        ({"train": [{"text": "a", "text_pair": "b", "label": "dog"}]}, "for single texts"),
    ],
)
def test_mistakes_are_explained(options, message, toy):
    with pytest.raises(cosy.CosyError, match=message):
        cosy.train(**{"task": "classify", "labels": ["dog", "bus"]} | options, **toy)


def test_a_compound_is_split_by_the_vocabulary():
    prompts = name_prompts(["dogsees", "follows", "HR", "7"], Tokenizer(toys.wordpiece().to_str()))
    assert "This is about dog sees." in prompts["dogsees"] and "7" not in prompts
    assert "This is about follows." in prompts["follows"] and "HR" in prompts["HR"]


@pytest.mark.parametrize("unlabelled", [None, TEXTS])
def test_descriptions_classify_and_give_no_estimate(unlabelled, toy, tmp_path):
    options = {"task": "classify", "labels": DESCRIBED, "unlabelled": unlabelled, **toy}
    options["self_training"] = bool(unlabelled)
    model = cosy.train(out=tmp_path, test=TEST, **options)
    assert model.scores.keys() == {"test"} and model.scores["test"]["average"]["accuracy"] >= 85
    assert bool(model.training["from_names"]["unlabelled"]) == bool(unlabelled)
    assert np.allclose(
        cosy.load(tmp_path, precision="fp32").predict_proba(TEXTS), model.predict_proba(TEXTS)
    )
    with pytest.raises(cosy.CosyError, match=r"differs from this one in: .*labels\."):
        cosy.train(out=tmp_path, resume=True, **options | {"labels": DESCRIBED | {"A2": "van"}})


def test_dev_rows_give_a_score_and_two_encoders_work(toy, encoders):
    options = toy | {"second_encoder": encoders["bert"]}
    model = cosy.train(task="classify", labels=DESCRIBED, dev=TEST, **options)
    predicted = [row["label"] for row in model.predict([row["text"] for row in TEST])]
    accuracy = 100 * accuracy_score([row["label"] for row in TEST], predicted)
    assert model.scores["dev"]["average"]["accuracy"] == pytest.approx(accuracy) and accuracy >= 85


def test_a_label_without_rows_survives_beside_one_with_rows(toy):
    rows = [row for row in toys.rows("classify", 60) if row["label"] == "animal"]
    labels = {"A2": DESCRIBED["A2"]}
    model = cosy.train(task="classify", labels=labels, train=rows, **FORCED, **toy)
    predicted = [row["label"] for row in model.predict([row["text"] for row in TEST])]
    assert accuracy_score(["animal", "A2"] * 30, predicted) >= 0.85 and not model.scores


def test_with_enough_rows_the_encoder_trains_and_only_rows_are_scored(toy):
    rows, labels = toys.rows("classify", 40), {k: DESCRIBED[code] for k, code in CODES.items()}
    model = cosy.train(task="classify", labels=labels, train=rows, lang="en", **toy)
    assert model.training["epochs"] and model.scores["dev"]["languages"]["en"]["n"] == 40


@pytest.mark.parametrize("rows", [None, [row | {"label": [row["label"]]} for row in TEST[:6]]])
def test_multilabel(rows, toy, tmp_path):
    cosy.train(task="multilabel", labels=DESCRIBED, train=rows, out=tmp_path, **FORCED, **toy)
    predicted = cosy.load(tmp_path).predict([row["text"] for row in TEST])
    pairs = list(zip(predicted, TEST, strict=True))
    assert np.mean([max(p["scores"], key=p["scores"].get) == r["label"] for p, r in pairs]) >= 0.8
    assert 0.5 < np.mean([len(p["labels"]) for p in predicted]) < 1.5


def clusters(shares, count=600):
    """Return noisy names, and rows in three languages that each shift the embeddings."""
    random = np.random.default_rng(0)
    centres, shifts = (l2_normalize(random.normal(size=(n, 48))) for n in (len(shares), 3))
    gold, langs = random.choice(len(shares), count, p=shares), random.integers(3, size=count)
    rows = centres[gold] + 1.5 * shifts[langs] + 0.15 * random.normal(size=(count, 48))
    names = l2_normalize(centres + 0.3 * random.normal(size=centres.shape))
    given = names, rows[:0], np.zeros((0, len(shares)))
    rows = l2_normalize(rows)
    adapted = from_clusters(*given, rows, langs.astype(str).tolist())
    return gold, from_prototypes(*given)(rows), adapted(rows)


def test_unlabelled_rows_correct_the_names_and_keep_a_rare_label():
    gold, before, after = clusters([0.25, 0.25, 0.24, 0.24, 0.02])
    assert accuracy_score(gold, before.argmax(axis=1)) < 0.9
    assert accuracy_score(gold, after.argmax(axis=1)) > 0.95
    assert (after.argmax(axis=1)[gold == 4] == 4).mean() > 0.7
    assert broken_up_label(before, after) is None


def test_rows_of_one_label_do_not_wipe_out_another():
    random = np.random.default_rng(0)
    names, (style,) = np.split(np.eye(3, 48), [2])  # every real text shares a style
    gold = np.arange(200) % 2
    rows = l2_normalize(names[gold] + 2 * style + 0.1 * random.normal(size=(200, 48)))
    linear = from_prototypes(names, rows[:40:2], np.eye(2)[gold[:40:2]])
    assert accuracy_score(gold, linear(rows).argmax(axis=1)) > 0.95


def test_a_pool_of_one_label_is_noticed():
    assert broken_up_label(*clusters([0, 1, 0, 0, 0])[1:]) == 1
