"""Tests the words and the counterfactual, mostly on a model whose logits are known sums."""

import json
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import cosy
from cosy.runtime.model import Model
from cosy.tasks.examples import Example, Outcome
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tools.explain.words import find_words, without
from tests import toys

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILLER = "Thank you for the kind and quick reply of last week. "


class Summing(Model):
    """This has no tokenizer and no network. `logits` maps a row's joined texts to its logits."""

    def outcomes(self, examples, *, store):
        texts = [" ".join(example.texts) for example in examples]
        self.training["characters"] = self.training.get("characters", 0) + sum(map(len, texts))
        logits = (np.array(self.trained_with["logits"](text), float) for text in texts)
        return [Outcome(e, [], {"logits": [own]}) for e, own in zip(examples, logits, strict=True)]


def summing(name, logits):
    task = make_task(resolve({"task": name, "method": "plain", "clean": True}))
    task, _ = read_training(task, make_reader().sources(toys.rows(name, 8)))
    records = {"train_language": "en", "trained_with": {"logits": logits}}
    return Summing(task=task, backend=None, syntax=None, **records)


def total(text, **values):
    return sum(value * text.count(word) for word, value in values.items())


def classifier(bias=0.0, **values):
    """The words' values are log-odds for `animal`, and the bias is for `vehicle`."""
    return summing("classify", lambda text: [total(text, **values), bias])


def explained(model, row, **options):
    return cosy.explain(model, [row], **options).rows[0]


def weights(result):
    return {word["text"]: word["weight"] for word in result["words"] if abs(word["weight"]) > 1e-6}


def removed(result):
    return [word["text"] for word in result["counterfactual"]["words"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("😀 Don't pay 7.50€, ok?", ["😀", "Don't", "pay", "7.50", "€", "ok"]),
        ("𠀀。我忘记密码", ["𠀀", "我", "忘记", "密码"]),
        ("ฉันลืมรหัส", ["ฉัน", "ลืม", "รหัส"]),
        ("\u200fأَيْنَ طلبي؟", ["أَيْنَ", "طلبي"]),
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ('<p class="x">caf&eacute; <b>ﬁne</b></p>', ["caf&eacute;", "ﬁne"]),
        ("Content-Type: text/plain\nSubject: Lost\n\nMy card", ["Lost", "My", "card"]),
    ],
)
def test_words_index_the_users_own_string(text, expected):
    assert [text[w.start : w.end] for w in find_words(text, 0, cleans=True)] == expected


@given(st.text("ab 猫½\n.<>\ud800😀\u200b", max_size=20), st.randoms())
def test_a_removal_takes_its_words_and_only_spaces_besides(text, draw):
    words = find_words(text, 0, cleans=True)
    chosen = draw.sample(words, draw.randint(0, len(words)))
    variant = without(Example(0, "en", "", (text,)), chosen)
    gone = {index for word in chosen for index in range(word.start, word.end)}
    assert "".join(text[index] for index in variant.origins) == variant.example.texts[0]
    assert not gone & set(variant.origins) and (np.diff(variant.origins) > 0).all()
    assert {text[i] for i in set(range(len(text))) - gone - set(variant.origins)} <= {" "}


def test_weights_are_log_odds_even_where_the_score_is_1():
    result = explained(classifier(dog=90, fox=3, bus=-2), "a dog, a fox and a bus")
    assert result["score"] == 1.0
    assert weights(result) == pytest.approx({"dog": 90, "fox": 3, "bus": -2})


def test_two_words_that_say_the_same_both_get_weight():
    model = summing("classify", lambda text: [4 * bool(regex.search("dog|cat", text)), 1])
    result = explained(model, "dog and cat")
    assert weights(result)["cat"] == 2 and removed(result) == ["dog", "cat"]


@pytest.mark.parametrize("bias", [15.5, 11.5, 7.5, 4.5, 0.5])
def test_the_counterfactual_is_as_small_as_a_full_search_finds(bias):
    values = {"dog": 5, "cat": 4, "fox": 3, "owl": 2, "elk": 1, "yak": 1, "the": 0, "bus": 0}
    model, words = classifier(bias, **values), sorted(values)
    result = explained(model, " ".join(words))
    sets = (own for size in range(8) for own in combinations(words, size))
    fewest = next(own for own in sets if 16 - sum(map(values.get, own)) < bias)
    other = result["counterfactual"]
    assert len(other["words"]) == len(fewest) and other["label"] == "vehicle"
    assert other["text"].split() == [word for word in words if word not in removed(result)]
    assert other["minimal"] == (len(fewest) <= 3)


def test_an_answer_that_no_removal_changes_has_no_counterfactual():
    assert explained(classifier(-1, dog=1), "the dog sleeps")["counterfactual"] is None
    assert explained(classifier(1, dog=2), "dog")["counterfactual"] is None  # it would be empty


def test_each_of_several_labels_has_its_own_weights():
    model = summing("multilabel", lambda t: [total(t, dog=60) - 9, total(t, red=8) - 5, -5])
    result = explained(model, "the red dog")
    assert [(part["answer"], part["weights"]) for part in result["parts"]] == [
        ("animal", [0, 0, 60]),
        ("colour", [0, 8, 0]),
    ]
    assert removed(result) == ["dog"] and result["counterfactual"]["labels"] == ["colour"]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_numbers_weights_are_in_its_units_even_beyond_its_range(sign):
    model = summing("regress", lambda text: [sign * total(text, huge=9, big=2)])
    result, unit = explained(model, "a huge big dog"), sign * model.task.state.deviation
    assert weights(result) == pytest.approx({"huge": 9 * unit, "big": 2 * unit}, rel=1e-3)
    assert removed(result) == ["huge", "big"]


def test_the_words_of_a_pair_name_their_column():
    model = summing("nli", lambda text: [1, 0, total(text, never=3)])
    result = explained(model, {"premise": "Dogs bark.", "hypothesis": "They never do."})
    word = {"column": "hypothesis", "start": 5, "end": 10, "text": "never", "weight": 3}
    assert result["counterfactual"]["words"] == [word]
    assert model.predict([result["counterfactual"]])[0]["label"] == "entailment"


@pytest.mark.parametrize("sentences", [40, 1000])
def test_a_long_text_costs_a_few_readings_and_says_what_was_cut(sentences):
    model, text = classifier(1, dog=4), f"{FILLER * sentences}My dog is ill. {FILLER * 9}"
    page = cosy.explain(model, [text])
    (result,) = page.rows
    assert weights(result) == {"dog": 4} and result["counterfactual"]["minimal"]
    assert result["counterfactual"]["text"] == text.replace("dog ", "")
    assert all(text[w["start"] : w["end"]] == w["text"] for w in result["words"])
    assert model.training["characters"] < 5 * len(text) + 120_000
    assert len(result["notes"]) == 2 and all(note in page.html for note in result["notes"])


def test_what_changes_only_an_excerpt_is_no_counterfactual():
    result = explained(classifier(1, dog=4), f"My dog is ill. {FILLER * 60}So is her dog.")
    assert weights(result) == {"dog": 4} and result["counterfactual"] is None


def test_without_embeddings_the_nearest_rows_share_ngrams_or_scores():
    model = classifier(dog=2, Hund=2, bus=-2)
    texts = ["my dog sleeps", "my dog barks", "the bus is late", "the bus has gone"]
    train = [{"text": text, "label": "animal" if "dog" in text else "vehicle"} for text in texts]
    assert explained(model, "late bus", train=train)["nearest"][0]["text"] == "the bus is late"
    assert {row["label"] for row in explained(model, "Hund", train=train)["nearest"]} == {"animal"}


def test_the_nearest_rows_are_those_of_the_models_embeddings(trained):
    model, train, text = trained("classify").model, toys.rows("classify", 12), "The red owl."
    *rows, own = model.encode([*train, {"text": text}]) - model.encode(train).mean(axis=0)
    cosines = np.array(rows) @ own / np.linalg.norm(rows, axis=1) / np.linalg.norm(own)
    nearest = explained(model, text, train=train)["nearest"]
    assert [row["place"] for row in nearest] == [f"rows[{i}]" for i in np.argsort(-cosines)[:3]]


def test_an_answer_is_explained_by_its_own_word_and_checked(trained):
    model = trained("qa").model
    row = {"context": "The cat sees the owl. The van passes the dog.", "question": "What passes?"}
    result = explained(model, row)
    assert (
        max(result["words"], key=lambda word: word["weight"])["text"] == result["answer"] == "van"
    )
    (again,) = model.predict([result["counterfactual"]])
    assert again["answer"] == result["counterfactual"]["answer"] != "van"


def test_each_target_has_its_own_words_and_counterfactual(trained):
    model, text = trained("joint").model, "The red bus sees the bus."
    page = cosy.explain(model, [text, ""], train=toys.rows("joint", 6))
    (result, empty), (prediction,) = page.rows, model.predict([text])
    for target, task in model.task.targets.items():
        own = result[target]
        assert len(own["words"]) == 6 and empty[target]["words"] == []
        assert task.decoder.agree(own, prediction[target])
        if other := own["counterfactual"]:
            (again,) = model.predict([other["text"]])
            assert task.decoder.agree(other, again[target])
    assert max(weights(result["kind"]).items(), key=lambda pair: pair[1])[0] == "bus"
    spans, other = result["slots"]["spans"], result["slots"]["counterfactual"]["spans"]
    assert [span["text"] for span in spans] != [span["text"] for span in other]  # not only moved
    for span, part in zip(spans, result["slots"]["parts"], strict=True):
        heaviest = result["slots"]["words"][np.argmax(part["weights"])]
        assert span["start"] <= heaviest["start"] < span["end"]


def test_a_long_text_with_spans_explains_those_of_its_excerpt(trained):
    model, text = trained("joint").model, "The dog sees the cat. " * 60
    model = model.for_target("slots")
    page = cosy.explain(model, [text, "dog", "..."])
    result = page.rows[0]
    assert 0 < len(result["parts"]) < len(result["spans"]) and "first sentences" in page.html


def test_an_export_is_explained_without_torch(tmp_path):
    train = toys.write_rows(tmp_path / "train.jsonl", toys.rows("classify", 4))
    script = "import sys; sys.modules['torch'] = None; from cosy.cli.main import main; main()"
    command = ["explain", FIXTURES / "format-3/export", "--json", "--train", train]
    command += ["--out", tmp_path / "why.html"]
    options = {"input": "The dog sees the cat.", "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", script, *command], **options)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert len(weights(result)) > 1 and result["nearest"]
    assert "use the original model" in (tmp_path / "why.html").read_text("utf-8")
