"""One model with several targets, through every command."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient

import cosy
from cosy.runtime.server.app import make_app
from cosy.tasks.examples import Outcome
from cosy.tasks.joint.cooccurrence import Cooccurrence, Rescorer
from cosy.tasks.tag.spans import Span
from cosy.training.loop import Loop
from tests import toys
from tests.toys import TARGETS

DOG = "The red dog sees the cat."
INTENT_AND_SLOTS = {"kind": "classify", "slots": "tag"}
FLAGS = [word for pair in TARGETS.items() for word in ("--target", "=".join(pair))]

RASA = """
nlu:
- intent: fly
  examples: |
    - fly to [Leeds](city)
- intent: greet
  examples: |
    - hello
"""
CONLL = """# text = fly to Leeds
# intent = fly
1\tfly\tfly\tO
2\tto\tfly\tO
3\tLeeds\tfly\tB-city

# text = hello
# intent = greet
1\thello\tgreet\tO
"""
DOCCANO = """{"id": 1, "text": "fly to Leeds", "cats": ["fly"], "entities": [[7, 12, "city"]], "Comments": []}
{"id": 2, "text": "hello", "cats": ["greet"], "entities": [], "Comments": []}
"""  # noqa: E501
TOKENS = """{"tokens": ["fly", "to", "Leeds"], "slots": ["O", "O", "B-city"], "intent": "fly"}
{"tokens": ["hello"], "slots": ["O"], "intent": "greet"}
"""


@pytest.fixture
def joint(trained):
    return trained("joint")


@pytest.fixture
def train(quick):
    def train(rows=None, **options):
        options = toys.applicable(quick | {"method": "plain", "target": TARGETS} | options)
        return cosy.train(train=toys.rows("joint", 40) if rows is None else rows, **options)

    return train


def only(row, *columns):
    return {name: row[name] for name in ("text", *columns)}


def passes(model, texts):
    rows = []
    hook = model.backend.network.encoder.register_forward_hook
    with hook(lambda _, inputs, output: rows.append(len(output))):
        model.predict(texts)
    return sum(rows)


def test_each_target_is_learnt_and_predicted_under_its_column(joint):
    (found,) = cosy.load(joint.folder).predict([DOG])
    assert list(found) == ["id", *TARGETS]
    assert found["kind"]["label"] == "animal" and set(found["kind"]["scores"]) == {
        "animal",
        "vehicle",
    }
    assert sorted(found["topics"]["labels"]) == ["colour", "sight"]
    assert found["size"]["value"] == pytest.approx(10, abs=1)
    assert [span["text"] for span in found["slots"]["spans"]] == ["dog", "sees the", "cat"]


def test_exact_match_is_the_share_of_rows_with_every_target_right(joint):
    rows = [only(row, "kind", "slots") for row in toys.rows("joint", 8, seed=1)]
    rows[0]["kind"], rows[1]["slots"] = "vehicle", []
    del rows[2]["slots"]
    rows = [row | {"lang": "de" if index < 4 else "en"} for index, row in enumerate(rows)]
    report = joint.model.evaluate(rows, per_label=True)
    assert report["exact_match"] == {"en": 100, "de": 50, "average": 75}
    assert list(report["targets"]) == ["kind", "slots"]
    assert report["targets"]["kind"]["languages"]["de"]["accuracy"] == 75
    assert report["targets"]["slots"]["languages"]["de"]["n"] == 3
    assert set(report["targets"]["slots"]["labels"]) == {"animal", "vehicle", "deed"}


def test_a_sentence_takes_one_pass_and_one_parse_for_all_targets(joint, monkeypatch):
    parser, parsed = joint.model.syntax.parser, []
    parse = parser.parse
    monkeypatch.setattr(parser, "parse", lambda texts: parsed.extend(texts) or parse(texts))
    assert passes(joint.model, [DOG, "The bus passes the van."]) == 2 == len(parsed)


def test_a_shared_pass_gives_each_target_what_it_gives_alone(joint):
    texts = [
        DOG,
        f"Hello,\n\n{DOG} The owl follows the fox.\n\n> The bus sees the van.",
        "dog " * 90,
    ]
    together = joint.model.predict(texts)
    for column in ("topics", "size"):
        alone = joint.model.for_target(column).predict(texts)
        for found, expected in zip(together, alone, strict=True):
            key = "scores" if column == "topics" else "value"
            assert found[column][key] == pytest.approx(expected[key], abs=1e-4)
    assert [span["text"] for span in together[1]["slots"]["spans"]][-1] == "van"
    assert together[1]["kind"]["label"] == "animal"


def test_targets_may_come_from_different_files(train, tmp_path):
    rows = toys.rows("joint", 120)
    labels = toys.write_rows(tmp_path / "a.jsonl", [only(row, "kind") for row in rows[:60]])
    spans = toys.write_rows(tmp_path / "b.jsonl", [only(row, "slots") for row in rows[60:]])
    model = train([labels, spans], target=INTENT_AND_SLOTS, epochs=10)
    assert model.evaluate(toys.rows("joint", 20, seed=1))["exact_match"]["average"] > 80


@pytest.mark.parametrize(
    ("name", "content"),
    [("nlu.yml", RASA), ("a.conll", CONLL), ("a.jsonl", DOCCANO), ("b.jsonl", TOKENS)],
)
@pytest.mark.parametrize("names", [None, ("label", "spans"), ("intent", "slots")])
def test_files_of_intents_and_slots_need_no_other_flag(run, tmp_path, name, content, names):
    (tmp_path / name).write_text(content)
    flags = ["--target", f"{names[0]}=classify", "--target", f"{names[1]}=tag"] if names else []
    label, spans = names or ("label", "spans")
    found = json.loads(run("check", tmp_path / name, *flags, "--json").out)
    assert found["rows"] == 2
    assert found["labels"] == {f"{label}: fly": 1, f"{label}: greet": 1, f"{spans}: city": 1}


def test_training_on_a_rasa_file_needs_no_task(quick, tmp_path):
    (tmp_path / "nlu.yml").write_text(RASA)
    model = cosy.train(train=tmp_path / "nlu.yml", **toys.applicable(quick | {"method": "plain"}))
    assert list(model.predict(["hello"])[0]) == ["id", "label", "spans"]


def test_a_table_of_tickets_is_read_with_its_gaps(run, tmp_path):
    table = "text,Queue,priority,tags\na,billing,1,x;y\nb,,2,y\nc,delivery,,\nd,,,#N/A\n"
    (tmp_path / "tickets.csv").write_text(table)
    flags = [
        "--target",
        "queue=classify",
        "--target",
        "priority=regress",
        "--target",
        "tags=multilabel",
    ]
    found = json.loads(run("check", tmp_path / "tickets.csv", *flags, "--json").out)
    assert found["rows"] == 3
    assert found["labels"] == {
        "tags: y": 2,
        "tags: x": 1,
        "queue: billing": 1,
        "queue: delivery": 1,
    }
    assert found["files"][0]["remarks"]["rows without 'queue'"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "classify"}, "leave out --task"),
        ({"target": {"kind": "qa"}}, "'classify', 'multilabel', 'regress' or 'tag'"),
        ({"target": ["kind"]}, "--target takes KEY=VALUE"),
        ({"target": {"id": "classify"}}, "cannot be called 'id'"),
        ({"target": {"a b": "classify", "A_b": "tag"}}, "cannot be called"),
        ({"target": {"knid": "classify"}}, "no value for 'knid' among its columns 'text', 'kind'"),
        ({"target": {"kind": "classify", "slot": "tag"}}, "No training row has the target 'slot'"),
        ({"stride": 8}, "stride would do nothing"),
        ({"class_weights": {"plant": 2}}, "class_weights names 'plant'"),
        ({"dev_metric": "mae"}, "no dev_metric"),
    ],
)
def test_a_wrong_target_or_setting_is_refused_with_its_fix(train, options, message):
    with pytest.raises(cosy.CosyError, match=message):
        train(**options)


def test_few_rows_without_spans_are_all_trained_on_and_cross_validated(train):
    model = train(target=["kind=classify", "topics=multilabel", "size=regress"], learning_rate=1e-4)
    report = model.scores["dev"]
    assert model.training["rows"] == 40 and report["folds"] == 5
    assert report["targets"]["kind"]["average"]["accuracy"] > 90
    assert model.task.targets["kind"].state.temperature != 1
    assert model.predict([DOG])[0]["kind"]["familiarity"] > 0


def test_a_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(train, tmp_path, monkeypatch):
    pool = [row["text"] for row in toys.rows("joint", 30, seed=3)]
    options = {"target": INTENT_AND_SLOTS, "unlabelled": pool, "self_training": True, "epochs": 2}
    whole, steps, take_step = train(**options), [], Loop.take_step

    def failing(loop, batch):
        if len(steps) == 8:
            raise MemoryError
        steps.append(take_step(loop, batch))

    monkeypatch.setattr("cosy.training.checkpoints.Checkpoints.is_due", lambda *_, **__: True)
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Loop, "take_step", failing)
        train(out=tmp_path, **options)
    resumed = train(out=tmp_path, resume=True, **options)
    torch.testing.assert_close(*(model.backend.network.state_dict() for model in (whole, resumed)))
    assert resumed.training["unlabelled"] == whole.training["unlabelled"]


def test_only_the_targets_that_gain_learn_from_unlabelled_rows(train, monkeypatch):
    heads, take_step = set(), Loop.take_step

    def noting(loop, batch):
        for row in (loop.stage.items[index] for index in batch):
            heads.update(row.target if row.source.text == "The van." else ())
        take_step(loop, batch)

    monkeypatch.setattr(Loop, "take_step", noting)
    train(target={"topics": "multilabel", "slots": "tag"}, unlabelled=["The van."])
    assert heads == {"target_slots"}


def test_heads_are_kept_by_init_and_adapt(joint, trained, train, quick):
    still, rows = {"learning_rate": 1e-9, "quiet": True}, toys.rows("joint", 20, seed=1)
    start = {k: v for k, v in quick.items() if k not in {"encoder", "parser"}} | still
    adapted = cosy.adapt(joint.folder, train=[only(row, "kind") for row in rows], **still)
    again = cosy.train(init=joint.folder, train=rows, target={"slots": "tag"}, **start)
    grown = cosy.train(init=trained("tag").folder, train=rows, target=INTENT_AND_SLOTS, **start)
    alone = cosy.train(
        init=joint.folder, train=rows, task="tag", column={"spans": "slots"}, **start
    )
    for model in (adapted, again, grown, alone):
        (found,) = model.predict([DOG])
        assert len(found.get("slots", found)["spans"]) == 3
    assert list(adapted.predict([DOG])[0]) == ["id", *TARGETS]


def test_a_student_learns_every_target(joint, quick):
    pool = [row["text"] for row in toys.rows("joint", 150, seed=3)]
    options = toys.applicable(quick | {"method": "plain", "epochs": 8})
    student = cosy.distil(joint.model, train=toys.rows("joint", 20), unlabelled=pool, **options)
    scores = student.evaluate(toys.rows("joint", 20, seed=1))["targets"]
    assert all(own["average"][own["main_metric"]] > 70 for own in scores.values())


def test_an_export_and_its_server_predict_every_target(joint, tmp_path):
    assert cosy.export(joint.folder, out=tmp_path)["largest_gap"] < 1e-3
    with TestClient(make_app(cosy.load(tmp_path)), "http://localhost") as client:
        found, empty = client.post("/predict", json={"inputs": [DOG, ""]}).json()["predictions"]
        info, page = client.get("/info").json(), client.get("/").text
    (expected,) = joint.model.predict([DOG])
    assert found["kind"]["scores"] == pytest.approx(expected["kind"]["scores"], abs=1e-3)
    assert len(found["slots"]["spans"]) == 3 and empty["slots"] == {"spans": []}
    assert info["targets"]["kind"] == {"task": "classify", "labels": ["animal", "vehicle"]}
    assert json.dumps(list(TARGETS)) in page


def test_thresholds_apply_to_each_target(joint):
    (found,) = joint.model.predict([DOG], min_score=1)
    assert (found["kind"]["label"], found["topics"]["labels"]) == (None, [])
    assert found["slots"]["spans"] == [] and found["size"]["value"] > 0


def test_a_table_of_predictions_has_columns_for_each_target(joint, tmp_path):
    joint.model.predict([{"text": DOG, "kind": "?"}], out=tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    added = ["predicted_kind", "kind_score", "kind_familiarity", "topics", "size", "slots"]
    assert list(row) == ["text", "kind", *added] and row["predicted_kind"] == "animal"


def test_sheets_of_suggestions_and_mistakes_are_read_back(joint, run, tmp_path):
    rows = toys.rows("joint", 6, seed=1)
    cosy.suggest(joint.model, [row["text"] for row in rows], count=4, out=tmp_path / "s.xlsx")
    assert joint.model.evaluate(tmp_path / "s.xlsx")["exact_match"]["average"] == 100
    wrong = [only(row, "slots") | {"kind": "vehicle"} for row in rows]
    data, sheet, page = (
        toys.write_rows(tmp_path / "a.jsonl", wrong),
        tmp_path / "e.csv",
        tmp_path / "r.html",
    )
    printed = run("evaluate", joint.folder, data, "--errors", sheet, "--report", page).out
    assert "kind: accuracy" in printed and "The target slots:" in printed
    assert "The target <bdi>kind</bdi>" in page.read_text("utf-8")
    report = joint.model.evaluate(sheet)
    assert list(report["targets"]) == ["kind", "slots"] and report["languages"]["und"]["n"] == 3


def test_the_command_trains_and_prints_each_target(run, quick, tmp_path):
    data = toys.write_rows(tmp_path / "train.en.jsonl", toys.rows("joint", 20))
    flags = ["--encoder", quick["encoder"], "--epochs", 1, "--out", tmp_path / "model"]
    result = run("train", *FLAGS, "--train", data, "--test", data, *flags)
    assert result.status == 0 and "size: Spearman" in result.out


def test_a_label_and_its_spans_correct_each_other():
    rows = [{"a": "fly", "b": (Span(0, 1, "city"),)}, {"a": "greet", "b": (Span(0, 1, "name"),)}]
    counts = Cooccurrence(label_column="a", span_column="b").updated(rows * 4).updated(rows * 4)
    assert np.allclose(counts.lift(["new"], ["city"]), 1) and counts.rows == {"fly": 8, "greet": 8}
    rescorer = Rescorer(counts.lift(["fly", "greet"], ["city", "name"]), temperature=1)

    def best(label_logits, tag_logits):
        label = Outcome(None, [], {"logits": [np.array(label_logits, float)]})
        window = SimpleNamespace(last_text_slice=slice(None))
        spans = Outcome(None, [window], {"logits": [np.array([tag_logits], float)]})
        return tuple(int(part.logits[0].argmax()) for part in rescorer.rescored(label, spans))

    # The tags are O, B-city, I-city, B-name and I-name.
    assert best([9, 0], [0, 5, 0, 5.1, 0]) == (0, 1)
    assert best([0, 0.1], [0, 9, 0, 0, 0]) == (0, 1)
    assert best([0, 9], [0, 9, 0, 0, 0]) == (1, 1)


def test_a_joint_model_applies_what_occurred_together(joint):
    unaided, text = cosy.load(joint.folder), ["The dog sees the bus."]
    assert unaided.task.state.cooccurrences == joint.model.task.state.cooccurrences != ()
    unaided.task = toys.with_state(unaided.task, cooccurrences=())
    scores = [model.predict(text)[0]["kind"]["score"] for model in (joint.model, unaided)]
    assert scores[0] != pytest.approx(scores[1], abs=1e-9)
