import random

import conllu
import pytest
from hypothesis import given

import cosy
from cosy.syntax.parser.opening import open_parser
from cosy.syntax.parser.treebank import to_conllu
from tests import toys
from tests.strategies import texts


def write(path, parses):
    path.write_text("".join(to_conllu(parse, "n") for parse in parses), encoding="utf-8")
    return path


def claims(parse):
    return [(word.text, word.tag, word.head, word.relation) for word in parse.words]


def test_a_text_is_matched_to_its_sentences_whatever_its_spacing(tmp_path):
    no = toys.parse_of("No", ("No", "INTJ", 0, "root"))
    nod = toys.parse_of("Nod now", ("Nod", "VERB", 0, "root"), ("now", "ADV", 1, "advmod"))
    parser = open_parser(write(tmp_path / "own.conllu", [no, nod]))
    parse, blank = parser.parse(["\ufeffNo\n Nod  now ", " "])
    assert claims(parse) == [
        ("No", "INTJ", None, "root"), ("Nod", "VERB", None, "root"), ("now", "ADV", 1, "advmod"),
    ]  # fmt: skip
    assert (parse.sentences, blank.words) == ([range(1), range(1, 3)], [])
    with pytest.raises(cosy.CosyError, match=r"own\.conllu has no parse of 'Yes, sir'"):
        cosy.parse(["Nod now Yes, sir"], parser=tmp_path / "own.conllu")


@pytest.fixture(scope="module")
def parser(toy_parser):
    return open_parser(toy_parser)


@given(text=texts)
def test_conllu_reads_our_output_and_its_spacing_restores_each_sentence(parser, text):
    (parse,) = parser.parse([text])
    sentences = conllu.parse(to_conllu(parse, "n"))
    assert [word["form"] for s in sentences for word in s] == [w.text for w in parse.words]
    for sentence in sentences:
        spaced = (w["form"] + " " * ("SpaceAfter" not in w["misc"]) for w in sentence)
        assert "".join(spaced).rstrip(" ") == sentence.metadata["text"]


def test_a_model_trains_on_given_parses_also_of_texts_that_are_cut(quick, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(0)
    parses = [toys.sentence(draw) for _ in range(8)]
    rows = [{"text": f"{p.text} {p.text}", "label": at % 2} for at, p in enumerate(parses)]
    options = quick | {"parser": write(tmp_path / "own.conllu", parses), "max_length": 12}
    model = cosy.train(task="classify", train=rows, out=tmp_path / "model", **options)
    expected = model.predict(rows)
    assert all(prediction["truncated"] for prediction in expected)
    assert cosy.load(tmp_path / "model", device="cpu").predict(rows) == expected

    moved = options["parser"].rename(tmp_path / "moved.conllu")
    with pytest.raises(cosy.CosyError, match=r"own\.conllu.*--parser"):
        cosy.load(tmp_path / "model")
    assert cosy.load(tmp_path / "model", parser=moved, device="cpu").predict(rows) == expected
