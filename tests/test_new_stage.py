"""A new stage of training needs one file, and no change to the package."""

from dataclasses import replace

import pytest
import torch

import cosy
from cosy.config import settings
from cosy.config.groups import Group
from cosy.training import checkpoints, fit
from cosy.training.safeguard import plan_linear_start_and_validation
from tests import toys


class ShrinkSettings(Group):
    shrink_epochs: int = 0


class Shrink(torch.nn.Module):
    """Pulls the head's weights towards zero."""

    def __init__(self, head):
        super().__init__()
        self.linear = head.linear

    def forward(self, rows):
        return self.linear.weight.square().sum()


def plan_shrinking(run):
    if not (epochs := run.settings.group(ShrinkSettings).shrink_epochs):
        return
    head, schedule = run.backend.network.head, replace(run.supervised.schedule, epochs=epochs)
    stage = replace(run.supervised, objective=Shrink(head), schedule=schedule, dev_score=None)
    run.stages.append(lambda: stage)
    run.after_fitting.append(lambda: run.model.training.update(head_norm=head_norm(run.model)))


def head_norm(model):
    return model.backend.network.head.linear.weight.norm().item()


@pytest.fixture
def train(quick, monkeypatch):
    monkeypatch.setattr(fit, "PLANNERS", list(fit.PLANNERS))
    monkeypatch.setattr(settings, "GROUPS", list(settings.GROUPS))
    fit.register_planner(plan_shrinking, after=plan_linear_start_and_validation)
    settings.register_settings(ShrinkSettings)
    options = quick | {"task": "classify", "train": toys.rows("classify", 40), "holdout": 0}
    return lambda **more: cosy.train(**options | more)


def test_the_stage_trains_and_its_last_step_is_recorded(train):
    usual, shrunk = train(), train(shrink_epochs=4)
    assert shrunk.training["head_norm"] == head_norm(shrunk) < 0.95 * head_norm(usual)
    assert "head_norm" not in usual.training


def test_the_stage_is_resumed(train, tmp_path, monkeypatch):
    unbroken, forward, steps = train(shrink_epochs=2), Shrink.forward, []

    def interrupted(self, rows):
        steps.append(1)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return forward(self, rows)

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(Shrink, "forward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(shrink_epochs=2, out=tmp_path, resume=True)
    train(shrink_epochs=2, out=tmp_path, resume=True)
    assert len(steps) == unbroken.training["epochs"][-1]["steps"] + 1
    assert head_norm(cosy.load(tmp_path)) == head_norm(unbroken)
