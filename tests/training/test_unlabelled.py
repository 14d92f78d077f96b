import random
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

import cosy
from cosy.runtime.torch_backend import TorchBackend
from cosy.tasks.classify.neighbours import knn_smoothed
from cosy.tasks.classify.pseudo_labels import most_confident
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tasks.tag.pseudo_labels import confident_tags
from cosy.tasks.tag.tags import NO_TARGET
from cosy.training import pool as pools
from cosy.training import workload
from cosy.training.loop import Loop
from cosy.training.pool import Pool
from cosy.training.pool_report import warn_of_failing_languages
from cosy.training.token_masking import with_mask_tokens
from tests import toys

POOL = [{"text": row["text"], "lang": "de"} for row in toys.rows("classify", 60, seed=4)]


@pytest.fixture
def ctrl_c():
    """A shell's background jobs start with it ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


def read(rows, scored=(), task="classify"):
    task = make_task(resolve({"task": task}))
    reader = make_reader().for_columns(task.schema.columns)
    scored = map(task.schema.example, reader.inputs(scored))
    return Pool.read(task, reader.sources(rows, plain_text=True), scored)


def test_what_is_left_out_is_counted_and_labels_are_ignored(caplog):
    texts = ["One", " one ", "", "Two", "Three", "x" * 10_001]
    pool = read([{"text": text, "label": "a", "lang": "de"} for text in texts], scored=["TWO"])
    assert sorted(example.texts for example in pool.examples) == [("One",), ("Three",)]
    assert sorted(pool.left_out.values()) == [1, 1, 1, 1] and "'label' is ignored" in caplog.text
    assert {example.gold for example in pool.examples} == {None}


def test_a_large_pool_gives_one_sample_in_any_order_with_its_languages_in_turn(monkeypatch):
    monkeypatch.setattr(pools, "MOST_ROWS", 100)
    rows = [{"text": f"row {at}", "lang": "fi" if at % 5 == 0 else "en"} for at in range(1000)]
    one, other = read(rows), read(random.Random(0).sample(rows, len(rows)))
    assert [e.texts for e in one.examples] == [e.texts for e in other.examples]
    assert len(one.examples) == 100 and one.langs[:10].count("fi") == 5


def test_unnamed_languages_are_guessed():
    pool = read(Path(__file__).parents[2] / "examples/support/unlabelled.txt")
    assert all(pool.langs.count(lang) >= 7 for lang in ("de", "es", "ru", "zh"))


def test_lines_are_no_pairs():
    with pytest.raises(cosy.CosyError, match="needs 'premise', 'hypothesis'"):
        read(["The dog sees the cat."], task="nli")


def test_the_model_is_no_larger_and_its_run_says_what_it_used(train, run, quick, tmp_path):
    (tmp_path / "pool.de.txt").write_text("".join(f"{row['text']}\n" for row in POOL))
    rows = toys.write_rows(tmp_path / "train.jsonl", toys.rows("classify", 40))
    flags = [f"--set={key}={value}" for key, value in quick.items() if key != "quiet"]
    outcome = run(
        "train",
        "--task=classify",
        "--train",
        rows,
        "--unlabeled",
        tmp_path / "pool.de.txt",
        "--out",
        tmp_path / "more",
        *flags,
    )
    assert outcome.status == 0 and "agreement" in outcome.out and "\nde " in outcome.out
    train()
    sizes = [
        [
            (tmp_path / own / name).stat().st_size
            for name in ("weights.safetensors", "encoder/model.safetensors")
        ]
        for own in ("model", "more")
    ]
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("task", "stage"), [("classify", 0), ("classify", 1), *((task, 2) for task in toys.TASKS)]
)
@pytest.mark.usefixtures("ctrl_c")
def test_a_run_stopped_in_any_stage_ends_with_the_same_weights(train, monkeypatch, task, stage):
    pool = toys.rows(task, 30, seed=4)
    options = {"task": task, "train": toys.rows(task, 40), "unlabelled": pool, "epochs": 2}
    options["self_training"] = True
    whole, take_step, loops = train("whole", **options), Loop.take_step, []

    def stopping(loop, batch):
        loops.extend([loop] * (loop not in loops))
        take_step(loop, batch)
        if (len(loops) - 1, loop.step) == (stage, 2):
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "take_step", stopping)
        train(**options)
    with pytest.raises(cosy.CosyError, match="unlabelled data"):
        train(resume=True, **options | {"unlabelled": pool[:15]})
    resumed = train(resume=True, **options)
    weights = [model.backend.network.state_dict() for model in (whole, resumed)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert resumed.training["unlabelled"] == whole.training["unlabelled"]


def test_a_language_that_looks_lost_is_named(caplog):
    usual = {"rows": 50, "agreement": 95, "after": {"a": 60, "b": 40}}
    languages = {
        "de": usual,
        "sw": usual | {"agreement": 50},
        "am": usual | {"after": {"a": 2, "b": 98}},
        "ha": usual | {"after": {"a": 10}},
        "yo": usual | {"agreement": 0, "rows": 3},
    }
    warn_of_failing_languages(languages, {"a": 50, "b": 50})
    assert [lang for lang in languages if f"failing in {lang}" in caplog.text] == ["sw", "am", "ha"]


def test_the_surest_guesses_are_kept_of_each_language_and_label():
    firsts = [0.9, 0.99, 0.98, 0.97, 0.96, 0.1, 0.01, 0.02, 0.03, 0.2, 0.5001]
    kept = most_confident([np.array([first, 1 - first]) for first in firsts], ["de"] * 10 + ["am"])
    # Label 0 sums to 5.16 in German, of which 60% rounds up to 4; label 1 to 4.84, and so 3.
    assert kept == [1, 2, 3, 4, 6, 7, 8, 10]


def test_a_slight_leaning_to_one_label_is_not_taught():
    firsts = np.array([0.52] * 70 + [0.48] * 30)
    kept = most_confident([np.array([first, 1 - first]) for first in firsts], ["de"] * 100)
    assert np.mean(firsts[kept] > 0.5) == pytest.approx(0.5, abs=0.02)


def test_doubtful_tags_are_not_learnt_but_half_of_each_language_and_kind_is():
    def probabilities(*in_a_span):  # shared between its beginning and its inside
        return np.array([[1 - own, own / 2, own / 2] for own in in_a_span])

    none = NO_TARGET
    tags = [[none, 0, 0, 0, 0, none], [1, 2, 2, 1, 2], [1, 2, 1, 2], [none, 1, 0]]
    given = [
        probabilities(0.9, 0.01, 0.02, 0.08, 0.3, 0.9),
        probabilities(0.99, 0.98, 0.97, 0.92, 0.8),
        probabilities(0.6, 0.5, 0.4, 0.7),
        probabilities(0.0, 0.3, 0.45),
    ]
    kept = confident_tags([*map(np.array, tags)], given, ["de", "de", "sw", "sw"])
    assert [own.tolist() for own in kept] == [
        [none, 0, 0, 0, none, none],
        [1, 2, 2, 1, none],
        [1, 2, none, 2],
        [none, none, 0],
    ]


@pytest.fixture
def stages(monkeypatch):
    """By their loops, as they are trained."""
    seen, take_step = {}, Loop.take_step

    def watching(loop, batch):
        seen[loop] = loop.stage
        take_step(loop, batch)

    monkeypatch.setattr(Loop, "take_step", watching)
    return seen


@pytest.mark.parametrize("times_as_long", [1, 4])
def test_long_unlabelled_rows_add_no_work(train, stages, times_as_long):
    pool = [" ".join([row["text"]] * times_as_long) for row in toys.rows("classify", 200, seed=4)]
    train(train=toys.rows("classify", 48), unlabelled=pool, epochs=4, label_names=False)
    first, *later = (sum(own.lengths) * own.schedule.epochs for own in stages.values())
    assert sum(later) / first == pytest.approx(1.75, rel=0.1)


@pytest.mark.parametrize(("task", "times_as_long"), [("classify", 1), ("classify", 3), ("qa", 2)])
def test_reading_a_large_pool_counts_against_the_time(
    train, stages, monkeypatch, task, times_as_long
):
    monkeypatch.setattr(workload, "_FIXED_WORK", 0)  # which is more than a toy run's steps
    answered, inputs = [], TorchBackend.inputs

    def counting(backend, rows):
        answered.append(sum(len(row) for row in rows if row.target is None))
        return inputs(backend, rows)

    monkeypatch.setattr(TorchBackend, "inputs", counting)
    key = "context" if task == "qa" else "text"
    pool = [
        row | {key: " ".join([row[key]] * times_as_long)} for row in toys.rows(task, 200, seed=4)
    ]
    settings = {"epochs": 6, "max_length": 64, "holdout": 0, "label_names": False}
    settings |= {"self_training": True, "clean": False}  # which has passes of its own
    train(task=task, train=toys.rows(task, 48), unlabelled=pool, **settings)
    first, *later = (sum(own.lengths) * own.schedule.epochs for own in stages.values())
    assert 1.5 < (sum(later) + 0.4 * sum(answered)) / first < 2.1


def test_a_tagger_learns_only_part_of_its_own_guesses(train, stages):
    train(task="tag", train=toys.rows("tag", 40), unlabelled=toys.rows("tag", 30, seed=4), epochs=2)
    last, shares = [*stages.values()][-1], {"labelled": [], "unlabelled": []}
    for row, kind in zip(last.items, last.labels, strict=True):
        visible = row.last_text.ends > row.last_text.starts
        shares[kind].extend(row.target[row.last_text_slice][visible] != NO_TARGET)
    assert all(shares["labelled"])
    assert 0.4 < np.mean(shares["unlabelled"]) < 0.95


def test_masking_hides_only_the_text_and_only_in_a_copy(build):
    objective, (row, *_) = build("nli")
    tokenizer, before = objective.backend.tokenizer, row.frame.ids.copy()
    masked = with_mask_tokens(row, tokenizer, 1, np.random.default_rng(0))
    expected = np.where(tokenizer.is_special(before), before, tokenizer.mask_id)
    assert masked.frame.ids.tolist() == expected.tolist() != before.tolist()
    assert row.frame.ids.tolist() == before.tolist()


@pytest.mark.parametrize("task", ["multilabel", "regress", "nli", "qa", "classify"])
def test_with_no_reason_to_expect_a_gain_the_model_is_as_without_a_pool(train, caplog, task):
    rows, draw = toys.rows(task, 40), random.Random(0)
    if task == "classify":
        rows = [row | {"label": draw.choice("abc")} for row in rows]
    options = {"task": task, "train": rows, "method": "plain"}
    with caplog.at_level("INFO"):
        models = [train("a", **options), train("b", unlabelled=toys.rows(task, 30, 4), **options)]
    weights = [model.backend.network.state_dict() for model in models]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert "does not learn from the unlabelled rows" in caplog.text


def test_adapting_judges_by_the_scores_that_the_model_was_saved_with(trained, tmp_path):
    for task, learns in (("classify", True), ("nli", False)):
        model, folder = trained(task)
        rows = toys.rows(task, 40, seed=4)
        adapted = cosy.adapt(folder, unlabelled=rows, out=tmp_path / task, quiet=True)
        assert ("unlabelled" in adapted.training) == learns
        weights = (each.backend.network.head.linear.weight for each in (model, adapted))
        assert torch.equal(*weights) != learns


def test_a_handful_of_rows_is_not_learnt_from(trained, caplog):
    folder, pool = trained("classify").folder, toys.rows("classify", 20, seed=4)
    with caplog.at_level("INFO"):
        adapted = cosy.adapt(folder, unlabelled=pool, quiet=True)
    assert "unlabelled" not in adapted.training and "these labels need 30" in caplog.text


def test_a_pool_that_lacks_a_label_is_not_learnt_from(train, caplog):
    animals = toys.rows("classify", 100, seed=4)[::2]
    with caplog.at_level("INFO"):
        assert "unlabelled" not in train(unlabelled=animals, method="plain").training
    assert "too few rows of 'vehicle'" in caplog.text


def test_a_row_learns_from_its_neighbours_in_any_language():
    random = np.random.default_rng(0)
    labels, langs = np.arange(120) % 2, ["de"] * 60 + ["sw"] * 60
    embeddings = random.normal(size=(120, 8)) + 6 * np.eye(8)[labels]
    embeddings[60:, 7] += 50
    guesses = np.where(np.arange(120) < 60, labels, 0)
    probabilities = np.where(np.eye(2)[guesses], 1, 0) * 0.98 + 0.01
    probabilities[60:] = [0.55, 0.45]
    assert (knn_smoothed(probabilities, embeddings, langs).argmax(axis=1) == labels).mean() > 0.95
    few = probabilities[:10]
    assert knn_smoothed(few, embeddings[:10], langs[:10]) is few
