import numpy as np
import pytest

from cosy import CosyError
from cosy.research.baselines.passages import Passage, noun_phrases, phrase_windows, read_passages
from cosy.tasks.registry import make_reader
from tests import toys


def read(data):
    return read_passages(make_reader().sources(data, plain_text=True), None)


def texts_of(text, spans):
    return [text[start:end] for start, end in spans]


def test_a_noun_phrase_has_its_modifiers_and_names_but_no_article_or_clause():
    parse = toys.parse_of(
        "The two red buses of New York stop",
        ("The", "DET", 4, "det"),
        ("two", "NUM", 4, "nummod"),
        ("red", "ADJ", 4, "amod"),
        ("buses", "NOUN", 8, "nsubj"),
        ("of", "ADP", 6, "case"),
        ("New", "PROPN", 4, "nmod"),
        ("York", "PROPN", 6, "flat"),
        ("stop", "VERB", 0, "root"),
    )
    assert texts_of(parse.text, noun_phrases(parse)) == ["two red buses", "New York"]


@pytest.mark.parametrize("phrases", [["cat", "上海", "a.c"], "cat | 上海|a.c"])
def test_given_phrases_are_found_as_whole_words_where_possible(phrases, caplog):
    text = "A cat scatters abc 她住上海 cat"
    (passage,) = read([{"context": text, "phrases": phrases}] * 2)
    assert passage.phrases == ((2, 5), (24, 27), (21, 23))
    assert "not being in their passage" in caplog.text


def test_a_phrase_is_found_across_any_white_space():
    (passage,) = read([{"text": "New\xa0York, New\nYork", "phrases": "New York"}])
    assert passage.phrases == ((0, 8), (10, 18))


def test_passages_alone_are_left_to_the_parser(tmp_path):
    (tmp_path / "wiki.de.txt").write_text("Ein Hund.\nEine Katze.\n")
    assert read(tmp_path / "wiki.de.txt")[1] == Passage("Eine Katze.", "de", None)
    assert read([{"text": "Ein Hund.", "phrases": ""}])[0].phrases is None
    with pytest.raises(CosyError, match=r"rows\[0\]: 'phrases' is \[1\]"):
        read([{"text": "Ein Hund.", "phrases": [1]}])


def test_only_whole_phrases_are_masked_and_about_the_share_asked(tokenizer):
    text = "The red fox sees the dog " * 20
    spans = tuple((at + 4, at + 11) for at in range(0, len(text), 25))
    windows = list(phrase_windows([Passage(text, "en", spans)], tokenizer, 40))
    red_fox = tokenizer.tokenize(["red fox"])[0].ids.tolist()
    assert sum(len(window.phrases) for window in windows) == 19  # a window's edge cuts one
    draws = [windows[1].draw_masked(0.15, np.random.default_rng(seed)) for seed in range(5)]
    assert all(windows[1].frame.ids[masked].tolist() == red_fox * 3 for masked in draws)
    assert len({tuple(masked) for masked in draws}) > 1
