import html
import re
from dataclasses import replace

import numpy as np
import pytest

import cosy
from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.tasks.registry import make_reader
from cosy.tools.explain.views import view_row
from tests import toys
from tests.browser import measured, needs_browser

TEXT = "The red fox sees the bus."


def example_of(model, row):
    return model.task.schema.example(next(make_reader().inputs([row])))


def test_the_view_has_the_parsers_words_and_arcs(trained, toy_parser):
    model = trained("classify").model
    view = view_row(model, example_of(model, TEXT))
    (words,), (parse,) = view.texts[0].sentences, cosy.parse(TEXT, parser=toy_parser)
    assert [(w.text, w.tag, w.head, w.relation) for w in words] == [
        (w.text, w.tag, w.head, w.relation) for w in parse.words
    ]
    assert all((0 < w.attends_to_head < 1) == (w.head is not None) for w in words)
    assert view.prediction == model.predict([TEXT])[0]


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
    view = view_row(model, example)
    (row,) = model.task.featurize([example], model.featurizer(store=False), training=False)
    changes = {}
    for label, name in enumerate(names):
        values = getattr(row.syntax, field).copy()
        values[row.frame.offsets[1] + 2] = label
        changed = [replace(row, syntax=replace(row.syntax, **{field: values}))]
        (found,) = model.predictions([example], changed, model.outputs(changed))
        changes[name] = found["scores"][view.prediction["label"]] - view.prediction["score"]
    changes.pop("root", None)
    fox = view.texts[1].sentences[0][2]
    move = fox.other_tag if field == "tags" else fox.other_relation
    assert abs(move.change) > 1e-6
    assert move.change == pytest.approx(max(changes.values(), key=abs), rel=0.05, abs=1e-7)


def test_an_answer_in_a_later_window_gets_arcs_for_its_sentence_alone(trained):
    model = trained("qa").model
    context = "The cat sees the owl. " * 8 + "The tram passes the dog. The fox sees the cat."
    view = view_row(
        model, example_of(model, {"context": context, "question": "What passes the dog?"})
    )
    question, passage = view.texts
    assert passage.parts[1] == ("tram", "") and len(question.parts) == 1
    shown = [word.text for words in passage.sentences for word in words]
    assert "tram" in shown and "owl" not in shown
    assert "".join(w.text for words in question.sentences for w in words) == "Whatpassesthedog?"


def test_the_command_writes_a_page_of_any_rows(trained, run, tmp_path):
    folder, page = trained("classify").folder, tmp_path / "why.html"
    texts = "", "a" + " " * 200_000 + "a", "b", "c"
    rows = toys.write_rows(tmp_path / "rows.jsonl", [{"text": t} for t in texts])
    assert "only the first 3 rows" in run("explain", folder, rows, "--out", page, "--limit", 3).err
    assert page.read_text("utf-8").count("<section>") == 3 and "only its start" in page.read_text(
        "utf-8"
    )
    assert "must end in .html" in run("explain", folder, rows, "--out", rows).err


def test_a_model_with_no_syntax_shows_its_predictions_in_a_notebook(quick, tmp_path):
    rows = toys.rows("classify", 4)
    model = cosy.train(
        task="classify", train=rows, out=tmp_path, **toys.applicable(quick | {"method": "plain"})
    )
    page = cosy.explain(model, ['"><script>'])
    assert "uses no syntax" in page.html and "<script>" not in page.html
    assert (
        html.unescape(re.search('srcdoc="([^"]*)"></iframe>$', page._repr_html_())[1]) == page.html
    )


MEASURE = """<script>
const all = (node, name) => [...node.querySelectorAll(name)];
const ends = (node) => ["left", "right"].map((side) => node.getBoundingClientRect()[side]);
const middle = (node) => (ends(node)[0] + ends(node)[1]) / 2;
document.body.textContent = JSON.stringify(all(document, "section").map((row) => ({
  text: row.querySelector(".text").textContent,
  foreign: all(row, "img, script").length,
  words: all(row, ".sentence").map((sentence) => all(sentence, ".word").map(middle)),
  arcs: all(row, ".arc").map(ends),
})));
</script>"""


@needs_browser
def test_in_a_browser_arcs_meet_their_words_and_text_stays_text(trained, tmp_path):
    model = trained("classify").model
    texts = [TEXT, "dog الكلب يرى الحافلة الحمراء.", "<img src=x> 猫在睡觉 &amp;"]
    rows = measured(cosy.explain(model, texts).html, MEASURE, tmp_path)

    assert [(row["text"], row["foreign"]) for row in rows] == [(text, 0) for text in texts]
    assert np.diff(rows[0]["words"][0]).min() > 0 > np.diff(max(rows[1]["words"], key=len)).max()
    for text, row in zip(texts, rows, strict=True):
        sentences = view_row(model, example_of(model, text)).texts[0].sentences
        expected = [
            sorted((middles[at], middles[word.head]))
            for words, middles in zip(sentences, row["words"], strict=True)
            for at, word in enumerate(words)
            if word.head is not None
        ]
        np.testing.assert_allclose(row["arcs"], expected, atol=8)
