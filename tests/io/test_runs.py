"""Reading and writing by column must give what reading and writing row by row gives."""

import csv
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosy import CosyError, progress
from cosy.batching import in_chunks
from cosy.blocks import Block
from cosy.errors import RowError
from cosy.io.formulas import could_run
from cosy.io.read import delimited, lines
from cosy.io.read.origins import TableRow
from cosy.io.write.json_text import as_text
from cosy.io.write.sheets import write_blocks
from cosy.runtime.inputs import Inputs, example_of
from cosy.tasks.registry import make_reader, make_task, resolve

TASK = make_task(resolve({"task": "classify"}))
ODD = [
    "",
    " ",
    '"',
    '"a"',
    'a "b"',
    "a,b",
    "a;b",
    "a\tb",
    "a\nb",
    "a\r\nb",
    "\ufeffa",
    "\0",
    "=1+1",
]
ODD += ["'=1+1", '["text"]', "text", "id", "accept", "ü中", '\\"', " a", "7"]
CELLS = st.sampled_from(ODD) | st.sampled_from(["the dog", "a bus"])
VALUES = CELLS | st.sampled_from([None, 1, 2.5, True, float("nan"), ["a"], [[0, 1, "x"]], {"a": 1}])
HEADERS = st.sampled_from(
    [
        ["text"], ["id", "text"], ["text", "lang", "x"], ["text", "x", "x"], ["text", "Text"],
        ["text", ""], ["", "text"], ["text", "answer"], ["text", "Comments"], ["text", "text_pair"],
        ["text", "cosy_escaped"], ["subject", "body"], ["id", "text", "label"],
        ["text", "annotation_id", "annotator"],
    ]
)  # fmt: skip
COLUMNS = st.sampled_from([None, None, None, {"text": "subject,body"}, {"lang": "x"}, {"id": "x"}])


@st.composite
def tables(draw, cells=CELLS):
    """Return a header and mostly ordinary rows, with a few odd cells, widths and headers."""
    header = draw(HEADERS)
    rows = [[f"{name} {number}" for name in header] for number in range(draw(st.integers(1, 40)))]
    for row in draw(st.lists(st.sampled_from(rows), max_size=5)):
        odd = st.lists(cells, min_size=len(header), max_size=len(header))
        row[:] = draw(odd | odd | st.lists(cells, max_size=4) | st.just(header))
    return header, rows


def described(cells):
    where = (cells.origin, cells.number) if isinstance(cells, TableRow) else None
    return repr(list(cells.items())), where


def row_by_row(reader, data):
    for row in reader.inputs(data):
        item = example_of(TASK, row)
        if isinstance(item, RowError):
            yield described(row.original_cells), str(item)
        else:
            yield described(row.original_cells), (item.id, " ".join(item.texts), item)


def by_column(reader, data):
    for run in reader.input_runs(data):
        inputs = Inputs(TASK, [run], by_column=True)
        ids, texts, example = inputs.valid
        valid = zip(ids, texts, map(example, range(len(ids))), strict=True)
        for index in range(len(run)):
            failure = inputs.errors.get(index)
            yield described(run.cells[index]), str(failure[1]) if failure else next(valid)


def assert_alike(data, column):
    results = []
    for read in row_by_row, by_column:
        results.append(found := [])
        with pytest.MonkeyPatch.context() as patch:
            # Small blocks put their edges everywhere.
            patch.setattr(lines, "_BLOCK", 150)
            patch.setattr(delimited, "ROWS_TO_INSPECT", 3)
            patch.setattr(delimited, "_FEWEST_LINES_AT_ONCE", 2)
            patch.setattr(progress, "report_remarks", lambda *given, to=found: to.append(given))
            try:
                reader = make_reader(column=column, encoding="utf-8")
                found.extend(read(reader.for_columns(TASK.schema.columns), data))
            except CosyError as error:
                found.append(str(error))
    assert results[0] == results[1]


@settings(max_examples=250)
@given(
    tables(),
    COLUMNS,
    st.sampled_from([",", ";", "\t", ", "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([None, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([b"", b"", b"\n\n", b'"cut', b"\xff"]),
)
def test_a_table_gives_the_same_rows_errors_and_remarks(
    tmp_path_factory, table, column, separator, ending, quoting, tail
):
    text = io.StringIO()
    if quoting is None or len(separator) > 1:
        text.writelines(separator.join(row) + ending for row in [table[0], *table[1]])
    else:
        writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
        writer.writerows([table[0], *table[1]])
    path = tmp_path_factory.getbasetemp() / ("rows.tsv" if separator == "\t" else "rows.csv")
    path.write_bytes(text.getvalue().encode() + tail)
    assert_alike(path, column)


@given(tables(VALUES), COLUMNS, st.lists(st.tuples(st.integers(0, 40), VALUES), max_size=4))
def test_json_and_rows_in_memory_give_the_same(tmp_path_factory, table, column, strays):
    rows = [dict(zip(table[0], row, strict=False)) for row in table[1]]
    for index, value in strays:
        rows.insert(index, value)
    path = tmp_path_factory.getbasetemp() / "rows.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert_alike(path, column)
    assert_alike(rows, column)


@given(st.lists(CELLS, max_size=60), COLUMNS)
def test_bare_texts_give_the_same(tmp_path_factory, texts, column):
    (path := tmp_path_factory.getbasetemp() / "rows.txt").write_bytes("\n".join(texts).encode())
    assert_alike(path, column)
    assert_alike(texts, column)


def test_ordinary_rows_come_in_long_runs_around_an_odd_one(tmp_path):
    rows = [[number, f"text, number {number}"] for number in range(5000)]
    rows[2500][1] = "two\nlines"
    with (path := tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "text"], *rows])
    runs = list(make_reader().input_runs(path))
    assert [text for run in runs for text in run.cells.columns["text"]] == [row[1] for row in rows]
    assert len(runs) < 25


@pytest.mark.parametrize("header", ["id,text\n", ""])
def test_a_pipe_that_pauses_has_all_its_rows_read(header):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb", buffering=0) as pipe, ThreadPoolExecutor(1) as pool:
        runs = make_reader().input_runs(f"/dev/fd/{reading}")
        chunks = in_chunks(runs, lambda run: 1, lambda run: run.is_awaited)
        try:
            for lines_sent, rows in (header + "1,a\n", 1), ("2,b\n" * 50, 50), ('3,"c"\n\n', 1):
                pipe.write(lines_sent.encode())
                assert sum(map(len, pool.submit(next, chunks).result(30))) == rows
        finally:
            pipe.close()
    os.close(reading)


@given(
    st.lists(st.lists(st.sampled_from("abc"), min_size=1, unique=True), min_size=1, max_size=3),
    st.sampled_from([".csv", ".tsv"]),
    st.data(),
)
def test_blocks_are_written_as_the_csv_module_writes_rows(tmp_path_factory, shapes, suffix, data):
    blocks = [
        Block({name: data.draw(st.lists(VALUES, min_size=3, max_size=3)) for name in names}, 3)
        for names in shapes
    ]
    path = tmp_path_factory.getbasetemp() / f"out{suffix}"
    write_blocks(path, [(block, Block({}, 3)) for block in blocks], [])

    header = list(dict.fromkeys(name for names in shapes for name in names))
    rows = [[as_text(row.get(name)) for name in header] for block in blocks for row in block]
    if any(could_run(cell) for row in rows for cell in row):
        for row in rows:
            risky = [name for name, cell in zip(header, row, strict=True) if could_run(cell)]
            row[:] = ["'" * could_run(cell) + cell for cell in row] + [as_text(risky or None)]
        header.append("cosy_escaped")
    expected = io.StringIO()
    dialect = {"delimiter": "\t", "quoting": csv.QUOTE_ALL} if suffix == ".tsv" else {}
    csv.writer(expected, **dialect).writerows([header, *rows])
    assert path.read_bytes() == expected.getvalue().encode("utf-8-sig")
