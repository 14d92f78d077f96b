"""Each task on a GPU, beside the CPU."""

import pytest
import torch

import cosy
from cosy.tasks.reading import read_labelled
from cosy.tasks.registry import make_reader
from cosy.training.loop import Loop
from tests import toys

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.parametrize("task", toys.TASKS),
]


def logits(model, rows):
    examples = read_labelled(model.task, make_reader().sources(rows), None)
    features = model.task.featurize(examples, model.featurizer(store=False), training=False)
    found = zip(model.logits(features), features, strict=True)
    return [torch.from_numpy(own[: len(row)] if own.ndim > 1 else own) for own, row in found]


def test_it_gives_the_cpus_logits(task, trained):
    rows = toys.rows(task, 20, seed=1)
    models = [
        cosy.load(trained(task).folder, device=own, precision="fp32") for own in ("cpu", "cuda")
    ]
    torch.testing.assert_close(*(logits(model, rows) for model in models), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_it_learns_in_mixed_precision(task, precision, trained, quick, tmp_path):
    options = quick | {"device": "cuda", "precision": precision, "epochs": 8, "max_length": 32}
    model = cosy.train(task=task, train=toys.rows(task, 120), out=tmp_path, lang="en", **options)
    rows, metric = toys.rows(task, 60, seed=1), model.task.metrics.main
    on_the_cpu = trained(task).model.evaluate(rows)["average"][metric]
    assert model.evaluate(rows)["average"][metric] > on_the_cpu - 15
    assert (model.training["device"], model.training["precision"]) == ("cuda", precision)


def test_a_resumed_run_ends_as_an_unbroken_one(task, quick, tmp_path, monkeypatch):
    """To within the order in which a GPU adds."""
    rows = toys.rows(task, 48)
    options = quick | {"task": task, "train": rows, "device": "cuda", "epochs": 2, "holdout": 0}
    options |= {"learning_rate": 1e-4, "max_length": 32}
    whole = cosy.train(out=tmp_path / "whole", **options)
    take_step = Loop.take_step

    def failing(loop, batch):
        if loop.history:
            raise KeyboardInterrupt
        take_step(loop, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "take_step", failing)
        cosy.train(out=tmp_path / "broken", **options)
    assert (tmp_path / "broken/.checkpoint").exists()
    resumed = cosy.train(out=tmp_path / "broken", resume=True, **options)
    torch.testing.assert_close(logits(resumed, rows), logits(whole, rows), atol=2e-3, rtol=2e-3)
