"""The folding, the n-grams and the fit, each against a plain loop or scikit-learn."""

import random
import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from cosy.static import fitting
from cosy.static.fitting import Lesson, fit_table
from cosy.static.folding import Folder, Joined
from cosy.static.ngrams import ORDERS, Vocabulary
from cosy.static.table import NgramTable

FOLDER = Folder(True, "?7")
SCRIPTS = "aZ ßİıﬁÄệđ\n\t\0.,?7８😀\u00ad\u200bΣςЙ한글がｶﾞகொक़ทำمَا中\ud800"


def folded(texts, folder=FOLDER):
    codes, bounds = folder(Joined.of(texts))
    return ["".join(map(chr, codes[a + 1 : b])) for a, b in pairwise(bounds)]


def sentences(count, seed=0):
    draw = random.Random(seed)
    words = ["".join(draw.choices("abcdefg中文", k=draw.randint(1, 6))) for _ in range(40)]
    return [" ".join(draw.choices(words, k=draw.randint(1, 6))) for _ in range(count)]


def ngrams(text):
    padded = f" {text} "
    spans = ((start, start + n) for start in range(len(text) + 1) for n in range(1, ORDERS + 1))
    return [padded[start:end] for start, end in spans if end <= len(padded)]


def test_folding_keeps_letters_and_known_signs():
    texts = [" Grüße,  İSTANBUL? ", "", "ｖｉệ\u200bt 7 8", "नमस्ते", "..."]
    assert folded(texts) == ["grusse istanbul?", "", "viet 7", "नमस्ते", ""]
    assert folded(["Ä, b"], Folder(False, ",")) == ["Ä, b"]
    assert Folder.fitted(True, ["a! 1, 😀", "b! 2, 😀"]).signs == " !😀"


@given(st.lists(st.text(st.sampled_from(SCRIPTS)), max_size=5))
def test_a_text_folds_alike_in_any_form_and_any_batch(texts):
    expected = [folded([text])[0] for text in texts]
    assert folded([text.upper() for text in texts]) == expected
    for form in "NFC", "NFD", "NFKC", "NFKD":
        assert folded([unicodedata.normalize(form, text) for text in texts]) == expected


def test_the_vocabulary_finds_the_ngrams_that_recur_within_a_text():
    texts = [*sentences(60), "", "a"]
    counts = Counter(gram for text in texts for gram in ngrams(text))
    vocabulary = Vocabulary.fitted(joined := Joined.of(texts), 10_000)
    found = np.bincount(vocabulary.ids(joined).ravel())[:-1]
    expected = Counter(count for count in counts.values() if count > 1)
    assert not Counter(found.tolist()) - expected
    assert len(found) > 0.98 * expected.total()  # a few share a slot
    assert len(Vocabulary.fitted(joined, 50)) == 50


def test_the_table_is_a_ridge_regression_on_weighted_counts():
    texts, new = list(dict.fromkeys(sentences(200))), [*sentences(230)[200:], "a " * 400 + "b"]
    targets = np.random.default_rng(0).normal(size=(len(texts), 3)).astype(np.float32)
    table = fit_table(Lesson(texts, targets), None, True)

    def counts(rows):
        ids = (table.vocabulary.ids(Joined.of([text])).ravel() for text in rows)
        return np.stack([np.bincount(row, minlength=len(table.vocabulary) + 1)[:-1] for row in ids])

    totals = counts(texts).sum(axis=0)
    idf = np.log1p(len(texts) / totals) ** 1.5
    idf /= np.sqrt(totals @ idf**2 / (sum(map(len, texts)) + len(texts) + 1))

    def features(rows):
        lengths = np.array([len(text) + 1 for text in rows])
        norms = np.maximum(np.sqrt(lengths), lengths / np.sqrt(table.usual_length))
        return counts(rows) * idf / norms[:, None]

    mean = targets.mean(axis=0)
    ridge = Ridge(0.5, fit_intercept=False).fit(features(texts), targets - mean)
    assert np.abs(table(Joined.of(new)).values - ridge.predict(features(new)) - mean).mean() < 0.02


@pytest.fixture(scope="module")
def table():
    texts = sentences(100)
    targets = np.array([[text.count(letter) for letter in "abc"] for text in texts], np.float32)
    return fit_table(Lesson(texts, targets), None, True)


@given(st.lists(st.text("abc中 x", max_size=12) | st.just("ab " * 300), min_size=1, max_size=8))
def test_a_text_scores_exactly_the_same_alone(table, texts):
    for index, text in enumerate(texts):
        for alone, together in zip(table(Joined.of([text])), table(Joined.of(texts)), strict=True):
            assert np.array_equal(alone[0], together[index])


def test_many_outputs_are_stored_at_a_lower_rank(monkeypatch, tmp_path):
    texts, random = sentences(100), np.random.default_rng(0)
    targets = (random.normal(size=(100, 4)) @ random.normal(size=(4, 30))).astype(np.float32)
    whole = fit_table(Lesson(texts, targets), None, True)
    monkeypatch.setattr(fitting, "_MAX_WIDTH", 4)
    fit_table(Lesson(texts, targets), None, True).save(tmp_path / "table")
    small = NgramTable.load(tmp_path / "table", True)
    assert small.megabytes < whole.megabytes / 3
    assert np.abs(small(Joined.of(texts)).values - whole(Joined.of(texts)).values).mean() < 0.05
