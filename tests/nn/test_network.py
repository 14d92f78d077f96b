from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cosy.nn.heads import Head
from cosy.settings import METHODS
from cosy.tasks import TASKS, make_task
from cosy.tasks.features import Batch
from cosy.training.loop import Lesson, _Loop
from cosy.training.schedule import with_defaults


def branches_of(network, rows):
    return network.features(network.encode(Batch.of(rows, 1)), counterfactual=True)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("field", ["tags", "relations"])
def test_one_changed_tag_or_relation_changes_the_logits(build, task, field):
    network, (row, *_) = build(task)
    values = getattr(row.syntax, field).copy()
    values[row.frame.offsets[-1]] += 1
    changed = replace(row, syntax=replace(row.syntax, **{field: values}))
    (before,), (after,) = network.predict([row]), network.predict([changed])
    assert not np.allclose(before, after, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", ["plain", "cosy", "cosy-plus"])
def test_padding_and_batch_mates_change_no_logit(build, task, kind, method):
    network, rows = build(task, kind, method=method)
    assert len({len(row) for row in rows}) > 1
    for row, together in zip(rows, network.predict(rows), strict=True):
        (alone,) = network.predict([row])
        np.testing.assert_allclose(together[: len(alone)], alone, atol=1e-5)
        assert np.isneginf(together[len(alone) :]).all()


@pytest.mark.parametrize("task", TASKS)
def test_the_loss_of_a_batch_is_the_mean_of_its_rows(build, task):
    network, rows = build(task, method="san", label_smoothing=0.2)
    torch.testing.assert_close(network(rows), torch.stack([network([r]) for r in rows]).mean())


def test_the_loss_is_eq_7(build):
    network, (row, *_) = build("classify", counterfactual_weight=0.3)
    torch.manual_seed(1)
    factual, (red, blue) = branches_of(network, [row])
    logits = network.head.linear(factual.mean(dim=1))
    task_loss = torch.nn.functional.cross_entropy(logits, torch.tensor(row.target))
    torch.manual_seed(1)
    expected = task_loss + 0.3 * ((factual * red).mean() + (factual * blue).mean())
    torch.testing.assert_close(network([row]), expected)
    assert not torch.allclose(factual, red) and not torch.allclose(factual, blue)


def added_loss(build, **options):
    """What those options add to the loss of `san`; and the features, from the same draws."""
    network, (row, *_) = build("classify", **options)
    torch.manual_seed(1)
    features = branches_of(network, [row])
    torch.manual_seed(1)
    return network([row]) - build("classify", method="san")[0]([row]), *features


def test_norm_is_the_same_penalty_with_no_counterfactual(build):
    added, factual, _ = added_loss(build, method="norm")
    torch.testing.assert_close(added, 0.2 * factual.square().mean())


def test_the_sum_scale_is_eq_5_as_printed(build):
    added, factual, (red,) = added_loss(build, method="red", counterfactual_scale="sum")
    dots = [f @ f_cf for f, f_cf in zip(factual[0], red[0], strict=True)]
    torch.testing.assert_close(added, 0.1 * sum(dots) / len(dots))


def test_several_draws_are_averaged(build):
    added, factual, drawn = added_loss(build, draws=5)
    assert len({features.sum().item() for features in drawn}) == 10
    torch.testing.assert_close(added, 0.2 * (factual * torch.stack(drawn)).mean())


@pytest.mark.parametrize(
    "variant", [{"rewire": True}, {"redraw_to": "padding"}, {"redraw_share": 0.5}]
)
def test_a_variant_changes_its_branches_and_not_the_factual_one(build, variant):
    _, factual, (red, blue) = added_loss(build, **variant)
    _, usual, (usual_red, usual_blue) = added_loss(build)
    assert torch.equal(factual, usual) and not torch.allclose(red, usual_red)
    assert "rewire" in variant or not torch.allclose(blue, usual_blue)


def test_the_gate_mixes_the_fused_features_with_the_encoders(build):
    network, rows = build("nli", method="gate")
    weights, gated = network.gate.linear.weight, branches_of(network, rows)[0]
    network.gate = None
    hidden, fused = network.encode(Batch.of(rows, 1)).hidden, branches_of(network, rows)[0]
    share = (hidden @ weights[:, :32].T + fused @ weights[:, 32:].T).sigmoid()
    torch.testing.assert_close(gated, hidden.lerp(fused, share))


def test_naive_reads_the_first_token(build):
    network, rows = build("nli", method="naive")
    expected = network.head.linear(network.encode(Batch.of(rows, 1)).hidden[:, 0])
    np.testing.assert_allclose(network.predict(rows), expected.detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("method", "branches"),
    [
        (method, {"cosy": 2, "cosy-plus": 2, "red": 1, "blue": 1}.get(method, 0))
        for method in METHODS
    ],
)
def test_the_encoder_runs_once_and_prediction_draws_nothing(build, method, branches):
    network, rows = build("nli", method=method)
    calls = []
    network.encoder.register_forward_hook(lambda *_: calls.append(1))
    assert len(branches_of(network, rows)[1]) == branches
    assert len(calls) == 1
    state = torch.get_rng_state()
    network.predict(rows)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
@pytest.mark.parametrize("method", METHODS)
def test_gradients_reach_everything_above_the_frozen_layers(build, kind, method):
    network, rows = build("nli", kind, method=method)
    network.encoder.freeze(1)
    network.train()(rows).backward()
    for name, weight in network.named_parameters():
        is_frozen = ".embeddings." in name or ".layer.0." in name
        assert (weight.grad is None) == is_frozen, name


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", ["cosy", "cosy-plus"])
def test_bf16_gives_nearly_the_same_loss(build, task, method):
    losses = []
    for precision in ("fp32", "bf16"):
        network, rows = build(task, precision=precision, method=method)
        with network.hardware.autocast():
            losses.append(network(rows))
        losses[-1].backward()
    assert losses[1].item() == pytest.approx(losses[0].item(), rel=0.05)


class HostReads(TorchDispatchMode):
    """Lists the operators whose result, or its shape, depends on a value held by the device."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        indices = args[1] if operator.__name__.startswith(("index.", "index_put")) else []
        has_mask = any(index is not None and index.dtype == torch.bool for index in indices)
        reads = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        if has_mask or (not indices and reads.intersection(operator.tags)):
            self.found.append(operator)
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize("method", ["cosy", "cosy-plus"])
@pytest.mark.parametrize("task", ["nli", "qa"])
def test_a_training_step_reads_nothing_back_from_the_device(build, task, method):
    network, rows = build(task, method=method)
    _, schedule = with_defaults(make_task(network.settings), network.encoder, len(rows))
    lesson = Lesson(objective=network, items=rows, lengths=list(map(len, rows)))
    loop = _Loop(lesson, schedule, network.hardware)
    with HostReads() as reads:
        loop.take_step(loop.rest_of_epoch()[0])
        assert reads.found == []
        loop.epoch_loss.item()
        assert len(reads.found) == 1


def test_label_smoothing_equals_that_of_torch_and_skips_padding():
    torch.manual_seed(0)
    logits, targets = torch.randn(3, 5, 2), torch.randint(5, (3, 2))
    padded = torch.cat([logits, torch.full((3, 4, 2), -torch.inf)], dim=1)
    torch.testing.assert_close(
        Head(width=1, outputs=2).loss(padded, targets, 0.2, torch.ones(3)),
        torch.nn.functional.cross_entropy(logits, targets, label_smoothing=0.2),
    )
