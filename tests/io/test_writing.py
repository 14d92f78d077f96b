"""The user's file comes back as it was, with our columns added."""

import csv
import io
import stat
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import cosy
from cosy.io.write.files import write_atomically
from cosy.io.write.sheets import write_sheet
from cosy.tasks.reading import read_labelled
from cosy.tasks.registry import make_reader
from tests.io.reading import saved

DOG, BUS = "The dog sees the cat.", "The bus sees the van."

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and resource limits")


@pytest.fixture(scope="module")
def model(trained):
    return trained("classify").model


def cells(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def test_a_file_is_replaced_only_with_overwrite(model, trained, run, tmp_path):
    out = saved(tmp_path, "out.csv", "mine")
    with pytest.raises(cosy.CosyError, match="--overwrite"):
        model.predict([DOG], out=out)
    command = ["predict", trained("classify").folder, "--out", out]
    assert run(*command, stdin=DOG).status == 2 and out.read_text() == "mine"
    assert run(*command, "--overwrite", stdin=DOG).status == 0 and cells(out)[1][0] == DOG
    model.predict([BUS], out=out, overwrite=True)
    assert cells(out)[1][0] == BUS


@on_posix
@pytest.mark.parametrize("mode", [0o600, 0o440, 0o664])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "html"])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode, suffix):
    (path := saved(tmp_path, f"out.{suffix}", "old")).chmod(mode)
    write_atomically(path, "new") if suffix == "html" else write_sheet(
        path, [({"text": "new"}, {})]
    )
    assert stat.S_IMODE(path.stat().st_mode) == mode and path.read_bytes() != b"old"


def test_the_rows_before_a_fault_replace_no_file(tmp_path):
    def rows():
        yield {"text": DOG}, {}
        raise cosy.CosyError("Broken.")

    earlier = saved(tmp_path, "out.partial.csv", "mine")
    with pytest.raises(cosy.CosyError, match=r"out\.partial-2\.csv"):
        write_sheet(tmp_path / "out.csv", rows())
    assert earlier.read_text() == "mine"


FILLS_THE_DISK = """
import resource, sys
from pathlib import Path
from cosy import CosyError
from cosy.io.write.sheets import write_sheet

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
try:
    write_sheet(Path(sys.argv[1]), [({"text": "<" * 50}, {})] * int(sys.argv[3]))
except CosyError as error:
    print(error)
"""


@on_posix
@pytest.mark.parametrize(
    ("room", "rows"),
    [(2000, 1), (900, 8), (50_000, 400), (1000, 400)],
    ids=["archive", "end of sheet", "sheet", "spool"],
)
def test_a_full_disk_gives_one_line(tmp_path, room, rows):
    out = saved(tmp_path, "out.xlsx", "old")
    command = [sys.executable, "-B", "-c", FILLS_THE_DISK, out, str(room), str(rows)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.startswith(f"Cannot write {out}") and not result.stderr
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


def test_only_what_could_run_is_escaped_and_it_is_read_back_as_it_was(model, tmp_path):
    kept = ["+49 (30) 123-45", "-1.234,50", "-12%", "-€4", "-1e-3", "'=1", "'@jo' wrote"]
    escaped = ["=1+1", "@jo", "-A1", "+SUM(1)", "-1+cmd|x", " =2"]
    model.predict(kept + escaped, out=(out := tmp_path / "out.csv"))
    assert [row[0] for row in cells(out)[1:]] == kept + [f"'{text}" for text in escaped]
    assert [row.text("text") for row in make_reader().inputs(out)] == kept + escaped


@pytest.mark.parametrize("separator", ";|\t")
def test_a_csv_file_keeps_its_separator(model, tmp_path, separator):
    given = saved(
        tmp_path, "in.csv", f"sum,text\n1:5,{DOG}\n".replace(",", separator).replace(":", ",")
    )
    model.predict(given, out=tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv", separator)[1][:3] == ["1,5", DOG, "animal"]


def test_a_workbook_keeps_its_sheets_links_formulas_and_their_values(model, tmp_path):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.title, sheet = "Notes", book.create_sheet("Inbox")
    book.active.append(["Ask Jo"])
    for row in [["May"], ["n", "text"], ["=1+1", DOG], [], [3, BUS, "late"]]:
        sheet.append(row)
    sheet["B3"].hyperlink, sheet.auto_filter.ref = "mailto:jo@example.org", "A2:B5"
    sheet["E3"].number_format = "0.0"
    book.save(content)
    with zipfile.ZipFile(content) as old, zipfile.ZipFile(tmp_path / "in.xlsx", "w") as new:
        for name in old.namelist():  # as Excel saves it, with the formula's value
            new.writestr(
                name,
                old.read(name)
                .replace(b"</f><v />", b"</f><v>2</v>")
                .replace(b"</f><v/>", b"</f><v>2</v>"),
            )
    model.predict(tmp_path / "in.xlsx", out=tmp_path / "out.xlsx")

    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["Notes", "Inbox"] and list(book["Notes"].values) == [("Ask Jo",)]
    assert [row[:4] for row in book["Inbox"].values] == [
        ("May", None, None, None),
        ("n", "text", None, "label"),
        ("=1+1", DOG, None, "animal"),
        (None, None, None, None),
        (3, BUS, "late", "vehicle"),
    ]
    assert book["Inbox"]["B3"].hyperlink.target == "mailto:jo@example.org"
    assert book["Inbox"].auto_filter.ref == "A2:G5" and 0 < book["Inbox"]["E3"].value <= 1
    values = openpyxl.load_workbook(tmp_path / "out.xlsx", data_only=True, read_only=True)
    assert list(values["Inbox"].values)[2][:4] == (2, DOG, None, "animal")


def test_a_long_cell_with_line_endings_is_not_cut(tmp_path):
    text = " a\r\n" * 7500
    write_sheet(tmp_path / "out.xlsx", [({"text": text}, {})])
    assert [row.text("text") for row in make_reader().inputs(tmp_path / "out.xlsx")] == [text]


@pytest.mark.parametrize("form", ["file", "shards", "memory"])
def test_parquet_columns_keep_their_types_and_values(model, tmp_path, form):
    table = pyarrow.table(
        {
            "text": [DOG, BUS],
            "n": pyarrow.array([1, None], "int32"),
            "at": pyarrow.array([1, 2], pyarrow.timestamp("ns", "UTC")),
            "hour": pyarrow.array([1001, 2], pyarrow.time64("ns")),
            "map": pyarrow.array([[("a", 1)], []], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        }
    )
    for at, part in enumerate([table[:1], table[1:]] if form == "shards" else [table]):
        pyarrow.parquet.write_table(part, tmp_path / f"in{at}.parquet")
    model.predict(table if form == "memory" else tmp_path / "in*", out=tmp_path / "out.parquet")
    written = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert written.select(table.column_names).equals(table)
    assert written["label"].to_pylist() == ["animal", "vehicle"]


def test_suggested_rows_keep_their_other_columns_and_long_texts(model, tmp_path):
    long = f"-{DOG} " * 600
    rows = [
        {"id": "t1", "text": long, "sender": "Jo", "label": "old"},
        {"id": "t2", "text": BUS, "sender": "Al", "label": "old"},
    ]
    chosen = cosy.suggest(model, rows, count=2, out=tmp_path / "out.csv")
    names = ("id", "text", "sender", "original_label")
    kept = sorted([row[name] for name in names] for row in chosen)
    assert kept == [list(row.values()) for row in rows]
    task = model.task
    examples = read_labelled(task, make_reader().sources(tmp_path / "out.csv"), None)
    assert [(*e.texts, e.gold) for e in examples] == [(row["text"], row["label"]) for row in chosen]
