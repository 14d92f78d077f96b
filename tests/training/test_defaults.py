"""What a run does with no flags."""

import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import cosy
from cosy.config.defaults import DataSummary, EncoderSummary, configure
from cosy.config.encoders import MPNET
from cosy.config.methods import PAPERS_TRAINING
from cosy.tasks.reading import read_source
from cosy.tasks.registry import TASKS, make_reader, make_task, resolve
from cosy.training.syntax_planners import start_fusion_at_identity
from cosy.training.token_masking import TokenMasking
from cosy.training.validation import OnDevRows
from tests import toys

ROWS = toys.rows("classify", 40)
STILL = {"learning_rate": 1e-12, "max_steps": 1}


def accuracy(model, rows):
    return model.evaluate(rows)["average"]["accuracy"]


def decided(task_name, rows, *, labels=2, depth=12, width=768, **chosen):
    task, texts = make_task(resolve({"task": task_name, **chosen})), 1 + (task_name != "classify")
    data = DataSummary(task=task.defaults, rows=rows, labels=labels, texts_per_row=texts)
    encoder = EncoderSummary(depth=depth, width=width, max_tokens=512)
    return SimpleNamespace(**configure(task.settings, data, encoder).flat())


def test_more_rows_get_more_steps_and_many_get_the_papers_settings():
    sizes = (10, 100, 1000, 9000, 400_000)
    chosen = [decided("nli", rows) for rows in sizes]
    steps = [own.epochs * rows / own.batch_size for own, rows in zip(chosen, sizes, strict=True)]
    assert steps == sorted(steps)
    assert (chosen[-1].epochs, chosen[-1].batch_size, chosen[-1].learning_rate) == (2, 32, 3e-5)


def test_a_larger_encoder_gets_a_lower_rate_and_what_was_chosen_stays():
    sizes = [(6, 768), (12, 384), (12, 768), (24, 1024)]
    rates = [decided("classify", 3000, depth=d, width=w).learning_rate for d, w in sizes]
    assert rates == sorted(set(rates), reverse=True)
    chosen = {"epochs": 7, "learning_rate": 0.1, "head_rate_factor": 3, "token_masking": 0}
    assert chosen.items() <= vars(decided("classify", 50, **chosen)).items()


@pytest.mark.parametrize("task", ["nli", "qa"])
def test_a_short_first_run_on_pairs_gets_a_higher_rate(task):
    rates = [decided(task, rows).learning_rate for rows in (1000, 5000, 9999)]
    assert rates == [1.5e-4, 1e-4, 5e-5]
    assert decided(task, 1000, width=384).learning_rate == 2e-4
    assert decided(task, 1000, init="earlier").learning_rate == 5e-5
    assert decided(task, 1000, depth=24, width=1024).learning_rate == 1.5e-5
    assert decided("classify", 1000).learning_rate == 5e-5


def test_a_known_bi_encoder_trains_its_top_third_gently():
    settings = make_task(resolve({"task": "regress", "encoder": MPNET})).settings
    data = DataSummary(task=TASKS["regress"].defaults, rows=1500, labels=0, texts_per_row=2)
    encoder = EncoderSummary(depth=12, width=768, max_tokens=512, explained_variance=lambda: 0.7)
    training = configure(settings, data, encoder).training
    assert (training.frozen_layers, training.learning_rate) == (8, 2e-5)


def test_few_rows_means_few_for_their_labels():
    assert decided("classify", 3000, labels=150).label_names
    assert not decided("classify", 3000, labels=5).label_names
    assert not decided("nli", 30).label_names


@pytest.mark.parametrize("method", ["plain", "cosy"])
def test_the_head_is_a_good_model_before_the_first_step(train, method):
    unseen = toys.rows("classify", 60, seed=1)
    assert accuracy(train("a", method=method, **STILL), unseen) > 90
    assert accuracy(train("b", method=method, **STILL, **PAPERS_TRAINING), unseen) < 75


def test_the_fused_features_start_as_the_attended_ones_less_their_mean(build):
    objective, rows = build("nli")
    network, inputs = objective.network, objective.backend.inputs(rows)
    attention, hidden = network.syntax.graph_attention, network.hidden_states(inputs)
    attended = attention(hidden, attention.content_scores(hidden), inputs.graph)
    mean = torch.stack([own[mask].mean(0) for own, mask in zip(attended, inputs.mask, strict=True)])
    start_fusion_at_identity(objective.backend, rows)
    _, parts = network.features(hidden, inputs)
    torch.testing.assert_close(parts.of_tokens, attended - mean.mean(0), atol=1e-5, rtol=0)


def test_the_head_moves_at_its_own_rate(train):
    """Adam's first step moves each weight by the rate."""
    options = {"method": "plain", "holdout": 0, "max_steps": 1, "head_rate_factor": 7}
    before, after = (
        train(str(rate), learning_rate=rate, **options).backend.network for rate in (1e-12, 1e-4)
    )
    for part, rate in (("head", 7e-4), ("encoder", 1e-4)):
        pairs = zip(*(getattr(each, part).parameters() for each in (before, after)), strict=True)
        assert max((a - b).abs().max().item() for a, b in pairs) == pytest.approx(rate, rel=0.01)


def test_few_rows_are_all_trained_on_and_all_scored(train, tmp_path):
    model = train()
    assert model.training["rows"] == model.scores["dev"]["languages"]["und"]["n"] == 40
    assert "cross-validation" in (tmp_path / "model/README.md").read_text("utf-8")


@pytest.mark.parametrize("copies", [1, 3])
def test_the_estimate_is_not_flattered_by_labels_that_are_only_memorised(train, caplog, copies):
    draw = random.Random(0)
    texts = {toys.sentence(draw).text for _ in range(30)}
    rows = [{"text": text, "label": draw.randrange(4)} for text in sorted(texts)] * copies
    model = train(train=rows, method="plain", **STILL)
    assert model.scores["dev"]["average"]["accuracy"] < 40 < 60 < accuracy(model, rows)
    assert "has learnt little" in caplog.text and "more rows" in caplog.text


def test_a_run_that_has_learnt_is_not_warned_of(train, caplog):
    model = train(learning_rate=1e-4)
    assert not caplog.records and model.training["kept_epoch"] == 1


@pytest.mark.parametrize("dev", [None, toys.rows("classify", 20, seed=1)], ids=["no dev", "dev"])
def test_a_run_that_ends_below_its_start_says_so_and_saves_the_start(train, tmp_path, caplog, dev):
    start = train("start", dev=dev, **STILL)
    assert not caplog.records
    train(dev=dev, learning_rate=3.0, epochs=2)
    assert "made the model worse" in caplog.text and "learning_rate below 3" in caplog.text
    saved = cosy.load(tmp_path / "model")
    assert saved.training["kept_epoch"] == 0
    torch.testing.assert_close(*(model.backend.network.state_dict() for model in (saved, start)))


@pytest.mark.parametrize(("rows", "fall", "kept_epoch"), [(25, 9, 1), (25, 11, 0), (100, 9, 0)])
def test_a_fall_that_may_be_chance_is_told_of_and_not_undone(
    train, monkeypatch, caplog, rows, fall, kept_epoch
):
    monkeypatch.setattr(OnDevRows, "start_scores", lambda self: {"accuracy": self() + fall})
    model = train(dev=toys.rows("classify", rows, seed=1), method="plain", **STILL)
    assert model.training["kept_epoch"] == kept_epoch and "a linear model had" in caplog.text
    assert ("the trained weights are saved" in caplog.text) == bool(kept_epoch)


@pytest.mark.parametrize(("unanswerable", "blind"), [(0, 40), (1, 50)])
def test_a_blind_answer_is_the_whole_passage_or_none(unanswerable, blind):
    task = make_task(resolve({"task": "qa"}))
    row = {"context": "one two three four", "question": "Which?"}
    rows = [row | {"answers": [{"text": "two", "answer_start": 4}]}]
    rows += [row | {"question": "Why?", "answers": []}] * unanswerable
    (source,) = make_reader("en").for_columns(task.schema.columns).sources(rows)
    assert task.metrics.baseline_score(read_source(task, source, training=False)) == pytest.approx(
        blind
    )


def test_a_run_that_was_told_to_favour_a_label_is_not_undone(train):
    dev, weights = toys.rows("classify", 20, seed=1), {"vehicle": 1e6}
    model = train(dev=dev, class_weights=weights, learning_rate=0.1, method="plain")
    assert {found["label"] for found in model.predict(dev)} == {"vehicle"}


def test_a_labels_name_is_one_more_row(train):
    rows = [{"text": "The red", "label": "dog"}, {"text": "The blue", "label": "ShipVan"}]
    model = train(train=rows, method="plain", batch_size=1)
    assert [found["label"] for found in model.predict(["dog", "ship van"])] == ["dog", "ShipVan"]
    without = train("without", train=rows, method="plain", batch_size=1, label_names=False)
    assert [each.training["epochs"][0]["steps"] for each in (model, without)] == [4, 2]


def test_masking_hides_its_share_of_the_text_and_no_special_token(build):
    objective, rows = build("nli")
    rows, masking = rows * 100, TokenMasking(objective.backend, share=0.3, layer=1)
    inputs = objective.backend.inputs(rows)
    torch.manual_seed(0)
    is_hidden = masking.draw(rows).change(torch.ones(*inputs.ids.shape, 1))[..., 0] == 0
    is_text = inputs.ids > 4
    assert is_hidden[is_text].float().mean().item() == pytest.approx(0.3, abs=0.02)
    assert not is_hidden[inputs.mask & ~is_text].any()


@pytest.mark.parametrize("kind", ["bert", "electra"])
def test_masking_reaches_the_lowest_trained_layer_in_training_alone(train, tmp_path, kind):
    encoder, hidden = toys.save_encoder(kind, tmp_path / kind), {True: [], False: []}

    def watch(module, inputs):
        if type(module).__name__.endswith("SelfAttention") and module.query.weight.requires_grad:
            hidden[module.training].append(bool((inputs[0] == 0).all(dim=-1).any()))

    with torch.nn.modules.module.register_module_forward_pre_hook(watch):
        train(encoder=encoder, method="plain", frozen_layers=2, dev=toys.rows("classify", 20))
    *scoring, for_familiarity = hidden[False]
    assert all(hidden[True][:2]) and for_familiarity and scoring and not any(scoring)


@pytest.mark.parametrize(("task", "method"), [("classify", "cosy"), ("qa", "cosy-plus")])
def test_frozen_layers_run_once_and_change_no_result(train, task, method):
    rows, tokens = toys.rows(task, 20), []

    def count(module, inputs):
        if type(module).__name__ == "XLMRobertaLayer":
            is_ours = module.attention.self.config._attn_implementation == "cosy_packed"
            if is_ours and not module.output.dense.weight.requires_grad:
                tokens[-1] += inputs[0].shape[1]

    models = []
    for name, options in enumerate([{"epochs": 2}, {"epochs": 6}, {"frozen_cache_mb": 0}]):
        tokens.append(0)
        options = {"epochs": 6, "learning_rate": 1e-4, "dev": rows[:5], "clean": False, **options}
        with torch.nn.modules.module.register_module_forward_pre_hook(count):
            models.append(train(str(name), task=task, method=method, train=rows, **options))
    assert 0 < tokens[0] == tokens[1] <= tokens[2] / 6
    losses = [[epoch["loss"] for epoch in model.training["epochs"]] for model in models[1:]]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)
    assert models[1].backend.state_cache is None


def test_frozen_states_stay_within_their_budget(build):
    objective, rows = build("qa", method="plain")
    backend = objective.backend
    backend.network.encoder.freeze(2)
    expected, budget = toys.logits(backend, rows), sum(map(len, rows)) * 32 * 4 // 2
    backend.cache_frozen_states(rows, budget)
    assert budget / 2 < sum(kept.nbytes for kept in backend.state_cache.states.values()) <= budget
    torch.testing.assert_close(toys.logits(backend, rows[::-1])[::-1], expected, atol=1e-5, rtol=0)


def test_one_more_label_keeps_the_head_and_the_method(train, tmp_path):
    first = train("first", method="gate", epochs=3, learning_rate=1e-4)
    colours = [{"text": f"{a} {b}", "label": "colour"} for a in toys.COLOURS for b in toys.COLOURS]
    more = train("more", train=ROWS + colours, init=tmp_path / "first", **STILL)
    assert more.labels == ["animal", "colour", "vehicle"]
    assert (more.trained_with["method"], more.trained_with["gate"]) == ("gate", True)
    then, now = (model.backend.network.head.state_dict() for model in (first, more))
    torch.testing.assert_close(now["centre"], then["centre"])
    for name in ("linear.weight", "linear.bias"):
        torch.testing.assert_close(now[name][[0, 2]], then[name])
    assert accuracy(more, colours) == 100 and accuracy(more, ROWS) > 90
    told = train("told", init=tmp_path / "first", method="plain", **STILL)
    assert not told.trained_with["syntax"] and not told.trained_with["gate"]


def test_a_label_that_the_new_rows_lack_is_warned_of(train, trained, caplog):
    rows = [row | {"label": row["label"].replace("vehicle", "bus")} for row in ROWS]
    assert train(train=rows, init=trained("classify").folder, **STILL).labels == ["animal", "bus"]
    assert "No training row has 'vehicle'" in caplog.text


def test_a_released_model_can_be_trained_further(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2/nli", tmp_path / "old")
    rows, options = toys.rows("nli", 9), {"precision": "fp32", "quiet": True, **STILL}
    expected = [found["label"] for found in cosy.load(old).predict(rows)]
    for model in (
        cosy.train(task="nli", train=rows, init=old, out=tmp_path / "a", holdout=0, **options),
        cosy.adapt(old, train=rows, out=tmp_path / "b", **options),
    ):
        assert [found["label"] for found in model.predict(rows)] == expected
        assert model.trained_with["matching"] and not model.trained_with["syntax"]
