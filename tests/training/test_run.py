import json

import pytest
import torch

import cosy
from cosy.nn.network import Network
from cosy.training import checkpoints
from tests import toys

ROWS = toys.rows("classify", 40)


@pytest.fixture
def train(quick, tmp_path):
    def train(name="model", **options):
        usual = {"task": "classify", "train": ROWS, "out": tmp_path / name}
        return cosy.train(**usual | quick | options)

    return train


def weights(model):
    return torch.cat([weight.flatten() for weight in model.network.parameters()])


def test_a_seed_fixes_the_weights(train):
    first, again, other = train("a", seed=1), train("b", seed=1), train("c", seed=2)
    assert torch.equal(weights(first), weights(again))
    assert not torch.equal(weights(first), weights(other))


def test_a_resumed_run_has_the_weights_of_an_unbroken_one(train, monkeypatch):
    unbroken = train("unbroken", epochs=3)
    forward, steps = Network.forward, []

    def interrupted(self, rows):
        steps.append(1)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return forward(self, rows)

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(Network, "forward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(epochs=3, resume=True)
    with pytest.raises(cosy.CosyError, match="differs from this one in: seed"):
        train(epochs=3, resume=True, seed=1)
    assert torch.equal(weights(train(epochs=3, resume=True)), weights(unbroken))
    assert torch.equal(weights(train(epochs=3, resume=True)), weights(unbroken))
    assert len(steps) == 3 * 3 + 1


def test_a_used_folder_is_refused_and_other_files_are_never_lost(train, tmp_path):
    train()
    (tmp_path / "model/notes.txt").write_text("mine")
    with pytest.raises(cosy.CosyError, match="--resume or --overwrite"):
        train()
    train(method="plain", overwrite=True)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"
    assert not (tmp_path / "model/parser").exists()

    (tmp_path / "project").mkdir()
    (tmp_path / "project/README.md").write_text("mine")
    with pytest.raises(cosy.CosyError, match=r"README\.md is not part of a saved model"):
        train("project", overwrite=True)


def test_plain_needs_no_parser(train):
    assert len(train(method="plain", parser="absent").predict(ROWS)) == len(ROWS)


def test_a_tenth_is_held_out_unless_told(train, tmp_path):
    assert train("a").scores["dev"]["languages"]["und"]["n"] == 4
    assert train("b", dev=ROWS[:7]).scores["dev"]["languages"]["und"]["n"] == 7
    assert train("c", holdout=0).scores == {}
    records = [json.loads((tmp_path / name / "cosy.json").read_text()) for name in "abc"]
    assert [record["training"]["rows"] for record in records] == [36, 40, 40]


def test_a_model_that_gives_one_label_is_warned_of(train, caplog):
    train(dev=[{"text": "The dog", "label": label} for label in ("animal", "vehicle")])
    assert "for every dev row" in caplog.text


def test_a_pair_is_classified_by_its_second_text_too(train):
    rows = [row | {"text": "The dog", "text_pair": row["text"]} for row in ROWS]
    model = train(train=rows, epochs=15, holdout=0)
    assert model.evaluate(rows)["average"]["accuracy"] > 90
    with pytest.raises(cosy.CosyError, match="text_pair"):
        model.predict(["The dog"])


def test_unanswerable_questions_are_learnt_and_saved(train, tmp_path):
    rows = toys.rows("qa", 120)
    for row in rows[::2]:
        row["context"] = row["context"].replace(row["answers"][0]["text"], "cat")
        row["answers"] = []
    train(task="qa", train=rows, epochs=10)
    found = cosy.load(tmp_path / "model").predict(rows[:20])
    assert [prediction["answer"] == "" for prediction in found] == [True, False] * 10


def test_init_keeps_what_was_learnt_and_can_change_task(train, trained):
    earlier, folder = trained("classify")
    same = train("same", init=folder, learning_rate=1e-12)
    torch.testing.assert_close(weights(same), weights(earlier))
    other = train("other", task="qa", train=toys.rows("qa", 8), init=folder, learning_rate=1e-12)
    torch.testing.assert_close(
        other.network.fusion.state_dict(), earlier.network.fusion.state_dict()
    )
