import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosy import CosyError
from cosy.io.read.languages import language_of_file
from cosy.tasks.registry import make_reader
from tests import toys
from tests.strategies import texts

ROWS = [{"text": "Grüße {", "label": "a"}, {"text": "猫\u2028NA", "label": "007"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def read(data, **options):
    return [row for source in make_reader(**options).sources(data) for row in source.rows]


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        LINES.rstrip().encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r\n").encode(),
        ("\n" + LINES.replace("\n", "\n \n")).encode(),
        gzip.compress(LINES.encode()),
        json.dumps(ROWS).encode(),
        json.dumps(ROWS, indent=2).encode(),
        json.dumps({"data": ROWS}).encode(),
        "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    ],
    ids=range(11),
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, content):
    (tmp_path / "rows.json").write_bytes(content)
    assert [row.fields for row in read(tmp_path / "rows.json")] == ROWS


@given(written=st.lists(texts, min_size=1, max_size=4), as_array=st.booleans())
def test_any_text_is_read_back_exactly(tmp_path_factory, written, as_array):
    rows = [{"text": text} for text in written]
    path = tmp_path_factory.getbasetemp() / "generated.json"
    content = json.dumps(rows) if as_array else "\n".join(map(json.dumps, rows))
    path.write_text(content)
    # JSON itself joins two surrogates that happen to meet.
    assert [row.text("text") for row in read(path)] == json.loads(json.dumps(written))


@given(content=st.binary(max_size=40) | st.text('{}[]":,\n1a', max_size=30).map(str.encode))
def test_any_bytes_give_rows_or_an_error_that_names_the_file(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "bytes.jsonl"
    path.write_bytes(content)
    try:
        places = [row.place for row in read(path)]
    except CosyError as error:
        places = [str(error)]
    assert all("bytes.jsonl" in place for place in places)


def test_squad_gives_flat_rows(tmp_path):
    question = {"id": "q1", "question": "Who?", "answers": [{"text": "Al", "answer_start": 0}]}
    squad = {"version": "1.1", "data": [{"paragraphs": [{"context": "Al ran", "qas": [question]}]}]}
    (row,) = read(toys.write_rows(tmp_path / "squad.json", [squad]))
    assert row.fields == {"context": "Al ran", **question}
    assert row.place.endswith("article 1, paragraph 1, question 'q1'")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES.encode() + b'{"text": "cut', "rows.jsonl, line 3: not valid JSON"),
        (b'{"text": "cut\n' + LINES.encode(), "line 1"),
        (LINES.encode() * 100 + b'{"text": "caf\xe9"}', "line 201: this is not text in utf-8"),
        (LINES.encode() + b"7", "rows.jsonl, line 3: found 7"),
        (gzip.compress(LINES.encode())[:-6], "rows.jsonl is cut short"),
    ],
    ids=range(5),
)
def test_a_fault_is_named_by_its_place(tmp_path, content, message):
    (tmp_path / "rows.jsonl").write_bytes(content)
    with pytest.raises(CosyError, match=message):
        [row.text("text") for row in read(tmp_path / "rows.jsonl")]


def test_a_name_with_brackets_is_a_file_before_it_is_a_glob(tmp_path):
    toys.write_rows(tmp_path / "a1.jsonl", ROWS)
    assert len(read(toys.write_rows(tmp_path / "a[1].jsonl", ROWS[:1]))) == 1
    assert len(read(tmp_path / "a*.jsonl")) == 3


def test_plain_text_keeps_its_empty_lines(tmp_path):
    (tmp_path / "texts.txt").write_text("one\n\n[three]\n")
    rows = make_reader().inputs(tmp_path / "texts.txt")
    assert [row.text("text") for row in rows] == ["one", "", "[three]"]


def test_columns_are_found_in_any_case_or_renamed():
    (row,) = read([{"Premise ": "p", "b": "h"}], column={"hypothesis": "b"})
    assert (row.text("premise"), row.text("hypothesis")) == ("p", "h")
    with pytest.raises(CosyError, match=r"rows\[0\].*'Premise ', 'b'.*--column label=NAME"):
        row.required("label")


def test_language_comes_from_the_column_then_the_flag_then_the_name(tmp_path):
    path = toys.write_rows(tmp_path / "test.de.jsonl", [{"lang": "FRA"}, {}])
    assert [row.lang for row in read(path)] == ["fr", "de"]
    assert [row.lang for row in read(path, lang="es")] == ["fr", "es"]


@pytest.mark.parametrize(
    ("name", "lang"),
    [
        ("test.de.jsonl", "de"),
        ("dev-de.tsv", "de"),
        ("xquad.zh.json.gz", "zh"),
        ("dev-context-de-question-zh.json", "de"),
        ("pt-BR_test.jsonl", "pt-BR"),
        ("xnli_test_de.tsv", "de"),
        ("stsb-de-test.csv", "de"),
        ("flores_deu_Latn.txt", "de"),
        ("tickets_hr.csv", "und"),
        ("tickets_it_2024.csv", "und"),
        ("tickets_hr_test.csv", "und"),
        ("train_with_id.csv", "und"),
        ("dev.jsonl", "und"),
        ("my_data.jsonl", "und"),
        ("train-v1.1.json", "und"),
    ],
)
def test_the_language_in_a_file_name(name, lang):
    assert language_of_file(Path(name)) == lang


def test_a_text_given_in_place_of_a_file_is_told_where_to_go():
    with pytest.raises(CosyError, match="put it in a list"):
        make_reader().inputs("Wo bleibt mein Paket?")
    with pytest.raises(CosyError, match=r"missing\.csv\. Check the path\.$"):
        make_reader().sources("missing.csv", plain_text=True)
