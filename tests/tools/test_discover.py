"""Most tests plant topics and languages in a made-up encoder, so the right answer is known."""

import csv
import json
import random
import zlib

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import NearestNeighbors

import cosy
from cosy.arrays import l2_normalize
from cosy.tools.discover import topics
from cosy.tools.discover.clustering import silhouette
from cosy.tools.discover.neighbours import nearest
from tests import toys

WORDS = {
    "en": ["parcel", "invoice", "password", "refund"],
    "de": ["paket", "rechnung", "passwort", "erstattung"],
    "zh": ["包裹", "发票", "密码", "退款"],
    "th": ["พัสดุ", "ภาษี", "รหัส", "เงิน"],
}
FRAMES = {
    "en": "could you please help me with the {} today {}",
    "de": "können sie mir bitte heute mit {} helfen {}",
    "zh": "请你今天帮我看一下{}的问题 {}",
    "th": "วันนี้ช่วยดู{}ให้ฉันหน่อยได้ไหม {}",
}


def direction(name):
    return l2_normalize(np.random.default_rng(zlib.crc32(name.encode())).normal(size=64))


def planted_vector(text):
    """The language shows almost as much as the topic. A text with no topic's word is only noise."""
    vector = 0.5 * direction(text)
    for lang, words in WORDS.items():
        for topic, word in enumerate(words):
            if word in text:
                vector += direction(f"topic {topic}") + 0.8 * direction(lang)
    return vector


@pytest.fixture
def planted(monkeypatch):
    """Replace the encoders, and return the list of every text that they are given."""
    seen = []

    def encode(texts):
        seen.extend(texts)
        return {"planted": l2_normalize(np.array(list(map(planted_vector, texts)), np.float32))}

    monkeypatch.setattr(topics, "_open_encoders", lambda name, hardware: encode)
    return seen


def heap(each=12, **topics_by_lang):
    """Return shuffled texts and their topics, with `each` texts for a topic in a language."""
    draw, rows = random.Random(0), []
    for lang, own in (topics_by_lang or dict.fromkeys(WORDS, range(4))).items():
        for topic in list(own) * each:
            code = "".join(draw.choices("bcdfghjklm", k=5))
            rows.append((FRAMES[lang].format(WORDS[lang][topic], code), topic))
    draw.shuffle(rows)
    return [text for text, _ in rows], [topic for _, topic in rows]


def agreement(labels, truth):
    return adjusted_rand_score(truth, [label or "" for label in labels])


def read_sheet(path):
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(
            csv.DictReader(file, delimiter=";") if ".csv" in path.name else map(json.loads, file)
        )


def write_sheet(path, rows):
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in table:
            workbook.active.append(row)
        workbook.save(path)
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows(table)
    else:
        toys.write_rows(path, rows)
    return path


def test_rows_are_grouped_by_topic_and_named_in_english(planted):
    texts, truth = heap()
    found = cosy.discover(texts)
    assert agreement(found.labels, truth) == 1
    assert found.labels == [WORDS["en"][topic] for topic in truth]
    for topic in found.topics:
        assert topic.rows == 48 and topic.keywords[0] == topic.label in topic.examples[0]
        assert {found.labels[texts.index(text)] for text in topic.examples} == {topic.label}


@pytest.mark.parametrize("lang", ["zh", "th", "de"])
def test_without_english_a_topic_is_named_in_its_own_language(lang, planted):
    texts, truth = heap(**{lang: range(4)})
    assert cosy.discover(texts).labels == [WORDS[lang][topic] for topic in truth]


def test_a_language_with_one_topic_keeps_it(planted):
    texts, truth = heap(en=range(4), de=[1], zh=[2])
    assert agreement(cosy.discover(texts, count=4).labels, truth) == 1


@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_given_count_is_met_with_distinct_names(count, planted):
    found = cosy.discover(heap()[0], count=count)
    assert len({topic.label for topic in found.topics}) == len(found.topics) == count
    assert all(topic.rows == found.labels.count(topic.label) > 0 for topic in found.topics)


@pytest.mark.parametrize("sample_size", [1000, 100])
def test_strays_get_no_label_in_the_sample_or_beyond_it(sample_size, planted, monkeypatch):
    monkeypatch.setattr(topics, "_SAMPLE_SIZE", sample_size)
    texts, truth = heap(30, en=range(4), de=range(4))
    strays = [f"what a lovely {word}" for word in ["owl", "day", "song", "hat", "view", "idea"]]
    labels = cosy.discover(texts + strays).labels
    assert agreement(labels[: len(texts)], truth) == 1
    assert labels[len(texts) :] == [None] * len(strays)


def test_repeats_are_encoded_once_and_a_frequent_stray_is_a_topic(planted):
    texts, truth = heap(en=range(4))
    repeats = [f"Unsubscribe {number}" for number in range(300)]
    found = cosy.discover([*texts, *repeats, texts[0].upper()])
    assert (
        found.labels == [WORDS["en"][t] for t in truth] + ["unsubscribe"] * 300 + found.labels[:1]
    )
    assert [text for text in planted if " " in text] == sorted([*texts, repeats[0]])


def test_markup_quotes_and_length_do_not_decide_the_topic(planted):
    mail = "<p>where is my <b>parcel</b></p><blockquote>here is your invoice</blockquote>"
    long = "i need a refund " + "and then some more " * 100_000 + "invoice"
    found = cosy.discover([mail, long, *heap(en=range(4))[0]])
    assert found.labels[:2] == ["parcel", "refund"]
    assert max(map(len, planted)) <= 1000


def test_empty_and_broken_rows_keep_their_places(planted, run, tmp_path):
    texts, truth = heap(en=range(4))
    odd = ['{"text": ""}', '{"text": null}', '{"text": "?! 12"}', '{"text": [1]}', '{"text": "a']
    lines = [json.dumps({"text": text}) for text in texts]
    lines[2:2] = [*odd, json.dumps({"text": "my parcel \ud800 \x1b[2J"})]
    (data := tmp_path / "heap.jsonl").write_text("\n".join(lines))
    outcome = run("discover", data, "--out", out := tmp_path / "out.jsonl")
    expected = [WORDS["en"][topic] for topic in truth]
    expected[2:2] = [None] * 5 + ["parcel"]
    assert [row["label"] for row in read_sheet(out)] == expected
    assert "get no label: 3." in outcome.err and "line 4" in outcome.err
    assert "parcel (13 rows)" in outcome.out and "Rows in none: 5." in outcome.out


@pytest.mark.parametrize("size", range(1, 9))
def test_a_few_rows_work_with_any_count(size, planted, caplog):
    texts = heap()[0][:size]
    assert 1 <= len(cosy.discover(texts).topics) <= 2
    assert ("too few distinct texts" in caplog.text) == (size < 6)
    assert len(set(cosy.discover(texts, count=size).labels)) == size


def test_a_few_texts_that_each_repeat_are_each_a_topic(planted):
    assert cosy.discover(WORDS["en"] * 20).labels == WORDS["en"] * 20


def test_the_order_of_the_rows_does_not_matter(planted):
    texts = heap()[0]
    forward, backward = cosy.discover(texts, count=11), cosy.discover(texts[::-1], count=11)
    assert forward.topics == backward.topics and forward.labels == backward.labels[::-1]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize("own", ["note", "Label"])
def test_the_sheet_keeps_the_users_rows_and_columns(suffix, own, planted, tmp_path):
    texts, truth = heap(en=range(4))
    rows = [{own: f"n{i}", "body": text, "original_label": "x"} for i, text in enumerate(texts)]
    data, out = write_sheet(tmp_path / f"heap{suffix}", rows), tmp_path / f"out{suffix}"
    cosy.discover(data, out=out, column={"text": "body"})
    written = read_sheet(out)
    kept = own if own == "note" else "original_original_Label"
    assert list(written[0]) == [kept, "body", "original_label", "label"]
    assert [list(row.values()) for row in written] == [
        [*row.values(), WORDS["en"][topic]] for row, topic in zip(rows, truth, strict=True)
    ]


@pytest.mark.parametrize(
    ("suffix", "others"),
    [
        (".xlsx", {"label": "old"}),
        (".csv", {"category": "old"}),
        (".jsonl", {"answer": "reject", "label": "old"}),
        (".jsonl", {"annotation_id": "", "annotator": ""}),
    ],
)
def test_train_reads_the_sheet_after_renaming_and_merging(suffix, others, run, quick, tmp_path):
    texts = [row["text"] for row in toys.rows("classify", 40)] + [""] * 10
    data = write_sheet(tmp_path / f"heap{suffix}", [{"text": text} | others for text in texts])
    out = tmp_path / f"out{suffix}"
    outcome = run("discover", data, "--count", 3, "--encoder", quick["encoder"], "--out", out)
    rows = read_sheet(out)
    names = sorted({row["label"] for row in rows if row["label"]})
    assert len(rows) == 50 and all(name in outcome.out for name in names)
    new = dict(zip(names, ["merged", "merged", names[2]], strict=True))
    write_sheet(out, [row | {"label": new.get(row["label"], row["label"])} for row in rows])
    settings = {name: value for name, value in quick.items() if name != "parser"}
    assert set(cosy.train(task="classify", train=out, **settings).labels) == set(new.values())


@pytest.mark.parametrize(
    ("data", "options", "problem"),
    [
        ([], {}, "no rows with words"),
        (["", "123"], {}, "no rows with words"),
        ([{"body": "a parcel"}], {}, "--column text=NAME"),
        (["a parcel", "A PARCEL", "a refund"], {"count": 3}, "only 2 distinct texts"),
        (["a parcel"], {"count": 0}, "at least 1"),
        (["a parcel"], {"count": "3"}, "must be an integer"),
        (["a parcel"], {"precision": "fp8"}, "precision"),
        (["a parcel"], {"out": "topics.pdf"}, "must end in"),
    ],
)
def test_a_wrong_call_is_refused_before_any_encoding(data, options, problem, planted):
    with pytest.raises(cosy.CosyError, match=problem):
        cosy.discover(data, **options)
    assert not planted


def test_a_sheet_is_replaced_only_on_request(planted, run, tmp_path):
    (data := tmp_path / "heap.txt").write_text("\n".join(heap(3)[0]), encoding="utf-8")
    (out := tmp_path / "out.jsonl").write_text("mine")
    assert "--overwrite" in run("discover", data, "--out", out).err and out.read_text() == "mine"
    assert run("discover", data, data, "--out", out, "--overwrite").status == 0
    assert len(read_sheet(out)) == 96


def test_neighbours_and_the_silhouette_agree_with_scikit_learn():
    points = l2_normalize(np.random.default_rng(0).normal(size=(300, 5)))
    distances, indices = NearestNeighbors(n_neighbors=4, metric="cosine").fit(points).kneighbors()
    found = nearest(points, points, 4, np.arange(300))
    assert (found.indices == indices).all() and np.allclose(found.similarities, 1 - distances)
    groups = np.append(points[:-1, :3].argmax(axis=1), 3)
    expected = silhouette_score(points, groups, metric="cosine")
    assert silhouette(points, groups) == pytest.approx(expected)
