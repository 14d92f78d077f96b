"""Whole models on text as people write it."""

import json
import random
import shutil
import unicodedata
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cosy
from cosy.runtime import selection
from tests import toys

DOG, BUS = "The dog sees the cat.", "The bus follows the tram."
FOOTER = "Best regards,\nMaria\n\nThis message is intended only for the named recipient."
MAILS = {
    "signature": f"Hello,\n\nI hope you are having a good week. {DOG}\n\n{FOOTER}",
    "reply": f"{DOG}\n\nOn 3 May 2025, Sam wrote:\n> {BUS} {BUS}\n> {BUS}",
    "forward": f"Please see the message below.\n\nFrom: a@example.com\nDate: 3 May 2025\n\n{DOG}",
    "html": f"<div>Dear colleagues,<br>{DOG}</div><blockquote>{BUS} {BUS}</blockquote>",
    "end": "We spent two lovely weeks by the sea. " * 30 + DOG,
}


def answers(model, rows):
    return [{**row, "id": None} for row in model.predict(rows)]


def spans(model, text):
    return [(span["text"], span["label"]) for span in model.predict([text])[0]["spans"]]


@pytest.fixture(scope="module")
def classifier(quick):
    options = quick | {"method": "plain", "epochs": 3, "learning_rate": 1e-3, "max_length": 64}
    return cosy.train(task="classify", train=toys.rows("classify", 80), **toys.applicable(options))


@pytest.mark.parametrize("task", ["classify", "multilabel", "regress"])
def test_how_a_text_is_typed_changes_no_prediction(task, trained):
    plain = "The dog sees the caté."
    typed = [
        unicodedata.normalize("NFD", plain),
        "The do\u00adg se\u200bes the ｃａｔé.",
        "<html><p class='bus'>The <b>dog</b> sees the cat&eacute;.</p></html>",
    ]
    model = trained(task).model
    for text in typed:
        assert answers(model, [text]) == answers(model, [plain])


@pytest.mark.parametrize("kind", MAILS)
def test_a_mail_gets_the_prediction_of_its_point(classifier, kind):
    assert answers(classifier, [MAILS[kind]]) == answers(classifier, [DOG])
    np.testing.assert_allclose(
        classifier.encode([MAILS[kind]]), classifier.encode([DOG]), atol=1e-5
    )


def test_a_saved_model_and_its_export_clean_alike(classifier, tmp_path):
    classifier.save_pretrained(tmp_path / "model")
    cosy.export(tmp_path / "model", out=tmp_path / "export")
    (expected,) = classifier.predict([DOG])
    for name in ("model", "export"):
        precision = {"precision": "fp32"}
        for found in cosy.load(tmp_path / name, **precision).predict(list(MAILS.values())):
            assert found["scores"] == pytest.approx(expected["scores"], abs=1e-4)


def test_training_on_mails_learns_from_their_point_and_not_what_they_quote(quick):
    rows, draw = toys.rows("classify", 60), random.Random(0)
    quoted = {"animal": toys.VEHICLES, "vehicle": toys.ANIMALS}
    mails = [
        row
        | {
            "text": f"Hello,\n\n{row['text']}\n\n"
            + f"> {toys.sentence(draw, quoted[row['label']]).text}\n" * 3
        }
        for row in rows
    ]
    options = toys.applicable(
        quick | {"task": "classify", "method": "plain", "learning_rate": 1e-4}
    )
    scores = [
        cosy.train(train=mails, clean=clean, **options).evaluate(rows)["average"]["accuracy"]
        for clean in (True, False)
    ]
    assert scores[0] > 90 > 50 > scores[1]


def test_a_long_text_is_read_to_its_end_and_up_to_the_limit(trained, classifier, monkeypatch):
    text = f"{DOG} " * 40 + f"{BUS} " * 8
    (found,) = trained("multilabel").model.predict([text])
    assert {"animal", "vehicle"} <= set(found["labels"]) and "truncated" not in found
    assert classifier.predict([f"{DOG} " * 12 + f"{BUS} " * 80])[0]["label"] == "vehicle"
    monkeypatch.setattr(selection, "MAX_VISIBLE_CHARACTERS", 200)
    (found,) = trained("multilabel").model.predict([text])
    assert "vehicle" not in found["labels"] and found["truncated"]


def test_a_short_text_takes_one_pass(classifier):
    passes = []
    with classifier.backend.network.encoder.register_forward_hook(lambda *_: passes.append(1)):
        classifier.predict([DOG, BUS])
    assert len(passes) == 1


def test_one_setting_turns_cleaning_off_and_adapting_keeps_it(quick, classifier, tmp_path):
    options = toys.applicable(quick | {"method": "plain", "clean": False})
    cosy.train(task="classify", train=toys.rows("classify", 20), out=tmp_path / "off", **options)
    classifier.save_pretrained(tmp_path / "on")
    for name, cleaning in {"off": "none", "on": "full"}.items():
        cosy.adapt(
            tmp_path / name, train=toys.rows("classify", 4), out=tmp_path / f"{name}2", quiet=True
        )
        manifest = json.loads((tmp_path / f"{name}2/cosy.json").read_bytes())
        assert manifest["encoder"]["cleaning"] == cleaning
        model = cosy.load(tmp_path / f"{name}2")
        assert (answers(model, [f"<p>{DOG}</p>"]) == answers(model, [DOG])) == (name == "on")


@pytest.mark.parametrize("name", ["classify", "export"])
def test_an_older_model_only_has_its_characters_normalised(name, tmp_path):
    model = cosy.load(
        shutil.copytree(Path(__file__).parent / "fixtures/format-3" / name, tmp_path / "m")
    )
    assert answers(model, ["The d\u00adog sees the cat."]) == answers(model, [DOG])
    assert answers(model, [f"<p>{DOG}</p>"]) != answers(model, [DOG])


def test_a_paragraph_gets_the_spans_of_its_sentences(trained):
    model, texts = trained("tag").model, [row["text"] for row in toys.rows("tag", 12, seed=4)]
    assert spans(model, " ".join(texts)) == [span for text in texts for span in spans(model, text)]


def test_spans_index_the_markup_and_never_cross_a_blank_line(trained):
    model = trained("tag").model
    text = "<p class='dog'>The <b>d\u00adog</b> sees the b&#117;s.</p>"
    assert spans(model, text) == [
        ("d\u00adog", "animal"),
        ("sees the", "deed"),
        ("b&#117;s", "vehicle"),
    ]
    assert ("sees\nthe", "deed") in spans(model, "The dog sees\nthe bus.")
    assert not [text for text, _ in spans(model, "The dog sees\n\nthe bus.") if "\n" in text]


@settings(max_examples=30)
@given(
    pieces=st.lists(
        st.sampled_from(
            [*DOG.split(), "bus", " ", " ", "\n\n", "\u200b", "½", "<br>", "ﬁ", "DOG "]
        ),
        min_size=1,
    )
)
def test_any_span_or_answer_is_a_slice_of_the_callers_string(trained, pieces):
    text = "x" + "".join(pieces)
    found = trained("tag").model.predict([text])[0]["spans"]
    assert all(
        text[span["start"] : span["end"]] == span["text"] == span["text"].strip() != ""
        for span in found
    )
    assert all(a["end"] <= b["start"] for a, b in pairwise(found))
    (answer,) = trained("qa").model.predict([{"context": text, "question": "What?"}])
    assert text[answer["start"] : answer["end"]] == answer["answer"]


def test_spans_that_are_longer_than_a_sentence_can_still_be_learnt(quick):
    text = "The red owl. The dog sees the cat. The bus."
    rows = [{"text": text, "spans": [{"start": 13, "end": 42, "label": "clause"}]}] * 16
    options = toys.applicable(quick | {"method": "plain", "epochs": 25, "holdout": 0})
    assert spans(cosy.train(task="tag", train=rows, **options), text) == [(text[13:42], "clause")]


def test_an_answer_is_made_of_whole_words(trained):
    row = {"context": "The 20245 passes the Zebras.", "question": "What passes the dog?"}
    (found,) = trained("qa").model.predict([row], top_k=50)
    words = {word for answer in found["answers"] for word in answer["answer"].rstrip(".").split()}
    assert words == {"The", "20245", "passes", "the", "Zebras"}


def test_joined_columns_are_remembered_and_need_the_text_of_spans(quick, tmp_path):
    rows = [
        {"subject": "", "body": row["text"], "label": row["label"]}
        for row in toys.rows("classify", 40)
    ]
    column = {"text": "subject,body"}
    cosy.train(task="classify", train=rows, column=column, out=tmp_path, **quick)
    model = cosy.load(tmp_path)
    assert answers(model, [{"subject": DOG, "body": BUS}]) == answers(model, [f"{DOG}\n\n{BUS}"])
    tagged = [{"subject": "Hi", "body": DOG, "spans": [[4, 7, "animal"]]}]
    with pytest.raises(cosy.CosyError, match="offsets alone are ambiguous"):
        cosy.train(task="tag", train=tagged, column=column, **quick)
