import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosy import CosyError
from cosy.tasks.qa.metrics import score_answer
from cosy.tasks.reading import read_source
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.text.features import Featurizer
from cosy.text.windows import windows
from tests import toys
from tests.strategies import texts


def prepared(tokenizer, context, answers, question="What", **options):
    task = make_task(resolve(dict(task="qa", **{"max_length": 24, **options})))
    row = {"id": "q7", "context": context, "question": question, "answers": answers}
    (example,) = read_source(task, *make_reader().sources([row]), training=True)
    return task, example, task.featurize([example], Featurizer(tokenizer), training=True)


def perfect_logits(features):
    """What a model that had learnt the targets would say."""
    logits = [np.zeros((len(row), 2)) for row in features]
    for row, values in zip(features, logits, strict=True):
        values[row.target, (0, 1)] = 20
    return logits


@pytest.mark.parametrize(
    ("context", "answer"),
    [
        ("她住在上海已经三年。", "上海"),
        ("猫在睡觉", "猫"),
        ("Wait… it cost ½ ５ euros", "５ euros"),
        ("The mascot is 🦩Zoë.", "🦩Zoë"),
        ("\ufeffHola red \u200b fox", "fox"),
        ("\ufeffHola red", "Hola"),
        ("the Cafe\u0301 is red", "Cafe\u0301"),
        ("the Việt Nam, Αθήνα", "Việt Nam"),
        ("a [SEP] </s> dog", "</s>"),
        ("The dog sees the cat. " * 60 + "The owl", "owl"),
    ],
)
def test_a_gold_answer_comes_back_through_targets_and_decoding(tokenizer, context, answer):
    task, example, features = prepared(tokenizer, context, answer, max_length=48)
    result = toys.decode(task, example, features, perfect_logits(features), None)
    assert (result["answer"], result["start"]) == (answer, context.index(answer))
    assert result["score"] == pytest.approx(1, abs=1e-4)


@given(context=texts, seed=st.integers(0, 9))
def test_any_answer_is_a_slice_and_is_listed_once(tokenizer, context, seed):
    task, example, features = prepared(tokenizer, context, [])
    random = np.random.default_rng(seed)
    logits = [random.normal(size=(len(row), 2)) for row in features]
    answers = toys.decode(task, example, features, logits, 5)["answers"]
    for found in answers:
        assert context[found["start"] : found["end"]] == found["answer"] == found["answer"].strip()
        assert 0 < found["score"] <= 1
        assert found["answer"] or len(answers) == 1
    assert len({(found["start"], found["end"]) for found in answers}) == len(answers)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_spans_equal_a_search_of_every_window(tokenizer, seed):
    task, example, features = prepared(tokenizer, "dog " * 50, [], max_answer_length=4, stride=7)
    random = np.random.default_rng(seed)
    logits = [random.normal(size=(len(row), 2)) for row in features]
    expected = {}
    for number, (row, values) in enumerate(zip(features, logits, strict=True)):
        chances = (np.exp(values) / np.exp(values).sum(axis=0))[row.frame.offsets[1] : -1]
        for first in range(len(chances)):
            for last in range(first, min(first + 4, len(chances))):
                span = 4 * (7 * number + first), 4 * (7 * number + last) + 3
                expected[span] = max(expected.get(span, 0), chances[first, 0] * chances[last, 1])
    answers = toys.decode(task, example, features, logits, 20)["answers"]
    best = sorted(expected, key=expected.get, reverse=True)[:20]
    assert [(found["start"], found["end"]) for found in answers] == best


@given(tokens=st.integers(0, 900), room=st.integers(1, 400), stride=st.integers(1, 500))
def test_every_token_lies_in_some_window(tokens, room, stride):
    parts = [range(tokens)[part] for part in windows(tokens, room, stride, 30)]
    assert {token for part in parts for token in part} == set(range(tokens))
    assert parts and all(len(part) <= room for part in parts)


def test_a_question_longer_than_the_window_is_capped(tokenizer):
    task, example, features = prepared(tokenizer, "The red dog", "dog", question="What " * 500)
    assert all(len(row) <= 24 and row.truncated for row in features)
    assert toys.decode(task, example, features, perfect_logits(features), None)["answer"] == "dog"


@pytest.mark.parametrize("unanswerable", [False, True])
def test_only_a_model_trained_with_unanswerable_questions_abstains(tokenizer, unanswerable):
    task, example, features = prepared(tokenizer, "The dog sees the cat. " * 9, [])
    task = toys.with_state(task, unanswerable=unanswerable)
    result = toys.decode(task, example, features, perfect_logits(features), None)
    assert (result["answer"] == "") == unanswerable


@pytest.mark.parametrize(
    "answers",
    [
        [{"text": "dog", "answer_start": 28}],
        {"text": ["dog"], "answer_start": [28]},
        [{"text": "dog", "answer_start": 26}],
    ],
)
def test_answers_are_read_in_any_shape_and_a_near_offset_is_repaired(tokenizer, answers):
    _, example, _ = prepared(tokenizer, "The dog follows the big red dog", answers)
    assert (example.gold[0].text, example.gold[0].start) == ("dog", 28)


@pytest.mark.parametrize(("answer", "problem"), [("dog", "occurs 2 times"), ("owl", "is not in")])
def test_an_answer_that_cannot_be_placed_names_its_question(tokenizer, answer, problem):
    with pytest.raises(CosyError, match=f"'q7' {problem}"):
        prepared(tokenizer, "The dog follows the dog", answer)


@pytest.mark.parametrize(
    ("answer", "golds", "lang", "scorer", "expected"),
    [
        ("The Dog!", ["cat", "a dog"], "en", "squad", (1, 1)),
        ("dog dog cat", ["dog owl"], "en", "squad", (0, 0.4)),
        ("«dog»", ["dog"], "en", "squad", (0, 0)),
        ("«dog»", ["dog"], "en", "mlqa", (1, 1)),
        ("der Hund", ["Hund"], "de", "squad", (0, 2 / 3)),
        ("der Hund", ["Hund"], "de", "mlqa", (1, 1)),
        ("los perros", ["unos perros"], "es", "mlqa", (1, 1)),
        ("những con chó", ["con chó"], "vi", "mlqa", (1, 1)),
        ("بالسوق", ["ب سوق"], "ar", "mlqa", (1, 1)),
        ("上海市", ["上海"], "zh", "squad", (0, 0)),
        ("上海市", ["上海"], "zh", "mlqa", (0, 0.8)),
        ("แมวดำ", ["แมว"], "th", "mlqa", (0, 0)),
        ("แมวดำ", ["แมว"], "th", "mlqa-extended", (0, 0.75)),
        ("", [], "en", "squad", (1, 1)),
        ("dog", [], "en", "squad", (0, 0)),
        ("", ["dog"], "en", "squad", (0, 0)),
    ],
)
def test_scorers_follow_their_rules(answer, golds, lang, scorer, expected):
    assert score_answer(answer, golds, lang, scorer) == pytest.approx(expected)


def test_a_row_with_no_passage_question_or_answer_is_no_unanswerable_question():
    blank = {"id": "Total", "context": "", "question": " ", "answers": ""}
    (source,) = make_reader().sources([blank | {"context": "Al ran", "question": "Why?"}, blank])
    examples = read_source(make_task(resolve({"task": "qa"})), source, training=True)
    assert [(example.texts[0], example.gold) for example in examples] == [("Al ran", ())]
    assert source.remarks == {"rows skipped for having no label": 1}
