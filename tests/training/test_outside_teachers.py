"""Distil a function or a `transformers` checkpoint."""

import json
import shutil

import pytest
import torch
import transformers

import cosy
from tests import toys

ENGLISH = [{"text": t, "lang": "en"} for t in {r["text"]: 0 for r in toys.rows("classify", 90)}]
GERMAN = [{"text": f"Der Hund sieht {number} Katzen.", "lang": "de"} for number in range(12)]


@pytest.fixture
def toy(quick):
    return {name: value for name, value in quick.items() if name != "parser"}


class Oracle:
    def __init__(self, fails_after=None):
        self.asked, self.fails_after = [], fails_after

    def __call__(self, texts):
        if self.fails_after is not None and len(self.asked) >= self.fails_after:
            raise ConnectionError
        self.asked += texts
        return ["animal" if any(a in text for a in toys.ANIMALS) else "vehicle" for text in texts]


def checkpoint(encoders, folder, auto_class, labels, **config):
    shutil.copytree(encoders["bert"], folder)
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    torch.manual_seed(0)
    model = auto_class.from_pretrained(folder, id2label=dict(enumerate(labels)), **config)
    torch.nn.init.normal_(model.classifier.weight)
    model.save_pretrained(folder)
    return model.eval()


def kept(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_function_teaches_from_a_stated_number_of_english_rows(toy):
    teacher, test = Oracle(), toys.rows("classify", 10)
    model = cosy.distil(
        teacher, unlabelled=ENGLISH + GERMAN, count=60, test=test, **toy | {"epochs": 8}
    )
    assert len(set(teacher.asked)) == len(teacher.asked) == 60
    assert not set(teacher.asked) & {row["text"] for row in GERMAN + test}
    assert model.scores["test"]["average"]["accuracy"] >= 90
    assert model.scores["dev"]["against_teacher"] and "against_teacher" not in model.scores["test"]


def test_no_answer_is_paid_for_twice(toy, tmp_path):
    options = {"unlabelled": ENGLISH, "count": 40, "out": tmp_path / "model", **toy}
    failing, second, third, fourth = Oracle(fails_after=16), Oracle(), Oracle(), Oracle()
    with pytest.raises(ConnectionError):
        cosy.distil(failing, **options)
    with (path := tmp_path / "model.answers.jsonl").open("a") as file:
        file.write('{"text": "The d')
    cosy.distil(second, **options)
    assert (len(failing.asked), len(second.asked)) == (16, 24)
    cosy.distil(third, resume=True, **options)
    cosy.distil(fourth, overwrite=True, **options | {"count": 45})
    assert (len(third.asked), len(fourth.asked)) == (0, 5)
    assert len({row["text"] for row in kept(path)}) == len(kept(path)) == 45
    with pytest.raises(cosy.CosyError, match="the teacher is now 'the function <lambda>'"):
        cosy.distil(lambda texts: texts, overwrite=True, **options)


def test_the_chosen_rows_reach_a_rare_kind(toy):
    common = [{"text": f"The dog sees the cat {number}", "lang": "en"} for number in range(17)]
    rare = [{"text": f"bus tram ship van bus tram ship van {n}", "lang": "en"} for n in range(3)]
    teacher = Oracle()
    cosy.distil(teacher, unlabelled=common + rare, count=4, **toy)
    assert {text[:3] for text in teacher.asked} == {"The", "bus"}


def test_a_checkpoint_answers_as_it_does_alone_and_keeps_its_labels(toy, encoders, tmp_path, run):
    auto_class = transformers.AutoModelForSequenceClassification
    teacher = checkpoint(encoders, tmp_path / "teacher", auto_class, ["b", "a", "c"])
    rows = toys.write_rows(tmp_path / "rows.jsonl", ENGLISH[:20] + GERMAN)
    flags = ["--encoder", toy["encoder"], "--epochs=1", "--set=precision=fp32", "--map-label=c=z"]
    outcome = run(
        "distil", tmp_path / "teacher", "--unlabelled", rows, "--out", tmp_path / "m", *flags
    )
    assert outcome.status == 0, outcome.err
    assert cosy.load(tmp_path / "m").labels == ["a", "b", "z"]
    tokenizer, answers = toys.wordpiece(), kept(tmp_path / "m.answers.jsonl")
    assert len(answers) == 20
    for row in answers:
        logits = teacher(torch.tensor([tokenizer.encode(row["text"]).ids])).logits
        assert row["label"] == "bac"[logits.argmax()]


def test_a_tagger_reads_a_long_text_to_its_end(toy, encoders, tmp_path):
    tags = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    checkpoint(encoders, tmp_path / "t", transformers.AutoModelForTokenClassification, tags)
    long = {"text": "The dog sees the cat. " * 40, "lang": "en"}
    answers = tmp_path / "answers.jsonl"
    model = cosy.distil(tmp_path / "t", unlabelled=[*ENGLISH[:20], long], answers=answers, **toy)
    assert model.labels == ["LOC", "PER"] and "spans" in model.predict(["The dog."])[0]
    assert kept(answers)[-1]["spans"][-1]["end"] > 0.9 * len(long["text"])


def test_an_invented_label_is_skipped(toy):
    def teacher(texts):
        return ["Sorry!" if "red" in t else a.upper() for t, a in zip(texts, Oracle()(texts))]  # noqa: B905

    model = cosy.distil(teacher, unlabelled=ENGLISH, labels=["animal", "vehicle"], **toy)
    assert model.labels == ["animal", "vehicle"]
    assert model.training["rows"] == sum("red" not in row["text"] for row in ENGLISH)


@pytest.mark.parametrize(
    ("teacher", "options", "message"),
    [
        (Oracle(), {"unlabelled": GERMAN}, "--teacher-languages any"),
        (Oracle(), {"unlabelled": None}, "Give --unlabelled"),
        (Oracle(), {"static": True}, "needs a cosy model"),
        (Oracle(), {"task": "qa"}, "A function can teach"),
        (Oracle(), {"count": 0}, "at least 1"),
        (lambda texts: "animal", {}, "a list with an answer or None for each"),
        (lambda texts: [object()] * len(texts), {}, "Return a label"),
    ],
)
def test_mistakes_are_explained(teacher, options, message, toy):
    with pytest.raises(cosy.CosyError, match=message):
        cosy.distil(teacher, **{"unlabelled": ENGLISH} | options, **toy)


def test_a_bare_encoder_and_a_file_of_other_rows_are_refused(toy, tmp_path):
    with pytest.raises(cosy.CosyError, match="not a classifier or a tagger"):
        cosy.distil(toy["encoder"], unlabelled=ENGLISH, **toy)
    before = (path := toys.write_rows(tmp_path / "mine.jsonl", ENGLISH)).read_bytes()
    with pytest.raises(cosy.CosyError, match="line 1: this is not a kept answer"):
        cosy.distil(Oracle(), unlabelled=ENGLISH, answers=path, **toy)
    assert path.read_bytes() == before
