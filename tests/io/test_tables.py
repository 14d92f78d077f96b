import csv
import datetime
import gzip
import io
import subprocess
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosy import CosyError
from cosy.io.read import limits
from cosy.tasks.registry import make_reader

HEADER = ["premise", "hypothesis", "label"]
TABLE = [
    ['Er sagte "nein", leise; dann ging er.', "Grüße aus Köln.", "neutral"],
    ["NA", "007", "entailment"],
    ["null", "1e5", "contradiction"],
    ["Two\nlines, it's true.", "=1+1", "neutral"],
]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(name, content, columns=HEADER, **renames):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        (source,) = make_reader(column=renames).sources(folder / name)
        cells = [[row.text(column) for column in columns] for row in source.rows]
        read.remarks = " ".join(source.remarks)
        return cells

    return read


CSV, TSV = written([HEADER, *TABLE]), written([HEADER, *TABLE], delimiter="\t")
SAVED = {
    "plain.csv": CSV,
    "plain.tsv": TSV,
    "tabs.csv": TSV,
    "no-suffix": CSV,
    "semicolons.csv": "sep=;\n" + written([HEADER, *TABLE], delimiter=";"),
    "bars.txt": written([HEADER, *TABLE], delimiter="|"),
    "all-quoted.tsv": written([HEADER, *TABLE], delimiter="\t", quoting=csv.QUOTE_ALL),
    "crlf.csv": written([HEADER, *TABLE], lineterminator="\r\n"),
    "cr.csv": written([HEADER, *TABLE], lineterminator="\r"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.txt": TSV.encode("utf-16"),
    "utf16-unmarked.csv": CSV.encode("utf-16-le"),
    "utf32.csv": CSV.encode("utf-32"),
    "windows.csv": CSV.encode("cp1252"),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "titled.csv": written([["Export, May"], [], ["Text", "", ""], HEADER, *TABLE]),
    "blanks.csv": written([[], HEADER, ["", "", ""], *TABLE[:2], [], *TABLE[2:], [" "]]),
    "cased.csv": written([["Premise ", " HYPOTHESIS", "Gold Label"], *TABLE]),
    "indexed.csv": written([["", *HEADER, ""], *([at, *row] for at, row in enumerate(TABLE))]),
    "joined.csv": written([HEADER, *TABLE[:2], HEADER, *TABLE[2:]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_cells(read, name):
    assert read(name, SAVED[name]) == TABLE


cells = st.text(' ,;\t\n"|aé猫', max_size=6).map(lambda text: text.replace("\t", "") or "x")


@given(
    rows=st.lists(st.tuples(cells, cells, st.just("neutral")).map(list), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_writes_is_read_back(read, rows, delimiter, quoting):
    content = written([HEADER, *rows], delimiter=delimiter, quoting=quoting)
    assert read("generated.csv", content) == rows


@given(texts=st.lists(st.lists(st.sampled_from(['"a', 'a"', "a,", '"a"']), min_size=1), min_size=2))
def test_in_an_unquoted_tsv_a_quotation_mark_is_text(read, texts):
    rows = [['He said "no".', "Yes.", "neutral"]]
    rows += [[" ".join(a), " ".join(b), "neutral"] for a, b in zip(texts, texts[::-1], strict=True)]
    assert read("glue.tsv", "".join("\t".join(row) + "\n" for row in [HEADER, *rows])) == rows


@given(content=st.text('",\t\n;a text', max_size=40), suffix=st.sampled_from(["csv", "tsv"]))
def test_any_table_gives_rows_or_an_error_that_names_the_file(read, content, suffix):
    try:
        for (text,) in read(f"any.{suffix}", "text,label\n" + content, ["text"]):
            assert text.replace('"', "") in content.replace('"', "")
    except CosyError as error:
        assert f"any.{suffix}, line" in str(error)


def test_an_unclosed_quote_swallows_no_later_row(read):
    content = 'text,label\n"Open,a\nPlain,b\n"Quoted, too",c\n'
    assert read("open.csv", content, ["text"]) == [['"Open'], ["Plain"], ["Quoted, too"]]
    assert "unpaired quotation marks" in read.remarks


def test_spaces_after_commas_are_padding_if_the_header_has_them(read):
    content = 'label, text\na, "Yes, sir"\nb, No\n'
    assert read("padded.csv", content, ["text"]) == [["Yes, sir"], ["No"]]


def test_a_single_column_keeps_its_commas(read):
    content = 'text\nYes, sir\n"No, sir"\n"Two\nlines"\n'
    assert read("one.csv", content, ["text"]) == [["Yes, sir"], ["No, sir"], ["Two\nlines"]]


@pytest.mark.parametrize("width", [2, 3])
def test_xtreme_files_need_no_header(read, width):
    rows = [TABLE[0][:width], ["Er ging, leise.", "Er blieb.", "contradiction"][:width]]
    assert read("dev-de.tsv", written(rows, delimiter="\t"), HEADER[:width]) == rows
    assert "no header" in read.remarks


def test_columns_are_chosen_by_name_or_in_a_headerless_file_by_number(read):
    rows = [["a", "Where is it?"], ["b", "It broke."], ["a", "Still not here."]]
    named = written([["Report"], ["team", "Customer message"], *rows])
    assert read("n.csv", named, ["label", "text"], text="customer message", label="team") == rows
    assert read("n.csv", written(rows), ["label", "text"], text=2, label=1) == rows
    with pytest.raises(CosyError, match=r"'team', 'Customer message'.*--column text=NAME"):
        read("n.csv", named, ["text"])


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("breaks", ["\n", "\n\n", "\nJo\nLeeds\n"])
def test_line_breaks_in_cells_do_not_hide_the_columns(read, delimiter, breaks):
    texts = [f"Where is it?{breaks}Thank you.", "It broke.", f"Hello,{breaks}it is late."]
    rows = [[text, "a"] for text in texts]
    bare = written(rows, delimiter=delimiter)
    assert read("mail.csv", bare, ["text", "label"]) == rows
    assert read("mail.csv", bare, ["text", "label"], text=1, label=2) == rows
    with pytest.raises(CosyError, match="among 'Mail', 'Team'"):
        read("mail.csv", f"Mail{delimiter}Team\n{bare}", ["text"])
    wrapped = written([["text", f"Seen{breaks}by", "label"]], delimiter=delimiter)
    wrapped += written([[text, "Jo", "a"] for text in texts], delimiter=delimiter)
    assert read("mail.csv", wrapped, ["text", "label"]) == rows


def test_quotation_marks_join_no_lines_of_a_headerless_tsv(read):
    rows = [["He left.", '"Stay here.', "neutral"], ['I will not."', "He stayed.", "neutral"]]
    assert read("dev.tsv", "".join("\t".join(row) + "\n" for row in rows)) == rows


def test_a_text_that_is_a_column_name_is_no_header(read):
    rows = [["body", "kind"], ["Where is it?", "question"], ["It broke.", "report"]]
    with pytest.raises(CosyError, match="'body', 'kind'"):
        read("kinds.csv", written(rows), ["text"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nfine,a\nYes, sir,b\n", "line 3: the columns are 'text', 'label'.*has 3"),
        ("text,label\nfine,a\ncut sho", "line 3: the columns are.*has 1"),
        ('label,text\na,fine\nb,"cut sho', "line 3: the file ends inside quotes"),
        ("text,Text\na,b\n", "two columns are called 'text'"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or password-protected"),
        (("text,label\n" + "été,a\n" * 900).encode() + b"caf\xe9,b\n", "line 902.*as UTF-8"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(read, content, message):
    with pytest.raises(CosyError, match=message):
        read("bad.csv", content, ["text"])


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Курьер оставил коробку под дождём и уехал."),
        ("cp1253", "Ο διανομέας άφησε το κουτί στη βροχή και έφυγε."),
        ("cp1254", "Kurye kutuyu yağmurda bıraktı, içindekiler ıslanmış."),
        ("cp932", "配達員が箱を雨の中に置いていきました。"),
        ("gbk", "快递员把箱子放在雨里就走了，东西都湿了。"),
    ],
)
def test_a_code_page_is_detected_among_english_rows_and_named(read, encoding, text):
    rows = [["The courier left it in the rain.", "a"]] * 300 + [[text, "b"]]
    content = written([["text", "label"], *rows]).encode(encoding)
    assert read("excel.csv", content, ["text", "label"]) == rows
    assert "--encoding" in read.remarks


@given(
    lead=st.sampled_from([0, 5000, 70_000]), text=st.text(st.characters(codec="utf-8"), min_size=1)
)
def test_utf8_is_never_taken_for_another_encoding(read, lead, text):
    rows = [["a" * lead + text, "a"]]
    content = written([["text", "label"], *rows], quoting=csv.QUOTE_ALL).replace("\ufeff", "é")
    assert read("any.csv", content, ["text"]) == [[rows[0][0].replace("\ufeff", "é")]]


def test_a_named_encoding_is_obeyed(run, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes("text,label\nA,Я\nB,b\n".encode("koi8-r"))
    command = ["check", path, "--task", "classify", "--encoding"]
    assert "Я" in run(*command, "koi8-r").out
    assert "line 2: this is not text in utf-8" in run(*command, "utf-8").err
    assert "no encoding 'hex'" in run(*command, "hex").err


def test_a_cell_keeps_its_spaces_and_its_apostrophe(read):
    rows = [["  Jo", " hello"], [" Al", "'@al' wrote"], ["'=1", "'-' is a sign"]]
    content = written([["Name, first", "text"], *rows])
    assert read("kept.csv", content, ["label", "text"], label="Name, first") == rows


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("quoted.csv", b'text\na\n""\nb\n""\n', ["a", "", "b", ""]),
        ("bare.csv", b"text\na\n\nb\n\n\n", ["a", "", "b"]),
        ("wide.csv", b"id,text\n1,a\n,\n\n2,b\n", ["a", "", "b"]),
        ("book.xlsx", workbook([["id", "text"], [1, "a"], [], [2, "b"], []]), ["a", "", "b"]),
    ],
    ids=range(4),
)
def test_a_blank_row_keeps_its_place_only_for_predicting(read, tmp_path, name, content, texts):
    (tmp_path / name).write_bytes(content)
    assert [row.text("text") for row in make_reader().inputs(tmp_path / name)] == texts
    assert read(name, content, ["text"]) == [["a"], ["b"]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    content = "text,label\n" + "plain,a\n" * 20_000 + "café,b\n"
    assert read("late.csv", content.encode(encoding), ["text"])[-1] == ["café"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_cell_keeps_its_own_line_endings(read, ending):
    rows = [["text", "label"], ["One\r\ntwo\nthree", "a"]]
    assert read("kept.csv", written(rows, lineterminator=ending), ["text"]) == [rows[1][:1]]


def test_a_workbook_is_read_from_the_one_sheet_with_rows(read):
    content = workbook([["Notes"], ["See the next sheet."]], [["May"], [], HEADER, *TABLE[:3]])
    assert read("book.xlsx", content) == read("book.gz", gzip.compress(content)) == TABLE[:3]
    with pytest.raises(CosyError, match="sheets 'Sheet', 'Sheet1'"):
        read("two.xlsx", workbook([HEADER, *TABLE], [HEADER, *TABLE]))
    with pytest.raises(CosyError, match=r"cut\.xlsx is not a whole xlsx"):
        read("cut.xlsx", content[:-200])


def test_cells_of_a_workbook_are_read_as_they_are_shown(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for value in ["text", 7, 5.0, 2.5, True, datetime.date(2020, 3, 1), "a_x000D_\nb"]:
        book.active.append([value])
    book.active["A2"].number_format = "000"
    book.save(content)
    shown = [cell for (cell,) in read("typed.xlsx", content.getvalue(), ["text"])]
    assert shown == ["007", "5", "2.5", "true", "2020-03-01", "a\r\nb"]


def bloated_workbook():
    content = io.BytesIO(workbook([["text"], ["a"]]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", " " * 10_000_000)
    return content.getvalue()


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("MOST_TEXT_CHARACTERS", "a.csv", lambda: "text\n" + "a" * 101),
        ("MOST_TABLE_ROW_CHARACTERS", "a.csv", lambda: "text,b\na," + "b" * 101),
        ("MOST_DOCUMENT_CHARACTERS", "a.json", lambda: '[{"text": "a"}' + " " * 101 + "]"),
        ("MOST_DOCUMENT_CHARACTERS", "a.json", lambda: '[{"text": "a"}' + "\n" * 101 + "]"),
        ("MOST_JSON_DEPTH", "a.json", lambda: '{"text": "a", "b": ' + "[" * 100 + "]" * 100 + "}"),
        ("_EXPANSION_ALWAYS_ALLOWED", "a.gz", lambda: gzip.compress(b"text\n" + b"a" * 100_000)),
        ("_EXPANSION_ALWAYS_ALLOWED", "a.xlsx", bloated_workbook),
    ],
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, name, content):
    monkeypatch.setattr(limits, limit, 10**9)
    assert len(read(name, content(), ["text"])) == 1
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(CosyError, match=r"(longer|more) than [\d,]+ "):
        read(name, content(), ["text"])


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("id,text\n1,Hello\n", ["Hello"]),
        ("Text\tRow label\tid\nHello\ta\t1\n", ["Hello"]),
        ("Question, if I may.\nHello\n", ["Question, if I may.", "Hello"]),
        ("\ntext\nHello\n", ["", "text", "Hello"]),
    ],
)
def test_unnamed_input_is_a_table_only_if_it_opens_with_a_header(tmp_path, content, texts):
    (tmp_path / "input").write_text(content)
    assert [row.text("text") for row in make_reader().inputs(tmp_path / "input")] == texts


def test_a_workbook_is_read_from_a_pipe_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "cosy", "check", "-", "--task", "nli"]
    result = subprocess.run(command, input=workbook([HEADER, *TABLE[:3]]), capture_output=True)
    assert result.stdout.splitlines()[1].split() == [b"standard", b"input", b"3", b"0"]
    assert b"torch" not in result.stderr
