import csv
import json
import random
import zlib

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import Ridge

import cosy
from cosy.arrays import l2_normalize
from cosy.config.encoders import LABSE, MPNET
from cosy.tasks.examples import Example
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tools.audit import embedding
from cosy.tools.audit.held_out import HeldOut
from tests import toys

TOPICS = {name: [f"{name}{i}" for i in range(8)] for name in ("pay", "ship", "login", "fault")}


@pytest.fixture
def bag_of_words(monkeypatch):
    """Stand in for a sentence encoder, since the toy ones have learnt no meanings."""

    def vector(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=96).astype(np.float32)

    def encode(encoder, texts, hardware):
        return l2_normalize(np.stack([sum(map(vector, t.lower().split() or [""])) for t in texts]))

    monkeypatch.setattr(embedding, "open_encoder", str)
    monkeypatch.setattr(embedding, "encode_frozen", encode)


def text_of(draw, *topics):
    words = [word for topic in topics for word in draw.sample(TOPICS[topic], 4)]
    return " ".join([*words, f"order{draw.randrange(10**6)}", f"name{draw.randrange(10**6)}"])


def tickets(count=80):
    draw, names = random.Random(0), list(TOPICS) * count
    return [{"n": n, "text": text_of(draw, names[n]), "label": names[n]} for n in range(count)]


def audit(rows, task="classify", **options):
    return cosy.audit(rows, task=task, lang="en", **options)


def read_back(path, task, **reading):
    unfitted = make_task(resolve({"task": task}))
    reader = make_reader(**reading).for_columns(unfitted.schema.columns)
    by_source = read_training(unfitted, reader.sources(path, "train"))[1]
    return sorted((row.texts, row.gold) for rows in by_source for row in rows)


@pytest.mark.parametrize("width", [5, 60])
def test_held_out_scores_are_those_of_refitting_without_the_group(width):
    draw = np.random.default_rng(0)
    features = l2_normalize(draw.normal(size=(40, width)).astype(np.float32))
    targets, weights = np.eye(3, dtype=np.float32)[np.arange(40) % 3], draw.uniform(0.1, 2, 40)
    groups = np.array([0] * 10 + [1, 1, 1] + list(range(2, 29)))
    model = HeldOut(features, groups.tolist())
    ridge, cosines = model.ridge(targets, 2.0, weights), model.mean_cosines(targets)
    votes, inputs = model.neighbour_votes(targets), np.c_[features, np.ones(40)]
    for row in (0, 11, 39):
        rest = groups != groups[row]
        refitted = Ridge(2.0, fit_intercept=False).fit(inputs[rest], targets[rest], weights[rest])
        assert ridge[row] == pytest.approx(refitted.predict(inputs[[row]])[0], abs=1e-4)
        means = l2_normalize(targets[rest].T @ features[rest])
        assert cosines[row] == pytest.approx(means @ features[row], abs=1e-3)
        nearness = np.exp(10 * features[rest] @ features[row])
        assert votes[row] == pytest.approx(np.average(targets[rest], 0, nearness), abs=1e-4)


def test_flipped_labels_come_first_with_the_right_suggestion(bag_of_words):
    rows, truth = tickets(), {}
    for n in (3, 20, 41, 66):
        truth[n], rows[n]["label"] = rows[n]["label"], rows[n + 1]["label"]
    sheet = audit(rows)
    assert {row["n"]: row["suggested"] for row in sheet[:4]} == truth
    assert all(repr(row["label"]) in row["reason"] for row in sheet[:4])
    assert all(row["suggested"] is row["reason"] is None for row in sheet[4:])
    assert sorted([*row.items()][:3] for row in sheet) == sorted([*row.items()] for row in rows)


def test_copies_of_a_wrong_row_do_not_vouch_for_each_other(bag_of_words):
    rows = tickets()
    copies = [rows.pop(0) | {"label": "ship"}] * 6
    assert [row["suggested"] for row in audit(rows + copies)[:7]] == ["pay"] * 6 + [None]


def test_a_misspelt_label_is_found(bag_of_words):
    rows = tickets()
    rows[1]["label"] = "shpi"
    first = audit(rows)[0]
    assert (first["n"], first["suggested"]) == (1, "ship") and "No other row" in first["reason"]


def test_duplicates_with_other_labels_name_each_other(bag_of_words):
    rows, long = tickets(), " ".join(TOPICS["pay"] * 2 + TOPICS["ship"] * 2)
    rows += [{"n": 80, "text": rows[0]["text"].upper() + "!", "label": "fault"}]
    rows += [{"n": 81, "text": long, "label": "pay"}]
    rows += [{"n": 82, "text": f"{long} thanks", "label": "ship"}]
    reasons = {row["n"]: row["reason"] for row in audit(rows)[:4]}
    assert "The same text has 'pay' in rows[0]" in reasons[80]
    assert "The same text has 'fault' in rows[80]" in reasons[0]
    assert "Nearly the same text" in reasons[81] and "'pay' in rows[81]" in reasons[82]


def test_two_names_for_one_label_should_be_merged(bag_of_words, caplog):
    rows = [r | {"label": "billing"} if r["n"] % 12 == 0 else r for r in tickets(240)]
    merged = [row for row in audit(rows) if "one label" in (row["reason"] or "")]
    assert {(row["label"], row["suggested"]) for row in merged} == {("billing", "pay")}
    assert len(merged) >= 18 and "'billing' cannot be told from those of 'pay'" in caplog.text


def test_random_labels_get_a_warning_and_no_merges(bag_of_words, caplog):
    draw = random.Random(0)
    sheet = audit([row | {"label": draw.choice("abcd")} for row in tickets(160)])
    assert "the ranking is weak" in caplog.text and "one label" not in caplog.text
    assert sum(bool(row["reason"]) for row in sheet) <= 3


def test_a_missing_label_and_an_extra_one_are_found(bag_of_words):
    draw = random.Random(0)
    golds = [sorted(draw.sample(list(TOPICS), 1 + n % 2)) for n in range(160)]
    rows = [{"n": n, "text": text_of(draw, *g), "labels": g} for n, g in enumerate(golds)]
    rows[1]["labels"] = golds[1][:1]
    rows[2]["labels"] = [*golds[2], min(set(TOPICS) - set(golds[2]))]
    top = {row["n"]: row for row in audit(rows, "multilabel")[:2]}
    assert [top[n]["suggested"] for n in (1, 2)] == ["; ".join(golds[n]) for n in (1, 2)]
    assert "lacks" in top[1]["reason"] and "it has" in top[2]["reason"]


def test_a_wrong_score_is_found_beside_a_huge_slip(bag_of_words):
    rows = [{"n": r["n"], "text": r["text"], "score": 1.0 + r["n"] % 4} for r in tickets(120)]
    rows[0]["score"], rows[7]["score"] = 4.0, 4000.0
    first, second = audit(rows, "regress")[:2]
    assert (first["n"], second["n"]) == (7, 0)
    assert [first["suggested"], second["suggested"]] == pytest.approx([4, 1], abs=0.7)


def test_a_pair_is_judged_by_how_its_texts_relate(bag_of_words):
    draw, rows = random.Random(0), []
    for n, row in enumerate(tickets(100)):
        other = f"{row['text']} please" if draw.random() < 0.5 else text_of(draw, "pay")
        score = 5 if "please" in other else 0
        rows.append({"n": n, "text": row["text"], "text_pair": other, "score": score})
    rows[9]["score"] = 5 - rows[9]["score"]
    assert audit(rows, "regress")[0]["n"] == 9


def test_a_phrase_that_is_tagged_differently_gets_its_usual_label():
    rows = [row | {"n": n} for n, row in enumerate(toys.rows("tag", 40))]
    right = {n: rows[n]["spans"] for n in (4, 9)}
    rows[4]["spans"], rows[9]["spans"] = right[4][1:], [right[9][0] | {"label": "deed"}]
    rows[9]["spans"] += right[9][1:]
    sheet = audit(rows, "tag")
    assert {row["n"] for row in sheet if row["reason"]} == {4, 9}
    for row in sheet[:2]:
        spans = [{key: span[key] for key in ("start", "end", "label")} for span in row["suggested"]]
        assert spans == right[row["n"]]


def test_inference_is_checked_only_for_repeated_pairs():
    rows = toys.rows("nli", 9)
    sheet = audit([*rows, rows[0], rows[0] | {"label": "neutral"}], "nli")
    assert (sheet[0]["label"], sheet[0]["suggested"]) == ("neutral", "entailment")
    assert not any(row["reason"] for row in sheet[1:])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_the_sheet_is_the_users_rows_in_a_new_order(suffix, bag_of_words, run, tmp_path):
    rows = [
        {"n": r["n"], "Body": r["text"], "queue": r["label"], "reason": "=1+1"} for r in tickets(40)
    ]
    rows[30]["queue"], rows[5]["queue"] = "pay", None
    source, out = tmp_path / f"train.{suffix}", tmp_path / f"audit.{suffix}"
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if suffix == "csv":
        with source.open("w", newline="") as file:
            csv.writer(file, delimiter=";").writerows(table)
    elif suffix == "xlsx":
        book = openpyxl.Workbook()
        for line in table:
            book.active.append([cell if cell != "=1+1" else "mine" for cell in line])
        book.save(source)
    elif suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), source)
    else:
        toys.write_rows(source, rows)
    flags = ["--task", "classify", "--column", "text=Body", "--column", "label=queue", "--out", out]
    assert "Wrote 40 rows" in run("audit", source, *flags).out

    column = {"text": "Body", "label": "queue"}
    (written,) = make_reader(column=column).sources(out)
    first, *_, last = (row.fields for row in written.rows)
    assert list(first) == [*rows[0], "suggested", "predicted_reason"]
    assert (int(first["n"]), first["suggested"], int(last["n"])) == (30, "login", 5)
    assert "not checked" in last["predicted_reason"]
    assert read_back(out, "classify", column=column) == read_back(source, "classify", column=column)
    assert suffix != "csv" or "n;Body;queue" in out.read_text("utf-8")
    assert "--overwrite" in run("audit", source, *flags).err
    assert run("audit", source, *flags, "--overwrite").status == 0


def label_studio(row):
    result = {"type": "choices", "from_name": "topic", "value": {"choices": [row["label"]]}}
    return {"id": row["n"], "data": {"text": row["text"]}, "annotations": [{"result": [result]}]}


WORDS = [(n, *pair) for n in range(6) for pair in [("Ann", "B-PER" if n else "O"), (f"x{n}", "O")]]
LAYOUTS = {
    "fasttext.txt": "".join(f"__label__{r['label']} {r['text']}\n" for r in tickets(20)),
    "studio.json": json.dumps(list(map(label_studio, tickets(20)))),
    "bare.csv": "".join(f"{r['text']},{r['label']}\n" for r in tickets(20)),
    "names.conll": "".join(f"{word} {tag}\n" + "\n" * (word != "Ann") for _, word, tag in WORDS),
    "words.csv": "sentence_id,word,tag\n" + "".join(f"{n},{w},{t}\n" for n, w, t in WORDS),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_other_layouts_give_a_sheet_that_reads_back(name, bag_of_words, tmp_path):
    (source := tmp_path / name).write_text(LAYOUTS[name])
    task = "tag" if name in {"names.conll", "words.csv"} else "classify"
    reading = {"column": {"text": "1", "label": "2"}} if name == "bare.csv" else {}
    sheet = audit(source, task, out=tmp_path / "audit.csv", **reading)
    assert read_back(tmp_path / "audit.csv", task) == read_back(source, task, **reading)
    assert len(sheet) == (6 if task == "tag" else 20)


def test_several_files_keep_their_languages_under_one_header(bag_of_words, tmp_path):
    rows, out = tickets(40), tmp_path / "audit.csv"
    german = [{"sentence": row["text"], "category": row["label"]} for row in rows[20:]]
    files = [tmp_path / "train.en.jsonl", tmp_path / "train.de.jsonl"]
    list(map(toys.write_rows, files, [rows[:20], german]))
    sheet = cosy.audit(files, task="classify", out=out)
    assert sorted(row["lang"] for row in sheet) == ["de"] * 20 + ["en"] * 20
    assert read_back(out, "classify") == read_back(files, "classify")


def test_a_named_encoder_runs_and_train_reads_the_sheet(quick, tmp_path):
    out, options = tmp_path / "audit.xlsx", toys.applicable(quick | {"method": "plain"})
    audit(toys.rows("classify", 20), out=out, encoder=quick["encoder"], precision="fp32")
    assert cosy.train(task="classify", train=out, **options).labels == ["animal", "vehicle"]


@pytest.mark.parametrize(("lang", "expected"), [("de", [LABSE, MPNET]), ("sw", [LABSE])])
def test_the_second_encoder_must_know_the_language(lang, expected):
    assert embedding.choose_encoders("auto", [Example(0, lang, "", ("text",))]) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "qa"}, "cosy evaluate --errors"),
        ({"task": "joint"}, "one target at a time"),
        ({"task": "clasify"}, "no task 'clasify'"),
        ({"task": "tag", "encoder": "labse"}, "Leave out --encoder"),
        ({"task": "classify"}, "at least 10 different texts"),
        ({"task": "classify", "out": "audit.html"}, "must end in"),
        ({"task": "classify", "overwrite": "yes"}, "True or False"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(cosy.CosyError, match=message):
        cosy.audit(tickets(8), **options)
