import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from stanza.resources import common

import cosy
from cosy.syntax.parser import opening
from cosy.syntax.parser import stanza as stanza_parser
from cosy.syntax.parser.opening import open_parser
from cosy.syntax.parser.service import ParsingService
from tests import stanza_models, toys
from tests.parser.test_builtin import assert_well_formed
from tests.strategies import texts


@pytest.fixture(scope="module", autouse=True)
def _tiny_models(tmp_path_factory, toy_parser):
    folder = tmp_path_factory.mktemp("stanza")
    stanza_models.train(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(common, "DEFAULT_MODEL_DIR", str(folder))
        patch.setattr(opening, "SHIPPED", toy_parser)
        yield


@pytest.fixture(scope="module")
def english():
    return open_parser("stanza", "cpu").for_language("en")


def test_a_real_pipeline_gives_the_trees_that_it_learnt(english):
    draw = random.Random(3)
    sentences = [toys.sentence(draw) for _ in range(6)]
    golds = [*sentences, cosy.Parse.empty(" "), cosy.Parse.running_text(sentences)]
    assert english.parse([gold.text for gold in golds]) == golds


def test_a_contraction_takes_the_tag_and_arc_of_its_top_word(english):
    expected = toys.parse_of(
        stanza_models.CONTRACTED,
        ("Itsees", "VERB", 0, "root"),
        ("the", "DET", 3, "det"),
        ("cat", "NOUN", 1, "obj"),
        (".", "PUNCT", 1, "punct"),
    )
    assert english.parse(["The dog.", expected.text])[1] == expected


@settings(max_examples=30)
@given(text=texts)
def test_any_text_gives_trees_over_its_own_characters(english, text):
    for parse in english.parse([text, text]):
        assert_well_formed(parse)


def test_an_endless_sentence_is_split(english, monkeypatch):
    text = "the red dog sees " * 10
    assert max(map(len, english.parse([text])[0].sentences)) > 10
    monkeypatch.setattr(stanza_parser, "MOST_SENTENCE_WORDS", 10)
    (parse,) = english.parse([text])
    assert_well_formed(parse)
    assert max(map(len, parse.sentences)) <= 10


def test_threads_get_the_results_of_serial_calls(english):
    batches = [[toys.sentence(random.Random(seed)).text] for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(english.parse, batches)) == list(map(english.parse, batches))


def test_each_language_gets_its_parser_or_one_warning(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("COSY_CACHE", str(tmp_path))
    monkeypatch.setattr(stanza_parser, "MOST_SENTENCE_WORDS", 2)  # so that the two parsers differ
    text, langs = "The dog sees the cat.", ["en", "sw", "en-GB", "my", "und", "sw", "url"]
    (ours,), (theirs,) = cosy.parse(text), cosy.parse(text, parser="stanza", lang="EN")
    assert ours != theirs
    service = ParsingService(open_parser("stanza"))
    for _ in range(2):
        parses = service.parse([text] * len(langs), langs)
        assert parses == [theirs if lang.startswith("en") else ours for lang in langs]
    warnings = [record.message for record in caplog.records if record.name == "cosy"]
    assert len(warnings) == 4
    assert "'sw'" in warnings[0] and "'my'" in warnings[1] and "--lang" in warnings[2]


def test_a_missing_model_or_library_names_the_command(run, monkeypatch):
    outcome = run("parse", "--parser", "stanza", "--lang", "de", stdin="Der Hund")
    assert outcome.status == 2 and "stanza.download('de')" in outcome.err
    monkeypatch.setitem(sys.modules, "stanza", None)
    outcome = run("parse", "--parser", "stanza", stdin="Der Hund")
    assert outcome.status == 2 and "pip install stanza" in outcome.err


def test_a_model_keeps_its_fallback_and_warns_of_another_stanza(
    quick, tmp_path, monkeypatch, caplog
):
    rows = [row | {"lang": lang} for row in toys.rows("qa", 4) for lang in ("en", "sw")]
    folder = tmp_path / "model"
    model = cosy.train(task="qa", train=rows, out=folder, **quick | {"parser": "stanza"})
    monkeypatch.setattr(opening, "SHIPPED", tmp_path / "a later release")
    assert cosy.load(folder, device="cpu").predict(rows) == model.predict(rows)
    assert "may differ" not in caplog.text

    monkeypatch.setattr("stanza.__version__", "99")
    cosy.load(folder)
    assert "this is stanza-99" in caplog.text
