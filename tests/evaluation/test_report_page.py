"""The page of `evaluate --report`."""

import html
import re

import pytest

import cosy
from cosy.tasks.confusions import label_confusions, span_confusions
from tests import toys
from tests.browser import measured, needs_browser


def page_of(folder, rows, tmp_path):
    data = toys.write_rows(tmp_path / "tickets.de.jsonl", rows)
    cosy.load(folder).evaluate(data, report=tmp_path / "report.html")
    return (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("task", ["classify", "multilabel", "tag"])
def test_min_score_gives_every_cell_of_the_threshold_table(task, saved, tmp_path):
    rows = [row | {"lang": ["de", "sw"][i % 3 % 2]} for i, row in enumerate(toys.rows(task, 30, 7))]
    table = page_of(saved(task), rows, tmp_path).partition('class="levels"')[2]
    levels = re.findall(r'"number">([\d.]+)</th>', table)
    cells = re.findall(r"(\d+) of (\d+)<", re.search(r">sw</bdi>.*", table)[0])
    model, own = cosy.load(saved(task)), [row for row in rows if row["lang"] == "sw"]

    def answers(row):
        spans = {(s["start"], s["end"], s["label"]) for s in row.get("spans", ())}
        return spans | {*row.get("labels", ()), row.get("label")} - {None}

    assert len(levels) == 8
    for level, cell in zip(levels, cells, strict=True):
        given = list(map(answers, model.predict(own, min_score=float(level))))
        right = sum(len(a & answers(row)) for a, row in zip(given, own, strict=True))
        assert tuple(map(int, cell)) == (right, sum(map(len, given)))


def test_each_kind_of_confusion_is_named():
    gold = [(0, 3, "a"), (5, 9, "a"), (12, 15, "b"), (20, 22, "c"), (30, 32, "c")]
    predicted = [
        (0, 3, "a"),
        (5, 7, "b"),
        (7, 10, "a"),
        (12, 15, "c"),
        (22, 25, "c"),
        (30, 32, "c"),
    ]
    assert [confusion[:3] for confusion in span_confusions(gold, predicted)] == [
        ("mis-bounded", "a", "a"),
        ("mislabelled", "b", "c"),
        ("missed", "c", None),
        ("extra", None, "b"),
        ("extra", None, "c"),
    ]
    assert label_confusions({"a", "b"}, {"a", "c"})[0][:3] == ("mislabelled", "b", "c")
    assert [own.kind for own in label_confusions({"a", "b"}, {"c"})] == [*["missed"] * 2, "extra"]


def test_the_page_names_its_sources_marks_spans_and_says_what_it_cuts(saved, tmp_path):
    text = "The dog sees the cat. " * 30 + "<b>" + " The dog sees the cat." * 30
    rows = [{"text": text, "spans": [{"start": 660, "end": 663, "label": "markup"}]}]
    page = page_of(saved("tag"), rows, tmp_path)
    assert saved("tag").name in page and "tickets.de.jsonl" in page and str(tmp_path) not in page
    assert 'data-label="gold: markup">&lt;b&gt;</mark>' in page and ">extra</span>" in page
    assert "510 characters not shown" in page and "5 most confident of" in page
    assert "must match in label and bounds" in page


def test_a_long_list_of_mistakes_says_how_long_it_is(saved, tmp_path):
    rows = [row | {"score": 0} for row in toys.rows("regress", 120)]
    assert "the first 100 of 120" in page_of(saved("regress"), rows, tmp_path)


ON_A_PHONE = """<script>onload = () => {
  const frame = document.querySelector("iframe").contentDocument;
  const edges = [...frame.querySelectorAll("table")].map(
    ({rows}) => [...rows[1].cells].slice(0, 5).at(-1).getBoundingClientRect().right);
  document.body.textContent = JSON.stringify({width: frame.documentElement.scrollWidth, edges});
}</script>"""


@needs_browser
def test_on_a_phone_a_long_label_leaves_the_figures_in_sight(saved, tmp_path):
    rows = [row | {"label": "long_name_" * 12} for row in toys.rows("classify", 4)]
    page = html.escape(page_of(saved("classify"), rows, tmp_path).replace("\n", " "))
    shown = measured(f'<iframe width="360" srcdoc="{page}"></iframe>', ON_A_PHONE, tmp_path)
    assert shown["width"] <= 360 and len(shown["edges"]) == 3 and max(shown["edges"]) <= 360
