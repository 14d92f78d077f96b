import json
from types import SimpleNamespace

import pandas as pd
import pytest

from cosy.errors import CosyError
from cosy.io.write.sheets import write_sheet
from cosy.runtime.review.sheets import example_cells, other_cells
from cosy.tasks.reading import read_source
from cosy.tasks.registry import make_reader, make_task, resolve
from tests.io.reading import golds, saved

JOIN = {"text": "subject,body"}
ROWS = [
    {"subject": "Late parcel", "body": "Where is it, please?", "label": "delivery"},
    {"subject": None, "body": "I paid twice.", "label": "billing"},
    {"subject": "Refund", "body": " ", "label": "billing"},
    {"subject": "", "body": None, "label": "delivery"},
]
TEXTS = ["Late parcel\n\nWhere is it, please?", "I paid twice.", "Refund", ""]
EXPECTED = [(text, row["label"]) for text, row in zip(TEXTS, ROWS, strict=True)]
SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"]


def trained_reader(remembered=JOIN):
    """Return the reader of a classifier that was trained on joined columns."""
    return make_reader().for_columns(
        make_task(resolve({"task": "classify"})).schema.columns, remembered
    )


def examples(rows, task, **column):
    reading = make_task(resolve({"task": task}))
    (source,) = make_reader(column=column).for_columns(reading.schema.columns).sources(rows)
    return read_source(reading, source, training=True), source.remarks


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_files_are_joined_with_the_flag_or_from_memory(tmp_path, suffix):
    write_sheet(path := tmp_path / f"mails{suffix}", ((row, {}) for row in ROWS))
    assert golds(path, "classify", column=JOIN) == EXPECTED
    assert [row.text("text") for row in trained_reader().inputs(path)] == TEXTS


@pytest.mark.parametrize("names", ["Subject, BODY", ["subject", "body"], ("subject", "body")])
@pytest.mark.parametrize("shape", [list, pd.DataFrame])
def test_rows_in_memory_are_joined(names, shape):
    assert golds(shape(ROWS), "classify", column={"text": names}) == EXPECTED


def test_names_are_remembered_and_positions_are_not(tmp_path):
    assert make_reader(column={"text": ["subject", "body"]}).column_names == JOIN
    positions = {"text": "2,1", "label": "3"}
    assert make_reader(column=positions).column_names == {}
    path = saved(tmp_path, "bare.csv", "Where is it?,Parcel,a\nI paid twice.,,b\n")
    expected = [("Parcel\n\nWhere is it?", "a"), ("I paid twice.", "b")]
    assert golds(path, "classify", column=positions) == expected


def test_a_trained_model_still_reads_a_single_text():
    rows = trained_reader().inputs(["bare", {"text": "usual"}, {"subject": 7, "body": "b"}])
    assert [row.text("text") for row in rows] == ["bare", "usual", "7\n\nb"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_column_with_the_whole_name_wins_as_in_a_review_sheet(tmp_path, suffix):
    sheet = [
        {"subject,body": text, "label": label, "subject": "x", "body": "y"}
        for text, label in EXPECTED[:2]
    ]
    write_sheet(path := tmp_path / f"sheet{suffix}", ((row, {}) for row in sheet))
    assert golds(path, "classify", column=JOIN) == EXPECTED[:2]
    assert [row.text("text") for row in trained_reader().inputs(path)] == TEXTS[:2]


def test_a_later_source_may_have_the_usual_name():
    sources = [ROWS, [{"text": "Hello", "label": "billing"}]]
    assert golds(sources, "classify", column=JOIN) == [*EXPECTED, ("Hello", "billing")]


def test_a_missing_column_is_named(tmp_path):
    path = saved(tmp_path, "mails.csv", "title,body,label\nHi,Where is it?,a\nHo,I paid.,b\n")
    with pytest.raises(CosyError, match="no 'subject' among"):
        golds(path, "classify", column=JOIN)
    with pytest.raises(CosyError, match="no 'subject' among"):
        next(trained_reader().inputs(path)).text("text")


@pytest.mark.parametrize(
    ("task", "column", "message"),
    [
        ("classify", {"text": "body", "label": "label,subject"}, "only texts can be joined"),
        ("tag", {"tokens": ["subject", "body"]}, "only texts can be joined"),
        ("classify", {"text": ["subject,body", "label"]}, "with a comma"),
        ("classify", {"text": []}, "one or more names"),
    ],
)
def test_what_cannot_be_joined_is_refused(task, column, message):
    with pytest.raises(CosyError, match=message):
        golds(ROWS, task, column=column)


def test_a_cell_that_is_not_text_is_an_error():
    with pytest.raises(CosyError, match="must be text"):
        next(trained_reader().inputs([{"subject": ["a"], "body": "b"}])).text("text")


def test_either_text_of_a_pair_is_joined():
    rows = [{"a": "A", "b": "B", "c": "C", "label": "neutral"}]
    (pair,), _ = examples(rows, "nli", premise="a,b", hypothesis="c,a")
    assert pair.texts == ("A\n\nB", "C\n\nA")


def test_offsets_index_the_joined_text_and_the_reader_says_so():
    span = {"start": 7, "end": 12, "label": "LOC", "text": "Leeds"}
    rows = [{"subject": "Hi", "body": "In Leeds", "spans": [span]}]
    assert golds(rows, "tag", column=JOIN) == [("Hi\n\nIn Leeds", [("Leeds", "LOC")])]
    assert any("joined by a blank line" in remark for remark in examples(rows, "tag", **JOIN)[1])


def test_an_answer_counted_within_one_column_is_found_in_the_joined_text():
    row = {"title": "Ada", "body": "In Leeds", "question": "Where?", "answer": "Leeds"}
    (example,), remarks = examples([row | {"answer_start": 3}], "qa", context="title,body")
    assert example.gold[0].start == 8 and remarks["answer offsets found or repaired"] == 1


def test_label_studio_choices_are_joined_and_its_spans_are_refused(tmp_path):
    def export(value):
        annotations = [{"result": [{"from_name": "answer", "value": value}]}]
        tasks = [
            {"id": 1, "data": {"subject": "Hi", "body": "In Leeds"}, "annotations": annotations}
        ]
        return saved(tmp_path, "export.json", json.dumps(tasks))

    (example,), _ = examples(export({"choices": ["a"]}), "classify", **JOIN)
    assert (example.texts, example.gold) == (("Hi\n\nIn Leeds",), "a")
    with pytest.raises(CosyError, match="within one column"):
        golds(export({"start": 3, "end": 8, "labels": ["LOC"]}), "tag", column=JOIN)


def test_a_review_sheet_is_read_back(tmp_path):
    model = SimpleNamespace(task=make_task(resolve({"task": "classify"})), columns=JOIN)
    cells = (
        example_cells(model, model.task.schema.example(row, row.fields["label"]))
        | other_cells(model, row)
        for row in trained_reader().inputs(ROWS)
    )
    write_sheet(path := tmp_path / "sheet.csv", ((row, {}) for row in cells))
    assert golds(path, "classify", column=JOIN) == EXPECTED
    assert [row.text("text") for row in trained_reader().inputs(path)] == TEXTS
