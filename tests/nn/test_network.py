from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cosy.config.methods import METHODS
from cosy.tasks.qa.head import SpanHead
from cosy.tasks.registry import TASKS
from cosy.training.loop import Loop
from cosy.training.schedule import Schedule
from cosy.training.stage import Stage
from tests import toys


def hidden_of(objective, rows):
    return objective.network.hidden_states(objective.backend.inputs(rows))


def branches_of(objective, rows):
    network, inputs = objective.network, objective.backend.inputs(rows)
    factual, parts = network.features(network.hidden_states(inputs), inputs)
    return factual, objective.regulariser.branches(network.syntax, parts, inputs) if parts else []


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("field", ["tags", "relations"])
def test_one_changed_tag_or_relation_changes_the_logits(build, task, field):
    objective, (row, *_) = build(task)
    values = getattr(row.syntax, field).copy()
    values[row.frame.offsets[-1]] += 1
    changed = replace(row, syntax=replace(row.syntax, **{field: values}))
    (before,), (after,) = (
        toys.logits(objective.backend, [row]),
        toys.logits(objective.backend, [changed]),
    )
    assert not np.allclose(before, after, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", ["plain", "cosy", "cosy-plus"])
def test_padding_and_batch_mates_change_no_logit(build, task, kind, method):
    objective, rows = build(task, kind, method=method)
    assert len({len(row) for row in rows}) > 1
    for row, together in zip(rows, toys.logits(objective.backend, rows), strict=True):
        (alone,) = toys.logits(objective.backend, [row])
        np.testing.assert_allclose(together[: len(alone)], alone, atol=1e-5)
        assert (together[len(alone) :] == (0 if task == "tag" else -np.inf)).all()


@pytest.mark.parametrize("task", TASKS)
def test_the_loss_of_a_batch_is_the_mean_of_its_rows(build, task):
    objective, rows = build(task, method="san", label_smoothing=0.2)
    torch.testing.assert_close(objective(rows), torch.stack([objective([r]) for r in rows]).mean())


def test_the_loss_is_eq_7(build):
    objective, (row, *_) = build("classify", counterfactual_weight=0.3)
    torch.manual_seed(1)
    factual, (red, blue) = branches_of(objective, [row])
    logits = objective.network.head.linear(factual.mean(dim=1))
    task_loss = torch.nn.functional.cross_entropy(logits, torch.tensor([row.target]))
    torch.manual_seed(1)
    expected = task_loss + 0.3 * ((factual * red).mean() + (factual * blue).mean())
    torch.testing.assert_close(objective([row]), expected)
    assert not torch.allclose(factual, red) and not torch.allclose(factual, blue)


def added_loss(build, **options):
    """What those options add to the loss of `san`; and the features, from the same draws."""
    objective, (row, *_) = build("classify", **options)
    torch.manual_seed(1)
    features = branches_of(objective, [row])
    torch.manual_seed(1)
    return objective([row]) - build("classify", method="san")[0]([row]), *features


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
    objective, rows = build("nli", method="gate")
    weights, gated = objective.network.syntax.gate.linear.weight, branches_of(objective, rows)[0]
    objective.network.syntax.gate = None
    hidden, fused = hidden_of(objective, rows), branches_of(objective, rows)[0]
    share = (hidden @ weights[:, :32].T + fused @ weights[:, 32:].T).sigmoid()
    torch.testing.assert_close(gated, hidden.lerp(fused, share))


def test_naive_reads_the_first_token(build):
    objective, rows = build("nli", method="naive")
    expected = objective.network.head.linear(hidden_of(objective, rows)[:, 0])
    np.testing.assert_allclose(toys.logits(objective.backend, rows), expected.detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("method", "branches"),
    [
        (method, {"cosy": 2, "cosy-plus": 2, "red": 1, "blue": 1}.get(method, 0))
        for method in METHODS
    ],
)
def test_the_encoder_runs_once_and_prediction_draws_nothing(build, method, branches):
    objective, rows = build("nli", method=method)
    calls = []
    objective.network.encoder.register_forward_hook(lambda *_: calls.append(1))
    assert len(branches_of(objective, rows)[1]) == branches
    assert len(calls) == 1
    state = torch.get_rng_state()
    toys.logits(objective.backend, rows)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
@pytest.mark.parametrize("method", METHODS)
def test_gradients_reach_everything_above_the_frozen_layers(build, kind, method):
    objective, rows = build("nli", kind, method=method)
    objective.network.encoder.freeze(1)
    objective.train()(rows).backward()
    for name, weight in objective.network.named_parameters():
        is_frozen = ".embeddings." in name or ".layer.0." in name
        assert (weight.grad is None) == is_frozen, name


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", ["cosy", "cosy-plus"])
def test_bf16_gives_nearly_the_same_loss(build, task, method):
    losses = []
    for precision in ("fp32", "bf16"):
        objective, rows = build(task, precision=precision, method=method)
        with objective.backend.hardware.autocast():
            losses.append(objective(rows))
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
    objective, rows = build(task, method=method)
    settings = objective.settings.changed(epochs=1, batch_size=4, learning_rate=1e-3)
    schedule = Schedule.of(settings.training)
    stage = Stage(objective=objective, items=rows, lengths=list(map(len, rows)), schedule=schedule)
    loop = Loop(stage, objective.backend.hardware)
    with HostReads() as reads:
        loop.take_step(loop.remaining_batches()[0])
        assert reads.found == []
        loop.epoch_loss.item()
        assert len(reads.found) == 1


def test_label_smoothing_equals_that_of_torch_and_skips_padding():
    torch.manual_seed(0)
    logits, targets = torch.randn(3, 5, 2), torch.randint(5, (3, 2))
    padded = torch.cat([logits, torch.full((3, 4, 2), -torch.inf)], dim=1)
    torch.testing.assert_close(
        SpanHead(width=1, smoothing=0.2).losses(padded, targets).mean(),
        torch.nn.functional.cross_entropy(logits, targets, label_smoothing=0.2),
    )


def test_a_soft_label_has_the_loss_that_torch_gives_it(build):
    objective, rows = build("nli", method="plain", label_smoothing=0.1)
    wanted = torch.tensor([[0.2, 0.5, 0.3], [0, 0, 1]])
    rows = [replace(rows[0], target=wanted[0].numpy()), replace(rows[1], target=2)]
    logits = torch.tensor(np.stack(toys.logits(objective.backend, rows)))
    expected = torch.nn.functional.cross_entropy(logits, wanted, label_smoothing=0.1)
    torch.testing.assert_close(objective(rows), expected)


@pytest.mark.parametrize("method", ["plain", "cosy-plus"])
def test_the_network_compiles_as_one_graph(build, method):
    objective, rows = build("nli", method=method)
    network, inputs = objective.network, objective.backend.inputs(rows)
    compiled = torch.compile(network, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(inputs), network(inputs))
