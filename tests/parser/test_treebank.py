import random

import pytest

from cosy import CosyError
from cosy.syntax.parser.treebank import read_treebank, to_conllu
from tests import toys


def line(index, form, tag="_", head="_", relation="_", misc="_"):
    return "\t".join(map(str, [index, form, "_", tag, "_", "_", head, relation, "_", misc]))


def summary(lines):
    (parse,) = read_treebank(lines, "bank")
    return [(word.text, word.tag, word.head, word.relation) for word in parse.words]


def test_a_contraction_takes_its_top_word_and_keeps_its_dependents():
    lines = [
        "# text = Quiero verlo hoy",
        line(1, "Quiero", "VERB", 0, "root"),
        line("2-3", "verlo"),
        line(2, "ver", "VERB", 1, "xcomp"),
        line(3, "lo", "PRON", 2, "obj"),
        line("3.1", "elided", "VERB"),
        line(4, "hoy", "ADV", 3, "advmod:tmod"),
    ]
    assert summary(lines) == [
        ("Quiero", "VERB", None, "root"),
        ("verlo", "VERB", 0, "xcomp"),
        ("hoy", "ADV", 1, "advmod"),
    ]


def test_with_no_text_comment_spacing_comes_from_the_words():
    lines = [line(1, "Go", "VERB", 0, "root", "SpaceAfter=No"), line(2, "!", "?", 1, "odd")]
    assert next(read_treebank(lines, "bank")).text == "Go!"
    assert summary(lines)[1] == ("!", "X", 0, "dep")


def test_what_is_written_reads_back():
    draw = random.Random(0)
    parses = [toys.sentence(draw) for _ in range(5)]
    written = "".join(to_conllu(parse, "name") for parse in parses)
    assert list(read_treebank(written.splitlines(), "bank")) == parses


@pytest.mark.parametrize(
    "broken",
    [
        [line(1, "a", "X", 2, "dep"), line(2, "b", "X", 1, "dep")],
        [line(1, "a", "X", 7, "dep")],
        [line(1, "a")],
        ["# text = b", line(1, "a", "X", 0, "root")],
        ["not a treebank"],
        [line("1-" + "9" * 20, "a"), line(1, "a", "X", 0, "root")],
    ],
)
def test_a_broken_sentence_is_named_by_its_line(broken):
    with pytest.raises(CosyError, match="bank, line 3"):
        list(read_treebank([line(1, "a", "X", 0, "root"), "", *broken], "bank"))
