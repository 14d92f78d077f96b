"""Sheets in and out, familiarity, and the page of mistakes."""

import csv
import datetime
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import datasets
import numpy as np
import openpyxl
import pandas
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cosy
from cosy.batching import in_chunks
from cosy.io.write.sheets import write_sheet
from cosy.tasks.registry import make_reader
from tests import toys
from tests.browser import measured, needs_browser

DOG, BUS = "The dog sees the cat.", "The bus sees the van."


@pytest.fixture(scope="module")
def model(trained):
    return trained("classify").model


@pytest.fixture
def folder(trained):
    return trained("classify").folder


def test_a_workbook_comes_back_with_its_own_cells_and_then_ours(run, folder, tmp_path):
    day = datetime.datetime(2020, 3, 1)
    table = [
        ["code", "text", "label", "note", "note"],
        ["007", DOG, 2.5, "=1+1", day],
        [7, None, True, "@a", 1],
    ]
    book = openpyxl.Workbook()
    for row in table:
        book.active.append(row)
    book.active["D2"].data_type, book.active["A3"].number_format = "s", "000"
    book.save(given := tmp_path / "in.xlsx")
    assert run("predict", folder, given, "--out", tmp_path / "out.xlsx").status == 0
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    header, first, second = map(list, sheet.values)
    assert [row[:5] for row in (header, first, second)] == table
    assert header[5:] == ["predicted_label", "score", "familiarity", "error"]
    assert (first[5], second[5]) == ("animal", None) and "row 3: the text is empty" in second[8]
    assert (sheet["D2"].data_type, sheet["A3"].number_format) == ("s", "000")
    before = given.read_bytes()
    assert "also the input" in run("predict", folder, given, "--out", given).err
    assert given.read_bytes() == before


@given(
    texts=st.lists(
        st.text("=+-@'\"\t\r\n,07a猫\x0b_xD", min_size=1, max_size=8).filter(str.strip),
        min_size=1,
        max_size=4,
    ),
    suffix=st.sampled_from(["csv", "tsv", "xlsx", "parquet", "jsonl"]),
)
def test_a_sheet_is_read_back_as_written_and_holds_no_formula(tmp_path_factory, texts, suffix):
    path = tmp_path_factory.getbasetemp() / f"written.{suffix}"
    write_sheet(path, (({"id": at, "text": text}, {}) for at, text in enumerate(texts)))
    assert [row.text("text") for row in make_reader().inputs(path)] == texts
    if suffix == "csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell.lstrip() for _, cell, *_ in csv.reader(file)]
        assert not any(cell.startswith(("=", "@")) and len(cell) > 1 for cell in cells)


def test_parquet_keeps_types_and_takes_columns_that_come_late(model, tmp_path):
    rows = [{"text": DOG, "n": 1, "mixed": 1}, {"text": BUS, "n": None, "mixed": "a", "late": [1]}]
    model.predict(rows, out=tmp_path / "out.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert list(table)[:5] == ["text", "n", "mixed", "late", "label"]
    assert (table["n"], table["mixed"], table["late"]) == ([1, None], ["1", "a"], [None, [1]])


def test_a_late_fault_loses_no_row_before_it(run, folder, tmp_path):
    path = tmp_path / "rows.jsonl"
    lines = [
        json.dumps({"text": DOG}),
        "{broken",
        json.dumps({"text": "é", "pad": " " * 70_000}, ensure_ascii=False),
    ]
    path.write_bytes("\n".join([*lines, ""]).encode() + b" " * 70_000 + b'\n{"text": "\xff"}\n')
    outcome = run("predict", folder, path, "--out", tmp_path / "out.csv")
    assert outcome.status == 2 and "The 3 rows before it" in outcome.err
    kept = pandas.read_csv(tmp_path / "out.partial.csv")
    assert kept["label"][0] == "animal" and "line 2: not valid JSON" in kept["error"][1]
    assert len(run("predict", folder, path).out.splitlines()) == 3


def test_a_column_that_no_row_has_is_the_callers_mistake(model):
    with pytest.raises(cosy.CosyError, match="--column text=NAME"):
        model.predict([{"body": DOG}] * 2)


def test_a_model_remembers_its_columns(quick, tmp_path):
    rows = [{"body": row["text"], "team": row["label"]} for row in toys.rows("classify", 20)]
    cosy.train(
        task="classify", train=rows, out=tmp_path, column={"text": "body", "label": "team"}, **quick
    )
    loaded = cosy.load(tmp_path)
    assert (
        loaded.predict([{"body": DOG}]) == loaded.predict([{"text": DOG}]) == loaded.predict([DOG])
    )
    assert loaded.evaluate(rows)["languages"]["und"]["n"] == 20
    assert {"body", "team"} <= cosy.suggest(loaded, [DOG, BUS], count=1)[0].keys()


@pytest.mark.parametrize(
    "lines",
    [
        [DOG, BUS],
        [json.dumps({"text": text}) for text in (DOG, BUS)],
        [f"id,text\n1,{DOG}", f"2,{BUS}"],
    ],
    ids=["text", "json", "csv"],
)
def test_an_open_pipe_is_answered_line_by_line(lines):
    reading, writing = os.pipe()
    with (
        os.fdopen(writing, "wb", buffering=0) as pipe,
        ThreadPoolExecutor(1) as pool,
        os.fdopen(reading),
    ):
        rows = make_reader().inputs(f"/dev/fd/{reading}")
        chunks = in_chunks(rows, lambda row: 1, lambda row: row.is_awaited)
        try:
            for line, text in zip(lines, (DOG, BUS), strict=True):
                pipe.write(f"{line}\n".encode())
                assert [row.text("text") for row in pool.submit(next, chunks).result(30)] == [text]
        finally:
            pipe.close()


def test_the_command_flushes_each_answer_to_a_pipe(folder):
    command = [sys.executable, "-m", "cosy", "predict", folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ThreadPoolExecutor(1) as pool, subprocess.Popen(command, **pipes) as process:
        try:
            print(DOG, file=process.stdin, flush=True)
            assert json.loads(pool.submit(process.stdout.readline).result(120))["label"] == "animal"
        finally:
            process.kill()


def test_python_callers_may_pass_what_they_hold(model, trained):
    expected, columns = model.predict([DOG, BUS]), {"text": [DOG, BUS]}
    for held in (
        columns,
        pandas.DataFrame(columns),
        pandas.Series([DOG, BUS]),
        np.array([DOG, BUS]),
    ):
        assert model.predict(held) == expected
    mapped = datasets.Dataset.from_dict(columns).map(
        lambda batch: {"label": [found["label"] for found in model.predict(batch)]},
        batched=True,
    )
    assert list(mapped["label"]) == ["animal", "vehicle"]
    pairs = trained("nli").model
    assert pairs.predict([(DOG, BUS)]) == pairs.predict([{"premise": DOG, "hypothesis": BUS}])


def test_a_model_pickles(model):
    (ours,), (theirs,) = (own.predict([DOG]) for own in (model, pickle.loads(pickle.dumps(model))))
    assert theirs["scores"] == pytest.approx(ours["scores"], abs=1e-5)


@pytest.mark.parametrize("holdout", [None, 0.3])
def test_familiarity_is_the_share_of_new_rows_that_lie_further(quick, tmp_path, holdout):
    options = toys.applicable(quick | {"method": "plain", "holdout": holdout, "token_masking": 0})
    model = cosy.train(task="classify", train=toys.rows("classify", 200), out=tmp_path, **options)
    usual = [found["familiarity"] for found in model.predict(toys.rows("classify", 200, seed=1))]
    np.testing.assert_allclose(np.quantile(usual, [0.25, 0.5, 0.75]), [0.25, 0.5, 0.75], atol=0.15)
    strange, known = cosy.load(tmp_path).predict(["她住在上海 1234 ???", DOG], min_familiarity=0.05)
    assert (strange["label"], known["label"]) == (None, "animal")


def test_only_a_model_with_familiarity_takes_a_least_one(trained):
    with pytest.raises(cosy.CosyError, match="has no familiarity"):
        trained("tag").model.predict([DOG], min_familiarity=0.1)


def test_a_label_that_the_model_never_saw_counts_as_wrong(model, caplog):
    rows = [{"text": DOG, "label": "animal"}, {"text": BUS, "label": "plant"}]
    assert model.evaluate(rows)["average"]["accuracy"] == 50 and "'plant'" in caplog.text
    assert model.evaluate(rows, map_label={"plant": "vehicle"})["average"]["accuracy"] == 100


def test_suggestions_are_doubtful_unlike_each_other_and_of_every_language(model):
    mixed = [f"The {a} sees the {b}." for a in toys.ANIMALS[:3] for b in toys.VEHICLES[:3]]
    rows = [{"text": row["text"], "lang": "de"} for row in toys.rows("classify", 200, seed=3)]
    rows += [{"text": text, "lang": "de"} for text in mixed] + [
        {"text": "The owl sees the owl!", "lang": "fi"}
    ]
    chosen = cosy.suggest(model, rows * 2, count=3)
    assert sorted(row["lang"] for row in chosen) == ["de", "de", "fi"]
    assert len({row["text"] for row in chosen} & set(mixed)) == 2


MEASURE = """<script>document.body.textContent = JSON.stringify({
  overflows: document.documentElement.scrollWidth > innerWidth,
  foreign: document.querySelectorAll("img").length,
  texts: [...document.querySelectorAll(".text")].map((text) => text.textContent),
  labels: document.querySelectorAll("table")[1].tBodies[0].rows.length,
  height: document.querySelectorAll(".scroll")[1].clientHeight,
  dots: document.querySelectorAll("circle").length,
});</script>"""


@needs_browser
def test_in_a_browser_the_report_holds_many_labels_and_text_stays_text(model, tmp_path):
    rows = [
        row | {"label": f"<img src=x> {at}"} for at, row in enumerate(toys.rows("classify", 150))
    ]
    rows[0]["text"] = text = "<img src=x> &amp; " + "dog" * 100
    model.evaluate([*rows, rows[0]], report=tmp_path / "report.html")
    shown = measured((tmp_path / "report.html").read_text(encoding="utf-8"), MEASURE, tmp_path)
    assert (shown["overflows"], shown["foreign"], shown["texts"][0]) == (False, 0, text)
    assert shown["labels"] == 152 and shown["height"] < 600 and shown["dots"] > 5


def test_wrong_answers_are_written_beside_the_predicted_ones(trained, tmp_path):
    model, (row,) = trained("qa").model, toys.rows("qa", 1)
    wrong = row | {"answers": [{"text": row["context"], "answer_start": 0}]}
    model.evaluate([wrong], errors=tmp_path / "errors.jsonl")
    written = json.loads((tmp_path / "errors.jsonl").read_text("utf-8"))
    assert written["predicted"] == model.predict([row])[0]["answer"]
