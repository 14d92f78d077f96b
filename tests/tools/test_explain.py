import html
import json
import re
from dataclasses import replace

import numpy as np
import pytest

import cosy
from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.tasks.registry import make_reader
from cosy.tools.explain.parses import parses_of
from tests import toys
from tests.browser import measured, needs_browser

TEXT = "The red fox sees the bus."


def example_of(model, row):
    return model.task.schema.example(next(make_reader().inputs([row])))


def sentences_of(model, row):
    return parses_of(model, example_of(model, row)).sentences


def test_the_view_has_the_parsers_words_and_arcs(trained, toy_parser):
    model = trained("classify").model
    (words,), (parse,) = sentences_of(model, TEXT)["text"], cosy.parse(TEXT, parser=toy_parser)
    assert [(w.text, w.tag, w.head, w.relation) for w in words] == [
        (w.text, w.tag, w.head, w.relation) for w in parse.words
    ]
    assert all((0 < w.attends_to_head < 1) == (w.head is not None) for w in words)


@pytest.mark.parametrize(("field", "names"), [("tags", TAGS), ("relations", RELATIONS)])
def test_a_move_is_the_largest_that_the_whole_network_makes(trained, field, names):
    model = cosy.load(trained("nli").folder, precision="fp32")
    model.task = toys.with_state(model.task, temperature=8)
    for table in (
        model.backend.network.syntax.graph_attention.relation_table,
        model.backend.network.syntax.fusion.tag_table.weight,
    ):
        table.data *= 100
    example = example_of(model, {"premise": "The dog sees the cat.", "hypothesis": TEXT})
    (prediction,) = model.predict_examples([example])
    (row,) = model.task.featurize([example], model.featurizer(store=False), training=False)
    changes = {}
    for label, name in enumerate(names):
        values = getattr(row.syntax, field).copy()
        values[row.frame.offsets[1] + 2] = label
        changed = [replace(row, syntax=replace(row.syntax, **{field: values}))]
        (found,) = model.predictions([example], changed, model.outputs(changed))
        changes[name] = found["scores"][prediction["label"]] - prediction["score"]
    changes.pop("root", None)
    fox = parses_of(model, example).sentences["hypothesis"][0][2]
    move = fox.other_tag if field == "tags" else fox.other_relation
    assert abs(move.change) > 1e-6
    assert move.change == pytest.approx(max(changes.values(), key=abs), rel=0.05, abs=1e-7)


def test_an_answer_in_a_later_window_gets_arcs_for_its_sentence_alone(trained):
    model = trained("qa").model
    context = "The cat sees the owl. " * 8 + "The tram passes the dog. The fox sees the cat."
    row = {"context": context, "question": "What passes the dog?"}
    question, passage = sentences_of(model, row).values()
    assert re.findall("<mark>.*?>(.*?)<", cosy.explain(model, [row]).html) == ["tram"]
    shown = [word.text for words in passage for word in words]
    assert "tram" in shown and "owl" not in shown
    assert "".join(w.text for words in question for w in words) == "Whatpassesthedog?"


def test_the_command_writes_a_page_of_any_rows(trained, run, tmp_path):
    folder, page = trained("classify").folder, tmp_path / "why.html"
    texts = "", "a" + " " * 200_000 + "a", "b", "c"
    rows = toys.write_rows(tmp_path / "rows.jsonl", [{"text": t} for t in texts])
    outcome = run("explain", folder, rows, "--out", page, "--limit", 3, "--json")
    assert "only the first 3 rows" in outcome.err and len(outcome.out.splitlines()) == 3
    shown = page.read_text("utf-8")
    assert shown.count("<section") == 3 and "the text is empty" in shown
    assert "only its start" in shown and "199,920 characters not shown" in shown
    assert "must end in .html" in run("explain", folder, rows, "--out", rows).err


def test_the_command_prints_json_for_every_row_or_else_a_summary(trained, run, tmp_path):
    folder, lines = trained("classify").folder, "dog\n" * 21 + "\n"
    train = toys.write_rows(tmp_path / "train.jsonl", toys.rows("classify", 8))
    printed = run("explain", folder, "--json", "--train", train, train, stdin=lines).out
    *rows, empty = map(json.loads, printed.splitlines())
    assert len(rows) == 21 and len(rows[0]["nearest"]) == 3 and rows[0]["counterfactual"] is None
    predicted = json.loads(run("predict", folder, stdin=lines).out.splitlines()[-1])
    assert empty == predicted | {"words": [], "counterfactual": None, "nearest": []}
    summary = run("explain", folder, stdin="The bus sees the bus.").out
    assert summary.startswith("Row 0: vehicle\n  words: bus +")


def test_a_model_with_no_syntax_shows_its_predictions_in_a_notebook(quick, tmp_path):
    rows = toys.rows("classify", 4)
    model = cosy.train(
        task="classify", train=rows, out=tmp_path, **toys.applicable(quick | {"method": "plain"})
    )
    page = cosy.explain(model, ['"><script>'])
    assert "Syntax" not in page.html and "&lt;" in page.html and "<script>" not in page.html
    assert (
        html.unescape(re.search('srcdoc="([^"]*)"></iframe>$', page._repr_html_())[1]) == page.html
    )


MEASURE = """<script>
document.documentElement.style.width = "360px";
const all = (node, name) => [...node.querySelectorAll(name)];
const ends = (node) => ["left", "right"].map((side) => node.getBoundingClientRect()[side]);
const middle = (node) => (ends(node)[0] + ends(node)[1]) / 2;
document.body.textContent = JSON.stringify(all(document, "section").map((row) => ({
  text: row.querySelector(".text").textContent,
  direction: getComputedStyle(row.querySelector(".text")).direction,
  overflow: row.scrollWidth - row.clientWidth,
  foreign: all(row, "img, script").length,
  words: all(row, ".sentence").map((sentence) => all(sentence, ".word").map(middle)),
  arcs: all(row, ".arc").map(ends),
})));
</script>"""


@needs_browser
def test_in_a_browser_arcs_meet_their_words_and_text_stays_text(trained, tmp_path):
    model = trained("classify").model
    texts = [TEXT, "dog الكلب يرى الحافلة الحمراء.", "<img src=x> 猫在睡觉 &amp;", "x" * 90]
    rows = measured(cosy.explain(model, texts).html, MEASURE, tmp_path)

    assert [(row["text"], row["foreign"]) for row in rows] == [(text, 0) for text in texts]
    assert [row["direction"] for row in rows] == ["ltr", "rtl", "ltr", "ltr"]
    assert not any(row["overflow"] for row in rows)
    assert np.diff(rows[0]["words"][0]).min() > 0 > np.diff(max(rows[1]["words"], key=len)).max()
    for text, row in zip(texts, rows, strict=True):
        sentences = sentences_of(model, text)["text"]
        expected = [
            sorted((middles[at], middles[word.head]))
            for words, middles in zip(sentences, row["words"], strict=True)
            for at, word in enumerate(words)
            if word.head is not None
        ]
        np.testing.assert_allclose(row["arcs"], expected, atol=8)
