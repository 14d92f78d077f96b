import copy

import pytest
import torch

from cosy.research.baselines.xmaml import MetaObjective

RATE = 0.05


def objective_for(supervised, *, first_order=False):
    return MetaObjective(
        objective=supervised, episode_size=4, inner_rate=RATE, first_order=first_order
    )


@pytest.fixture
def in_double(build, monkeypatch):
    """The losses cast to single precision, which finite differences cannot afford."""

    def in_double(task, method):
        supervised, rows = build(task, method=method)
        supervised.network.encoder.freeze(1)
        monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)
        return supervised.double(), rows

    return in_double


def after_one_sgd_step(supervised, rows):
    """The query loss and its model, by plain means. The seed fixes dropout and the draws."""
    torch.manual_seed(1)
    stepped = copy.deepcopy(
        supervised, {id(supervised.backend.tokenizer): supervised.backend.tokenizer}
    )
    stepped(rows[:3]).backward()
    torch.optim.SGD(stepped.parameters(), RATE).step()
    stepped.zero_grad()
    return stepped(rows[3:]), stepped


def trained_weights(supervised):
    return [weight for weight in supervised.parameters() if weight.requires_grad]


@pytest.mark.parametrize(
    ("task", "method", "training"),
    [("nli", "cosy", True), ("qa", "gate", False), ("nli", "plain", False)],
)
def test_the_gradient_equals_finite_differences(in_double, task, method, training):
    supervised, rows = in_double(task, method)
    weights = trained_weights(supervised.train(training))
    direction = [torch.randn_like(weight) for weight in weights]

    def slope(first_order):
        torch.manual_seed(1)
        loss = objective_for(supervised, first_order=first_order).episode_loss(rows[:3], rows[3:])
        gradients = torch.autograd.grad(loss, weights)
        return sum((g * d).sum() for g, d in zip(gradients, direction, strict=True)).item()

    exact, rough = slope(first_order=False), slope(first_order=True)
    losses = []
    for move in (1e-6, -2e-6):
        for weight, towards in zip(weights, direction, strict=True):
            weight.data += move * towards
        losses.append(after_one_sgd_step(supervised, rows)[0].item())
    expected = (losses[0] - losses[1]) / 2e-6
    assert exact == pytest.approx(expected, rel=1e-5)
    assert rough != pytest.approx(expected, rel=1e-2)


def test_first_order_is_the_gradient_at_the_stepped_weights(in_double):
    supervised, rows = in_double("nli", "cosy")
    loss, stepped = after_one_sgd_step(supervised, rows)
    torch.manual_seed(1)
    ours = objective_for(supervised, first_order=True).episode_loss(rows[:3], rows[3:])
    torch.testing.assert_close(
        torch.autograd.grad(ours, trained_weights(supervised)),
        torch.autograd.grad(loss, trained_weights(stepped)),
    )


def test_an_episode_is_two_halves_of_one_language(build, monkeypatch):
    objective, episodes = objective_for(build("nli")[0]), []
    monkeypatch.setattr(
        objective, "episode_loss", lambda *halves: episodes.append(halves) or torch.zeros(())
    )
    torch.manual_seed(0)
    objective([range(50), range(100, 103)])
    objective([range(50)])
    assert [tuple(map(len, halves)) for halves in episodes] == [(2, 2), (1, 2), (2, 2)]
    first, second, third = ({*support, *query} for support, query in episodes)
    assert len(first) == 4 and max(first) < 50 and second == {100, 101, 102} and third != first
