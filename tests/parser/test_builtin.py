import itertools
import random

import networkx as nx
import pytest
import regex
from hypothesis import given

import cosy
from cosy.syntax.parser.opening import open_parser
from cosy.syntax.parser.scoring import score_parses
from tests import toys
from tests.strategies import texts


@pytest.fixture(scope="module")
def parser(toy_parser):
    return open_parser(toy_parser, "cpu", "fp32")


def assert_well_formed(parse):
    words = parse.words
    assert all(a.end <= b.start for a, b in itertools.pairwise(words))
    assert all(word.text and parse.text[word.start : word.end] == word.text for word in words)
    visible = regex.compile(r"[\p{L}\p{N}\p{P}]")
    assert visible.findall("".join(word.text for word in words)) == visible.findall(parse.text)
    assert all((word.head is None) == (word.relation == "root") for word in words)
    for sentence in parse.sentences:
        arcs = [(-1 if words[at].head is None else words[at].head, at) for at in sentence]
        tree = nx.DiGraph(arcs)
        assert nx.is_arborescence(tree) and tree.out_degree(-1) == 1


def test_a_trained_parser_recovers_its_grammar_from_raw_text(parser):
    draw = random.Random(5)
    golds = [toys.sentence(draw) for _ in range(20)]
    assert parser.parse([gold.text for gold in golds]) == golds


@given(text=texts)
def test_any_text_gives_trees_over_its_own_characters(parser, text):
    (parse,) = parser.parse([text])
    assert parse.text == text
    assert_well_formed(parse)


def test_no_sentence_is_lost_or_split_between_windows(parser):
    draw = random.Random(6)
    sentences = [toys.sentence(draw) for _ in range(40)]
    (parse,) = parser.parse([" ".join(sentence.text for sentence in sentences)])
    assert [len(found) for found in parse.sentences] == [len(s.words) for s in sentences]


@pytest.mark.parametrize("endless", ["dog " * 3000, "🦩" * 3000, "x" * 3000], ids=range(3))
def test_an_endless_sentence_is_split_and_disturbs_no_other_text(parser, endless):
    short = "The dog sees the cat."
    parses = parser.parse([short, endless, "", " \n"])
    assert parses[0] == parser.parse([short])[0]
    assert_well_formed(parses[1])
    assert len(parses[1].sentences) > 1
    assert parses[2].words == parses[3].words == []


def test_the_public_function_keeps_order_and_names_a_bad_text(toy_parser):
    given_texts = ["The dog sees the cat.", "", "The dog sees the cat."]
    assert [parse.text for parse in cosy.parse(given_texts, parser=toy_parser)] == given_texts
    assert cosy.parse([], parser=toy_parser) == []
    with pytest.raises(cosy.CosyError, match=r"texts\[1\]"):
        cosy.parse(["a", None], parser=toy_parser)


def test_scores_equal_a_worked_example():
    text = "a b cd"
    gold = toys.parse_of(
        text, ("a", "DET", 2, "det"), ("b", "NOUN", 0, "root"), ("cd", "X", 2, "dep")
    )
    found = toys.parse_of(
        text,
        ("a", "DET", 2, "amod"),
        ("b", "VERB", 0, "root"),
        ("c", "X", 2, "dep"),
        ("d", "X", 2, "dep"),
    )
    assert score_parses([gold], [found]) == pytest.approx(
        {"sentences": 100, "words": 400 / 7, "upos": 200 / 7, "uas": 400 / 7, "las": 200 / 7}
    )
