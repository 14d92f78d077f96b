"""A static student of toy teachers, through Python, the command and the server."""

import csv
import json
import pickle
import random
import shutil
import subprocess
import sys
from functools import cache
from statistics import fmean

import numpy as np
import pytest
from fastapi.testclient import TestClient

import cosy
from cosy.runtime import messages
from cosy.runtime.server.app import make_app
from cosy.static.tasks import decoder_of
from cosy.tasks.examples import Example, Outcome
from cosy.tasks.registry import make_task
from tests import toys

TASKS = ["classify", "multilabel", "regress", "joint"]
TARGETS = {name: task for name, task in toys.TARGETS.items() if task != "tag"}
DOG, GREEK = "The dog sees the cat.", "Πού είναι το δέμα μου;"


def texts(count, seed):
    draw = random.Random(seed)
    kinds = [toys.ANIMALS, toys.VEHICLES]
    return [toys.sentence(draw, kinds[index % 2]).text for index in range(count)]


POOL = texts(300, 1)
NEW = [text for text in texts(120, 2) if text not in POOL]


@pytest.fixture(scope="module")
def pair(quick, tmp_path_factory):
    """A task's teacher and its student, both saved."""

    @cache
    def distil(task):
        folder = tmp_path_factory.mktemp(task)
        options = toys.applicable(quick | {"method": "plain", "epochs": 6, "max_length": 32})
        options |= {"target": TARGETS} if task == "joint" else {"task": task}
        teacher = cosy.train(
            train=toys.rows(task, 120), out=folder / "teacher", lang="en", **options
        )
        options = {"unlabelled": POOL, "lang": "en", "quiet": True}
        return teacher, cosy.distil(teacher, static=True, out=folder / "student", **options)

    return distil


@pytest.mark.parametrize("task", TASKS)
def test_the_student_follows_its_teacher_and_survives_saving(pair, task, tmp_path):
    teacher, student = pair(task)
    predictions, theirs = student.predict(NEW), teacher.predict(NEW)
    if task == "regress":
        values = [[row["value"] for row in rows] for rows in (predictions, theirs)]
        assert np.corrcoef(values)[0, 1] > 0.8
    else:
        decoder = teacher.task.targets.get("kind", teacher.task).decoder
        ours, theirs = ([row.get("kind", row) for row in rows] for rows in (predictions, theirs))
        assert fmean(map(decoder.agree, ours, theirs)) > 0.8
    student.save_pretrained(tmp_path)
    for copy in cosy.load(tmp_path), pickle.loads(pickle.dumps(student)):
        assert copy.predict(NEW) == predictions
    assert student.evaluate(toys.rows(task, 20, seed=5))["languages"]["und"]["n"] == 20
    examples = [Example(index, "en", "", (text,)) for index, text in enumerate(NEW)]
    decoded = map(student.task.decoder.decode, student.outcomes(examples, store=False))
    assert [{"id": index, **row} for index, row in enumerate(decoded)] == predictions


@pytest.mark.parametrize("top_k", [None, 1])
@pytest.mark.parametrize("task", TASKS[:3])
def test_decoding_by_column_matches_the_tasks_own_decoder(pair, task, top_k):
    student = pair(task)[1].task
    plain = type(make_task(student.settings))(student.settings, student.state).decoder
    logits = np.random.default_rng(0).normal(0, 2, (30, len(student.labels) or 1)).astype("f4")
    columns = decoder_of(student).columns(logits, top_k, with_scores=True)
    for index, row in enumerate(logits):
        expected = plain.decode(Outcome(None, [], {"logits": [row]}), top_k)
        assert list(expected) == list(columns)
        for key, value in expected.items():
            assert columns[key][index] == pytest.approx(value, abs=1e-6)


def test_probabilities_are_the_scores_with_nan_for_bad_rows(pair):
    student, rows = pair("classify")[1], ["", *NEW[:5], None, " ", DOG]
    expected = [[p["scores"].get(k, np.nan) for k in student.labels] for p in student.predict(rows)]
    np.testing.assert_allclose(student.predict_proba(rows), expected, atol=1e-6)
    assert student.predict_proba([]).shape == (0, 2) and student.predict([]) == []


def test_an_unseen_language_or_script_gets_a_low_score(pair):
    rows = [GREEK, "Missä minun pakettini on?", "包裹", "👍 ..."]
    for prediction in pair("classify")[1].predict(rows):
        assert prediction["score"] == pytest.approx(0.5) and prediction["familiarity"] == 0
    assert [row["labels"] for row in pair("multilabel")[1].predict(rows)] == [[]] * 4
    unknown, known = pair("regress")[1].predict([GREEK, NEW[0]], min_familiarity=0.001)
    assert unknown["value"] is None and known["value"] > 0
    assert fmean(row["score"] for row in pair("classify")[1].predict(NEW)) > 0.7


@pytest.mark.parametrize(
    "text",
    [
        DOG.upper(),
        "Thé dög sees the ｃａ\u00adｔ",
        f"<html><style>bus tram</style><p>{DOG.replace(' ', '&nbsp;')}</p></html>",
        f"Hello,\n\n{DOG}\n\nKind regards\nAnna Berg",
        f"{DOG}\n\nOn 3 May 2024 at 10:00, jo@example.com wrote:\n> The bus passes the red tram.",
        f"MIME-Version: 1.0\nContent-Type: text/plain\n\n{DOG}",
    ],
)
def test_the_text_is_cleaned(pair, text):
    clean, changed = pair("classify")[1].predict([DOG, text])
    assert changed == clean | {"id": 1}


def test_plain_rows_skip_the_slow_steps_and_a_huge_one_is_cut(pair, monkeypatch):
    student = pair("classify")[1]
    assert student.predict(["dog " * 30_000, DOG])[0]["truncated"]
    monkeypatch.setattr(messages, "visible_text", None)
    assert len(student.predict([*NEW, "Ｄög. Cat!", "dog " * 100])) == len(NEW) + 2


def test_labelled_rows_correct_the_teacher(pair):
    teacher, student = pair("classify")
    (other,) = set(student.labels) - {student.predict(["zebra quartz"])[0]["label"]}
    rows = [{"text": f"zebra quartz {word}", "label": other} for word in toys.COLOURS]
    taught = cosy.distil(teacher, static=True, unlabelled=POOL, train=rows, dev=rows, quiet=True)
    assert taught.predict(["zebra quartz"])[0]["label"] == other
    assert taught.scores["dev"]["average"]["accuracy"] == 100


@pytest.mark.parametrize("task", TASKS)
def test_the_fallback_answers_only_the_doubtful_rows(pair, task):
    teacher, student = pair(task)
    both, rows = cosy.load(student.folder, fallback=teacher.folder), [*NEW, GREEK]
    alone = {"student": student.predict(rows), "fallback": teacher.predict(rows)}
    predictions = both.predict(rows)
    names = [prediction.pop("answered_by") for prediction in predictions]
    assert names[-1] == "fallback" and names.count("student") > len(rows) / 2
    for index, name in enumerate(names):
        assert both.task.decoder.agree(predictions[index], alone[name][index])
        assert name == "fallback" or predictions[index] == alone[name][index]
    if task in TASKS[:2]:
        expected = [[row["scores"][label] for label in both.labels] for row in predictions]
        np.testing.assert_allclose(both.predict_proba(rows), expected, atol=1e-5)


def test_the_fallback_is_pickled_and_served(pair):
    teacher, student = pair("classify")
    both = pickle.loads(pickle.dumps(cosy.load(student.folder, fallback=teacher)))
    client = TestClient(make_app(both), base_url="http://localhost")
    answer = client.post("/predict", json={"inputs": [GREEK, "", *NEW]}).json()["predictions"]
    assert answer[0]["answered_by"] == "fallback" and "error" in answer[1]
    assert "student" in {row["answered_by"] for row in answer[2:]}
    assert client.get("/info").json().items() >= {"static": True, "fallback": True}.items()


def test_the_commands_distil_report_and_write_sheets(pair, run, tmp_path):
    teacher, out = pair("classify")[0].folder, tmp_path / "tiny"
    (pool := tmp_path / "pool.en.txt").write_text("\n".join(POOL))
    printed = run("distil", teacher, "--static", "--unlabelled", pool, "--out", out).out
    for text in printed, (out / "README.md").read_text():
        assert "with half of them" in text and "With --fallback" in text
    test = toys.write_rows(tmp_path / "test.en.jsonl", toys.rows("classify", 9))
    assert "fallback answered: en" in run("evaluate", out, test, "--fallback", teacher).out
    rows = [["id", "text"], *enumerate([*NEW, "", "=1+1", GREEK, "a,\nb"])]
    for kept, flags in (rows[:20], []), (rows, []), (rows, ["--fallback", teacher, "--top-k=1"]):
        with (sheet := tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(kept)
        expected = list(map(json.loads, run("predict", out, sheet, *flags).out.splitlines()))
        assert not run("predict", out, sheet, *flags, "--out", tmp_path / "o.csv", "--overwrite")[0]
        with (tmp_path / "o.csv").open(newline="", encoding="utf-8-sig") as file:
            written = list(csv.DictReader(file))
        assert len(written) == len(kept) - 1 and ("scores" in written[0]) == bool(flags)
        for row, prediction in zip(written, expected, strict=True):
            assert all(row[k] == str(v) for k, v in prediction.items() if v and k != "scores")


def test_a_joint_student_writes_a_column_for_each_target(pair, tmp_path):
    predictions = pair("joint")[1].predict(NEW, out=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["kind"] for row in rows] == [row["kind"]["label"] for row in predictions]
    assert {"topics", "size", "size_familiarity"} <= rows[0].keys()


WITHOUT_LIBRARIES = """
import sys
absent = "torch onnxruntime transformers accelerate scipy pyarrow openpyxl py3langid narwhals"
for name in absent.split():
    sys.modules[name] = None
import cosy
from cosy.cli.main import main
from cosy.runtime.server.app import make_app
from fastapi.testclient import TestClient

model = cosy.load(sys.argv[1])
model.save_pretrained("copy")
assert model.evaluate([{"text": "The dog", "label": model.labels[0]}])["languages"]
client = TestClient(make_app(model), base_url="http://localhost")
assert client.post("/predict", json={"inputs": "Hi,\\n\\nThe dog."}).status_code == 200
main(["predict", "copy", "--out", "out.csv"])
"""


def test_it_predicts_evaluates_and_serves_with_no_torch(pair, tmp_path):
    command = [sys.executable, "-c", WITHOUT_LIBRARIES, pair("classify")[1].folder]
    subprocess.run(command, input=DOG.encode(), cwd=tmp_path, check=True)
    assert DOG in (tmp_path / "out.csv").read_text(encoding="utf-8")


def test_what_cannot_work_is_refused(pair, quick, tmp_path):
    (teacher, student), rows = pair("classify"), toys.rows("classify", 8)
    options = toys.applicable(quick | {"method": "plain"})
    tagger = cosy.train(task="tag", train=toys.rows("tag", 8), **options)
    other = cosy.train(
        task="classify", train=[row | {"label": row["label"] + "s"} for row in rows], **options
    )

    def distil(model=teacher, **given):
        return lambda: cosy.distil(model, **{"static": True, "unlabelled": POOL} | given)

    refusals = [
        ("Give --unlabelled", distil(unlabelled=None)),
        ("at least 20", distil(unlabelled=POOL[:5])),
        ("epochs would do nothing", distil(epochs=2)),
        ("Leave out --resume", distil(resume=True)),
        ("Give --train", distil(static=False)),
        ("has the task tag", distil(tagger)),
        ("cannot teach", distil(student)),
        ("not empty", distil(out=student.folder)),
        ("static student", lambda: student.encode([DOG])),
        ("static student", lambda: cosy.export(student.folder, out=tmp_path)),
        ("static student", lambda: cosy.adapt(student.folder, train=rows)),
        ("static student", lambda: cosy.train(task="classify", train=rows, init=student.folder)),
        ("only predicts", lambda: cosy.suggest(student, NEW, count=1)),
        ("static student", lambda: cosy.load(student.folder, precision="bf16")),
        ("Only a static student", lambda: cosy.load(teacher.folder, fallback=teacher)),
        ("has the task tag", lambda: cosy.load(student.folder, fallback=tagger)),
        ("both have the labels", lambda: cosy.load(student.folder, fallback=other)),
        ("already loaded", lambda: cosy.serve(student, fallback=teacher)),
    ]
    for message, call in refusals:
        with pytest.raises(cosy.CosyError, match=message):
            call()


def test_damage_is_reported(pair, tmp_path):
    folder = shutil.copytree(pair("classify")[1].folder, tmp_path / "copy")
    (folder / "weights.safetensors").write_bytes(b"damaged")
    with pytest.raises(cosy.CosyError, match="checksum differs"):
        cosy.load(folder)
    with pytest.raises(cosy.CosyError, match="cannot be read"):
        cosy.load(toys.without_checksums(folder))


def test_a_weak_student_passes_on_most_rows(pair):
    teacher, draw = pair("classify")[0], random.Random(0)
    # The teacher's answers to rows with no n-grams in common cannot be learnt.
    pool = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(60)]
    noisy = [{"text": text, "label": draw.choice(teacher.labels)} for text in pool]
    student = cosy.distil(teacher, static=True, unlabelled=pool + POOL[:20], train=noisy * 3)
    record = student.training["teacher"]["fallback"]
    assert record["share"] > 15 and record["agreement"] >= 80
