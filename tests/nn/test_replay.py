"""Layers replayed on fixed memory give what they give when called.

On a CPU a recording is the work itself, which checks all but the CUDA calls.
"""

import pytest
import torch

from cosy.nn import replay
from cosy.nn.hardware import Hardware

on_a_gpu = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]


class NoGraphs:
    def __init__(self, device):
        pass

    def renew_pool(self):
        pass

    def rehearse(self, works):
        pass

    def record(self, work):
        return work


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=on_a_gpu)])
def objective_of(request, build, monkeypatch):
    if request.param == "cpu":
        monkeypatch.setattr(replay, "Recorder", NoGraphs)

    def objective_of(task, kind="xlm-roberta", frozen=1, **options):
        objective, rows = build(task, kind, frozen_layers=frozen, **options)
        objective.backend.hardware = Hardware.choose(request.param, "fp32")
        objective.network.encoder.freeze(frozen, embeddings=frozen > 0)
        objective.to(
            request.param
        ).training = True  # with no dropout, as its parts stay as they are
        return objective, rows

    return objective_of


def gradients(objective, passes, replays):
    """Each pass is some batches, whose losses share a backward pass."""
    objective.backend.replays = replays
    objective.zero_grad()
    torch.manual_seed(0)
    losses = []
    for batches in passes:
        losses.append(sum(map(objective, batches)))
        losses[-1].backward()
    weights = [weight for weight in objective.parameters() if weight.requires_grad]
    return [loss.detach() for loss in losses], [weight.grad.clone() for weight in weights]


def assert_replays_agree(objective, passes):
    replays = replay.Replays(objective.backend.hardware)
    for _ in range(2):
        found = gradients(objective, passes, replays)
        torch.testing.assert_close(found, gradients(objective, passes, None), atol=1e-5, rtol=1e-3)
        with torch.no_grad():
            for weight in objective.parameters():
                weight.mul_(1.1)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("qa", {"token_masking": 0}),
        ("qa", {"kind": "distilbert", "frozen": 0}),
        ("nli", {"method": "cosy-plus", "token_masking": 0.2}),
        ("nli", {"kind": "bert", "pairs_apart": True}),
        ("tag", {"frozen": 2}),
    ],
)
def test_gradients_add_up_over_shapes_that_grow_and_come_back(objective_of, task, options):
    objective, rows = objective_of(task, **options)
    assert_replays_agree(objective, [[rows[:2]], [rows], [rows[2:4]], [rows[::-1]], [rows[:2]]])


def test_a_second_batch_leaves_the_first_ones_backward_pass_whole(objective_of):
    objective, rows = objective_of("nli")
    assert_replays_agree(objective, [[rows[:3], rows[3:]], [rows[:3]]])


def test_shapes_past_the_most_that_are_kept_still_run(objective_of, monkeypatch):
    monkeypatch.setattr(replay, "_MOST_RECORDINGS", 1)
    objective, rows = objective_of("nli")
    assert_replays_agree(objective, [[rows], [rows[:2]], [rows]])


def test_dropout_is_drawn_anew_and_follows_the_seed_whenever_it_was_recorded(objective_of):
    objective, rows = objective_of("nli", method="plain", token_masking=0)
    objective.network.encoder.train()
    replays = replay.Replays(objective.backend.hardware)
    recording, again = (gradients(objective, [[rows], [rows]], replays) for _ in range(2))
    torch.testing.assert_close(recording, again, atol=1e-5, rtol=1e-3)
    assert again[0][0] != again[0][1]
