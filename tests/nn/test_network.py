from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cosy.data.sources import Reader
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.heads import SpanHead
from cosy.nn.network import Network
from cosy.parsers import open_parser
from cosy.parsers.service import ParsingService
from cosy.settings import METHODS, resolve
from cosy.tasks import TASKS, make_task
from cosy.tasks.features import Batch, Featurizer
from cosy.training.loop import Lesson, _Loop
from cosy.training.schedule import with_defaults
from tests import toys


@pytest.fixture(scope="module")
def build(encoders, toy_parser):
    parser = open_parser(toy_parser)

    def build(task_name, kind="xlm-roberta", precision="fp32", **options):
        task = make_task(resolve(None, {"task": task_name, "max_length": 64, **options}))
        sources = Reader().sources(toys.rows(task_name, 6))
        examples = task.read_labelled(sources, None, training=True)
        task.learn_outputs(examples)
        encoder = Encoder(encoders[kind], name=kind)
        torch.manual_seed(0)
        network = Network(encoder=encoder, task=task, hardware=Hardware.choose("cpu", precision))
        for name, weight in network.named_parameters():
            if not name.startswith("encoder."):  # large enough for every effect to show
                torch.nn.init.normal_(weight, std=0.2)
        parse = ParsingService(parser).parse if task.settings.syntax else None
        featurizer = Featurizer(encoder.tokenizer, parse)
        return network.eval(), task.featurize(examples, featurizer, training=True)

    return build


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
@pytest.mark.parametrize("method", ["plain", "cosy"])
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
    factual, (red, blue) = network.features(Batch.of([row], 1), counterfactual=True)
    logits = network.head.linear(factual.mean(dim=1))
    task_loss = torch.nn.functional.cross_entropy(logits, torch.tensor(row.target))
    torch.manual_seed(1)
    expected = task_loss + 0.3 * ((factual * red).mean() + (factual * blue).mean())
    torch.testing.assert_close(network([row]), expected)
    assert not torch.allclose(factual, red) and not torch.allclose(factual, blue)


@pytest.mark.parametrize(("method", "branches"), [("plain", 0), ("san", 0), ("cosy", 2)])
def test_the_encoder_runs_once_and_prediction_draws_nothing(build, method, branches):
    network, rows = build("nli", method=method)
    calls = []
    network.encoder.register_forward_hook(lambda *_: calls.append(1))
    assert len(network.features(Batch.of(rows, 1), counterfactual=True)[1]) == branches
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
def test_bf16_gives_nearly_the_same_loss(build, task):
    losses = []
    for precision in ("fp32", "bf16"):
        network, rows = build(task, precision=precision)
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


@pytest.mark.parametrize("task", ["nli", "qa"])
def test_a_training_step_reads_nothing_back_from_the_device(build, task):
    network, rows = build(task)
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
        SpanHead(width=1, labels=0, dropout=0).loss(padded, targets, 0.2),
        torch.nn.functional.cross_entropy(logits, targets, label_smoothing=0.2),
    )
