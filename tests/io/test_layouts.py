"""The same rows as other tools write them, and rows that are wrong."""

import gzip
import json
import re
import shlex

import datasets
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cosy
from cosy.io.read.languages import language_of_file, standard_code
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tools.check import check_data
from cosy.training.splits import read_splits
from tests import toys

ROWS = [
    ("Is the pool open?", "hours"),
    ("I lost my towel.", "lost"),
    ("When do you close?", "hours"),
]
FRAME = pandas.DataFrame(ROWS, columns=["text", "label"])


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def studio(text, label, **annotation):
    result = [{"from_name": "topic", "type": "choices", "value": {"choices": [label]}}]
    return {"id": 1, "data": {"text": text}, "annotations": [{"result": result, **annotation}]}


def read(path, task="classify", **options):
    task = make_task(resolve({"task": task}))
    sources = make_reader(**options).for_columns(task.schema.columns).sources(path, "train")
    _, (examples,) = read_training(task, sources)
    read.remarks = " ".join(sources[0].remarks)
    return [(*example.texts, example.gold) for example in examples]


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


LAYOUTS = {
    "Label Studio.json": json.dumps(
        [*(studio(*row) for row in ROWS), studio("No", "x", was_cancelled=True)]
    ),
    "Label Studio.min.json": json.dumps(
        [{"text": t, "label": n, "annotator": 1, "annotation_id": 1} for t, n in ROWS]
    ),
    "Prodigy.jsonl": lines(
        [
            *({"text": t, "accept": [n], "answer": "accept"} for t, n in ROWS),
            {"text": "No", "label": "x", "answer": "reject"},
        ]
    ),
    "doccano.jsonl": lines({"id": 1, "data": t, "label": [n]} for t, n in ROWS),
    "spaCy.json": json.dumps([[t, {"cats": {"x": 0.0, n: 1.0}}] for t, n in ROWS]),
    "CLINC.json": json.dumps({"test": [["No", "x"]], "train": ROWS, "oos_val": []}),
    "pandas.json": FRAME.to_json(),
    "pandas.split.json": FRAME.to_json(orient="split"),
    "pandas.index.json": FRAME.to_json(orient="index"),
    "fastText.txt": "".join(f"__label__{n} {t}\n" for t, n in ROWS),
    "Rasa.yml": "nlu:\n- synonym: x\n  examples: |\n    - No\n"
    + "".join(f"- intent: {n}\n  examples: |\n    - {t}\n" for t, n in ROWS)
    .replace("pool", "[pool](place)")
    .replace("towel", '[towel]{"entity": "thing"}'),
    "header.csv": "".join(f"{n},{t}\n" for t, n in ROWS),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_rows_and_is_named(saved, name):
    assert read(saved(LAYOUTS[name], name)) == ROWS
    assert name.partition(".")[0] in read.remarks


def test_rasas_entities_are_spans(saved):
    text, ((start, end, label),) = read(saved(LAYOUTS["Rasa.yml"], "nlu.yml"), "tag")[1]
    assert (text[start:end], label) == ("towel", "thing")


def test_a_folder_for_each_class(tmp_path):
    for at, (text, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{at}.txt").write_text(f"{text}\n")
    assert sorted(read(tmp_path)) == sorted(ROWS)


def test_arrow_keeps_the_names_of_labels(tmp_path):
    rows = datasets.Dataset.from_pandas(FRAME).class_encode_column("label")
    rows.save_to_disk(tmp_path)
    with pyarrow.ipc.new_file(tmp_path / "file", rows.data.schema) as file:
        file.write(rows.data.table)
    assert read(tmp_path / "*.arrow") == read(tmp_path / "file") == read(rows.data.table) == ROWS


def test_quotes_after_a_backslash_are_text(saved):
    content = '"text","label"\n"A \\"wet\\", cold floor","a"\n"C:\\temp","b"\n'
    assert read(saved(content)) == [('A "wet", cold floor', "a"), ("C:\\temp", "b")]


@pytest.mark.parametrize("heading", ["", "Team,Page,Message\n"])
def test_columns_by_number_take_no_row_for_the_header(saved, heading):
    content = heading + "3,2,It broke.\n1,3,It is late.\n3,1,It is wet.\n1,1,It is lost.\n"
    rows = read(saved(content), column={"text": 3, "label": 1})
    assert [label for _, label in rows] == ["3", "1", "3", "1"]


def test_labels_that_differ_only_to_a_machine_are_one(saved, caplog):
    cells = ["1", "1.0", "a\u200b", "a", "#N/A", "Card lost", "card_lost", "A-", "A"]
    rows = read(saved("text,label\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells))))
    assert [label for _, label in rows] == ["1", "1", "a", "a", "Card lost", "card_lost", "A-", "A"]
    assert "'Card lost', 'card_lost'" in caplog.text and "A-" not in caplog.text


@pytest.mark.parametrize(
    ("content", "task", "flag", "labels"),
    [
        ("text,label\nA,x\nB,y\nC,x;y\n", "classify", "--task multilabel", {"x": 2, "y": 2}),
        (
            "text,label\n" + "".join(f"A,{n}.5\n" for n in range(6)),
            "classify",
            "--task regress",
            {},
        ),
        (
            "7,Late again,The parcel has still not come.\n8,Wet,The box was left in the rain.\n",
            "classify",
            r"--column text=\d --column label=\d",
            {"7": 1, "8": 1},
        ),
        ("text,Category,Intent\nA,x,p\nB,y,q\n", "classify", "--column '.*?'", {"p": 1, "q": 1}),
        (
            "text,label\nA,Card lost\nB,card_lost\nC,x\n",
            "classify",
            "--map-label '.*?'",
            {"card_lost": 2, "x": 1},
        ),
        (
            "premise,hypothesis,label\nA,B,1\nA,C,0\n",
            "nli",
            r"--map-label \S+ --map-label \w+=\w+",
            {"entailment": 1, "not_entailment": 1},
        ),
    ],
    ids=range(6),
)
def test_the_advice_works(run, saved, content, task, flag, labels):
    command = ["check", saved(content), "--task", task]
    told = run(*command)
    assert len(told.err) < 400
    advice = shlex.split(re.search(flag, told.out + told.err)[0])
    assert json.loads(run(*command, *advice, "--json").out)["labels"] == labels


def test_a_name_beside_a_number_wins():
    row = {"premise": "A", "hypothesis": "B", "label": 1, "label_text": "entailment"}
    assert read([row, row | {"label": "c"}], "nli") == [
        ("A", "B", "entailment"),
        ("A", "B", "contradiction"),
    ]


def test_a_three_way_model_is_scored_on_two_way_rows(trained):
    rows = toys.rows("nli", 9, seed=1)
    rows = [
        row if row["label"] == "entailment" else row | {"label": "not_entailment"} for row in rows
    ]
    assert trained("nli").model.evaluate(rows)["average"] == {"accuracy": 100, "macro_f1": 100}


@pytest.mark.parametrize(
    ("context", "answers", "found"),
    [
        ("Tenants pay ten.", [{"text": "ten"}], ("ten", 12)),
        (
            "It is the East Yard, not the east yard.",
            [{"text": "the east yard", "start": 6}],
            ("the East Yard", 6),
        ),
        ("a\r\n" * 12 + "b b", [{"text": "b", "answer_start": 26}], ("b", 38)),
        ("Eight or so.", [{"text": "8"}, {"text": "Eight", "answer_start": 0}], ("Eight", 0)),
        ("It is 3.5 m.", [{"text": 3.5}], ("3.5", 6)),
        ("她住在上海已经", [{"text": "上海"}], ("上海", 3)),
    ],
)
def test_an_answer_is_placed_where_it_was_meant(context, answers, found):
    ((*_, (answer, *_)),) = read([{"context": context, "question": "?", "answers": answers}], "qa")
    assert (answer.text, answer.start) == found


@pytest.mark.parametrize(
    ("good", "bad", "is_read"), [(4, 1, True), (3, 1, False), (18, 2, True), (17, 2, False)]
)
def test_bad_rows_are_skipped_up_to_a_tenth(saved, good, bad, is_read):
    path = saved("text,label\n" + "Yes, sir,a\n" * bad + "".join(f"t,{at}\n" for at in range(good)))
    if is_read:
        assert len(read(path)) == good and "line 2: the columns are" in read.remarks
    else:
        with pytest.raises(cosy.CosyError, match="line 2: the columns are"):
            read(path)


def test_conflicts_and_a_split_column_are_remarked_on(saved):
    read(saved("text,label,split\nA,x,train\nA,y,test\n"))
    assert "more than one label" in read.remarks and "'split' has 'test', 'train'" in read.remarks


def test_languages_keep_their_identity(tmp_path):
    names = ["kmr", "bxr", "tl", "German", "deutsch", "arb_Arab", "pt_br", "English only"]
    assert list(map(standard_code, names)) == [
        "kmr",
        "bxr",
        "tl",
        "de",
        "de",
        "ar",
        "pt-BR",
        names[-1],
    ]
    (tmp_path / "ml").mkdir()
    assert language_of_file(tmp_path / "ml/test.csv") == "und"
    (tmp_path / "ta").mkdir()
    assert language_of_file(tmp_path / "ml/test.csv") == "ml"


@pytest.mark.parametrize(
    ("text", "count"), [("a", 6_000_000), ("a" * 1_000_000, 1100)], ids=["rows", "text"]
)
def test_a_small_parquet_file_that_expands_hugely_is_refused(tmp_path, text, count):
    column = pyarrow.DictionaryArray.from_arrays(pyarrow.repeat(0, count), [text])
    pyarrow.parquet.write_table(
        pyarrow.table({"text": column}), tmp_path / "bomb", store_schema=False, compression="zstd"
    )
    with pytest.raises(cosy.CosyError, match="expands to more than"):
        next(make_reader().inputs(tmp_path / "bomb"))


def test_a_huge_text_is_cut_before_it_is_tokenized(trained, monkeypatch):
    model, lengths = trained("classify").model, []
    tokenize = model.backend.tokenizer.tokenize
    monkeypatch.setattr(
        model.backend.tokenizer,
        "tokenize",
        lambda texts: lengths.extend(map(len, texts)) or tokenize(texts),
    )
    assert model.predict(["The dog sees the cat. " * 300_000])[0]["truncated"]
    assert max(lengths) <= 100_000


WHOLE = [
    *LAYOUTS.items(),
    *((f"{task}.jsonl", lines(toys.rows(task, 3))) for task in toys.TASKS),
    ("rows.conll", "# text = To Oslo\n1\tTo\tO\n2\tOslo\tB-LOC\n\n1\tNo\tO\n"),
    ("rows.csv", 'text,label,score,x\n"A, b",a;b,"1,5",1\nB,b,2,0\n'),
]
SCRAPS = [
    "",
    "\n",
    '"',
    ",",
    "\t",
    "[",
    "{",
    "]",
    "null",
    "[]",
    "{}",
    "-1",
    "1e999",
    "\\",
    "#",
    "\x00",
    "é" * 500,
]


@st.composite
def damaged_files(draw):
    name, content = draw(st.sampled_from(WHOLE))
    parts = re.split(r'("[^"]*"|\d+|\W)', content)
    for _ in range(draw(st.integers(0, 3))):
        parts[draw(st.integers(0, len(parts) - 1))] = draw(st.sampled_from(SCRAPS + parts))
    content = "".join(parts).encode() + draw(st.sampled_from([b"", b"", b"", b"\xff"]))
    return name, draw(st.sampled_from([content, content, gzip.compress(content, mtime=0)]))


@settings(max_examples=600)
@given(file=damaged_files(), task=st.sampled_from(toys.TASKS))
def test_any_file_gives_rows_or_a_short_error_and_check_agrees_with_train(
    tmp_path_factory, file, task
):
    (path := tmp_path_factory.getbasetemp() / file[0]).write_bytes(file[1])

    def outcome(count):
        fresh = make_task(resolve({"task": task, "holdout": 0}))
        try:
            return count(fresh, make_reader().for_columns(fresh.schema.columns))
        except cosy.CosyError as error:
            assert len(str(error).replace(str(path.parent), "")) <= 400
            return str(error)

    checked = outcome(lambda task, reader: check_data(task, reader.sources(path, "train"))["rows"])
    assert checked == outcome(
        lambda task, reader: len(read_splits(task, reader, {"train": path})[0].train)
    )
