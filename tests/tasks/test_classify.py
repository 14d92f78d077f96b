from types import SimpleNamespace

import pytest

from cosy import CosyError
from cosy.syntax.component import Syntax
from cosy.syntax.parse import Parse
from cosy.tasks.classify.metrics import label_scores
from cosy.tasks.examples import Example
from cosy.tasks.reading import read_labelled
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.text.features import Featurizer


def golds(task_name, labels):
    rows = [{"text": "t", "premise": "p", "hypothesis": "h", "label": label} for label in labels]
    task = make_task(resolve({"task": task_name}))
    return [e.gold for e in read_labelled(task, make_reader().sources(rows))]


def test_nli_labels_are_mapped_by_name_or_hub_number_and_unlabelled_rows_are_counted(caplog):
    labels = ["Entailment", "contradictory", 1, "2", "-", -1, None]
    assert golds("nli", labels) == ["entailment", "contradiction", "neutral", "contradiction"]
    assert "no label: 3" in caplog.text


def test_an_unknown_label_lists_the_known_ones():
    with pytest.raises(CosyError, match=r"rows\[1\]: unknown label 'maybe'.*'neutral'"):
        golds("nli", ["neutral", "maybe"])


def test_any_label_is_text():
    labels = [1, 1.0, "007", "NA", True, " a "]
    assert golds("classify", labels) == ["1", "1", "007", "NA", "true", "a"]


@pytest.mark.parametrize(
    ("words", "kept"), [((2, 3), (2, 3)), ((40, 3), (9, 3)), ((3, 40), (3, 9)), ((40, 40), (6, 6))]
)
def test_the_longer_text_is_cut_first_and_only_what_is_kept_is_parsed(tokenizer, words, kept):
    task = make_task(resolve({"task": "classify", "max_length": 12 + tokenizer.special_count(2)}))
    row = {"text": " ".join(["dog"] * words[0]), "text_pair": " ".join(["cat"] * words[1])}
    parsed = []

    def parse(texts, langs):
        parsed.extend(texts)
        return [Parse.empty(text) for text in texts]

    syntax = Syntax(SimpleNamespace(needs_whole_texts=False), parse)
    examples = [task.schema.example(row) for row in make_reader().inputs([row])]
    (features,) = task.featurize(examples, Featurizer(tokenizer, syntax), training=False)
    assert tuple(len(text.split()) for text in parsed) == kept
    assert len(features) == sum(kept) + tokenizer.special_count(2)
    assert features.truncated == (words != kept)


def test_scores_equal_a_worked_example():
    pairs = [("a", "a")] * 3 + [("a", "b")] * 2 + [("a", "c"), ("b", "b"), ("b", "a")]
    rows = [(Example(0, "en", "", ("",), gold), {"label": label}) for gold, label in pairs]
    scores = make_task(resolve({"task": "classify"})).metrics.score(rows)
    assert scores == pytest.approx({"accuracy": 50, "macro_f1": (60 + 40 + 0) / 3})
    assert label_scores(pairs)["a"] == {
        "n": 6, "precision": 75, "recall": 50, "f1": 60, "confused_with": "b", "confusions": 2,
    }  # fmt: skip
