import json
import signal

import pytest
import torch

import cosy
from cosy.training import checkpoints
from cosy.training.supervised import Supervised
from tests import toys

ROWS = toys.rows("classify", 40)


def weights(model):
    named = dict(model.backend.network.named_parameters())
    return torch.cat([named[name].flatten() for name in sorted(named)])


def test_a_seed_fixes_the_weights(train):
    first, again, other = train("a", seed=1), train("b", seed=1), train("c", seed=2)
    assert torch.equal(weights(first), weights(again))
    assert not torch.equal(weights(first), weights(other))


def test_batches_mix_the_labels_when_length_gives_them_away(train, monkeypatch):
    rows = [{"text": "The dog." * (1 + at // 48), "label": str(at // 48)} for at in range(96)]
    forward, batches = Supervised.forward, []

    def watched(self, rows):
        batches.append({row.target for row in rows})
        return forward(self, rows)

    monkeypatch.setattr(Supervised, "forward", watched)
    train(train=rows, batch_size=8, holdout=0)
    assert [len(labels) for labels in batches] == [2] * 12


def test_a_resumed_run_has_the_weights_of_an_unbroken_one(train, monkeypatch):
    unbroken = train("unbroken", epochs=3)
    forward, steps = Supervised.forward, []

    def interrupted(self, rows):
        steps.append(1)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return forward(self, rows)

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(Supervised, "forward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(epochs=3, resume=True)
    with pytest.raises(cosy.CosyError, match="differs from this one in: seed"):
        train(epochs=3, resume=True, seed=1)
    assert torch.equal(weights(train(epochs=3, resume=True)), weights(unbroken))
    assert torch.equal(weights(train(epochs=3, resume=True)), weights(unbroken))
    assert len(steps) == 3 * 3 + 1


@pytest.mark.parametrize("left", [".checkpoint/state.part", ".saving/weights.safetensors"])
def test_a_run_killed_in_its_first_save_starts_again(train, tmp_path, left):
    (tmp_path / "model" / left).parent.mkdir(parents=True)
    (tmp_path / "model" / left).write_text("half")
    assert torch.equal(weights(train(resume=True)), weights(train("unbroken")))
    assert list((tmp_path / "model").glob(".*")) == []


@pytest.fixture
def ctrl_c_in_first_step(monkeypatch):
    forward = Supervised.forward

    def interrupted(self, rows):
        monkeypatch.setattr(Supervised, "forward", forward)
        signal.raise_signal(signal.SIGINT)
        return forward(self, rows)

    monkeypatch.setattr(Supervised, "forward", interrupted)
    # A shell starts background jobs with this signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler


@pytest.mark.usefixtures("ctrl_c_in_first_step")
def test_ctrl_c_saves_no_frozen_weight_and_a_new_precision_is_recorded(train, tmp_path, caplog):
    with pytest.raises(KeyboardInterrupt):
        train()
    assert "Stopped at step 1 of 3" in caplog.text and "--resume" in caplog.text
    saved = torch.load(tmp_path / "model/.checkpoint/state.pt")["state"]["weights"]
    with pytest.raises(cosy.CosyError, match="differs from this one in: training data"):
        train(resume=True, train=ROWS[1:])

    model = train(resume=True, precision="bf16")
    every = list(model.backend.network.parameters())
    assert len(saved) == sum(weight.requires_grad for weight in every) < len(every)
    record = json.loads((tmp_path / "model/cosy.json").read_text())["training"]
    assert record["precision"] == "fp32 then bf16"
    assert not (tmp_path / "model/.checkpoint").exists()


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, monkeypatch, caplog):
    store = checkpoints.Checkpoints(tmp_path, {})
    assert store.save({"step": 1})

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(checkpoints.os, "fsync", full)
    assert not store.save({"step": 2})
    assert store.load() == {"step": 1} and "No space" in caplog.text


def test_gradient_checkpointing_recomputes_and_changes_no_weight(train, monkeypatch):
    gelu, calls = torch.nn.functional.gelu, []  # each layer has one

    def counted(*arguments, **options):
        calls.extend([1] * torch.is_grad_enabled())
        return gelu(*arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "gelu", counted)
    options = {"method": "plain", "holdout": 0, "max_steps": 2, "head_start": "random"}
    usual = train("a", **options)
    assert len(calls) == 2 * 3
    torch.testing.assert_close(
        weights(train("b", gradient_checkpointing=True, **options)), weights(usual)
    )
    assert len(calls) == 2 * 3 + 2 * (3 + 2)  # the frozen layer is not run again


def test_gradient_checkpointing_keeps_word_matching(quick, tmp_path):
    options = quick | {"task": "nli", "train": toys.rows("nli", 48), "method": "cosy-plus"}
    usual, recomputed = (
        cosy.train(
            out=tmp_path / str(saves), gradient_checkpointing=saves, **options
        ).backend.network
        for saves in (False, True)
    )
    torch.testing.assert_close(recomputed.state_dict(), usual.state_dict())


def test_tensorboard_gets_the_loss_and_the_dev_score(train, tmp_path):
    train(trackers="tensorboard", holdout=0.1)
    events = b"".join(path.read_bytes() for path in tmp_path.glob("model/logs/cosy/events*"))
    assert b"epoch_loss" in events and b"dev_accuracy" in events
    with pytest.raises(cosy.CosyError, match=r"no tracker 'board'.*'tensorboard'"):
        train("other", trackers="board")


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


def test_what_is_held_out(train, tmp_path):
    pairs = train("pairs", task="nli", train=toys.rows("nli", 40))
    assert pairs.training["rows"] == 36
    assert train("a", holdout=0.1).scores["dev"]["languages"]["und"]["n"] == 4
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
    train(task="qa", train=rows, epochs=20, holdout=0, frozen_layers=0)
    model = cosy.load(tmp_path / "model")
    for kind in (rows[::2], rows[1::2]):
        assert model.evaluate(kind)["average"]["exact_match"] > 75


def test_init_keeps_what_was_learnt_and_can_change_task(train, trained):
    earlier, folder = trained("classify")
    same = train("same", init=folder, learning_rate=1e-12)
    torch.testing.assert_close(weights(same), weights(earlier))
    other = train("other", task="qa", train=toys.rows("qa", 8), init=folder, learning_rate=1e-12)
    torch.testing.assert_close(
        other.backend.network.syntax.fusion.state_dict(),
        earlier.backend.network.syntax.fusion.state_dict(),
    )


def test_a_callers_own_accelerator_is_no_obstacle(train):
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    try:
        Accelerator(cpu=True, mixed_precision="bf16")
        assert train(method="plain", trackers="tensorboard").training["precision"] == "fp32"
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
