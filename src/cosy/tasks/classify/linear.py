"""The logistic regression that a label head starts from.

Three things make it carry to other languages better than the usual one. Directions in which the
rows of one label differ are damped, every label weighs the same, and there is no bias.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

_SHRINKAGE = 0.7  # of the covariance within labels, towards its diagonal
_INVERSE_PENALTY = 20.0  # scikit-learn's C, for rows of length 1
_INVERSE_PENALTY_OF_EACH = 2.0
_ITERATIONS = 60
# A head that is already sure of its rows leaves the encoder nothing to learn from them. So it is
# scaled down until its loss is this share of that of an even guess.
_LOSS_LEFT = 0.5
# Long weights magnify each step of the encoder. They come where its rows lie close, as in XLM-R.
_LONGEST_WEIGHTS = 1.2


def balanced_centre(inputs: Tensor, wanted: Tensor) -> Tensor:
    """Return the mean of the labels' means.

    With no bias, a centre among the rows of a common label would cut that label in half.
    """
    counts = wanted.sum(dim=0)
    return ((wanted.T @ inputs)[counts > 0] / counts[counts > 0, None]).mean(dim=0)


def fit_labels(centred: Tensor, wanted: Tensor) -> Tensor:
    """`[rows, width]` inputs and `[rows, labels]` probabilities to `[labels, width]` weights."""
    whitening = _whitening(centred, wanted)
    inputs = centred @ whitening
    weights = _minimised(lambda weights: inputs @ weights.T, wanted, wanted.shape[1], inputs)
    weights = _softening(inputs @ weights.T, wanted) * weights @ whitening.T
    return weights * shortening(weights)


def fit_each_label(centred: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """A weight and a bias for each label by itself. Rare ones are fitted as if they were half."""
    positives, negatives = (side.sum(dim=0) + 0.5 for side in (wanted, 1 - wanted))
    whitening = _whitening(centred, torch.ones_like(wanted[:, :1]))
    inputs = nn.functional.pad(centred @ whitening, (0, 1), value=1.0)
    balance = (wanted / positives + (1 - wanted) / negatives) / 2

    def loss(weights: Tensor) -> Tensor:
        penalty = weights[:, :-1].square().sum() / (2 * _INVERSE_PENALTY_OF_EACH * len(wanted))
        return penalty + nn.functional.binary_cross_entropy_with_logits(
            inputs @ weights.T, wanted, balance, reduction="sum"
        )

    solved = _solved(loss, inputs.new_zeros(wanted.shape[1], inputs.shape[1]))
    weights = solved[:, :-1] @ whitening.T
    shrinking = shortening(weights)
    return shrinking * weights, shrinking * solved[:, -1] + (positives / negatives).log()


def shortening(weights: Tensor) -> Tensor:
    length = weights.square().sum(dim=1).mean().sqrt()
    return _LONGEST_WEIGHTS / length.clamp(min=_LONGEST_WEIGHTS)


def fit_more_labels(
    inputs: Tensor, wanted: Tensor, logits: Tensor, new: list[int]
) -> tuple[Tensor, Tensor]:
    """The weights and biases of the `new` labels, beside the `logits` that the others have."""
    centre = inputs.mean(dim=0)
    whitening = _whitening(inputs - centre, wanted)
    with_one = nn.functional.pad((inputs - centre) @ whitening, (0, 1), value=1.0)
    places = torch.tensor(new, device=inputs.device)
    solved = _minimised(
        lambda weights: logits.index_copy(1, places, with_one @ weights.T),
        wanted,
        len(new),
        with_one,
    )
    weights = solved[:, :-1] @ whitening.T
    return weights, solved[:, -1] - weights @ centre


def _whitening(centred: Tensor, wanted: Tensor) -> Tensor:
    """`[width, width]`. It leaves the rows with a mean squared length of 1."""
    spread = centred.square().mean(dim=0).sqrt().clamp(min=1e-4)
    standard = centred / spread
    means = wanted.T @ standard / wanted.sum(dim=0).clamp(min=1e-6)[:, None]
    residuals = standard - wanted @ means
    # On the host and in double, which not every device has.
    within = (residuals.T @ residuals).cpu().double()
    values, vectors = torch.linalg.eigh(within / within.diagonal().mean().clamp(min=1e-6))
    damping = (vectors * ((1 - _SHRINKAGE) * values + _SHRINKAGE).rsqrt()).to(centred)
    length = (standard @ damping).square().sum(dim=1).mean().sqrt().clamp(min=1.0)
    whitening: Tensor = damping / spread[:, None] / length
    return whitening


def _minimised(
    logits_of: Callable[[Tensor], Tensor], wanted: Tensor, outputs: int, inputs: Tensor
) -> Tensor:
    balanced = wanted / wanted.sum(dim=0).clamp(min=1e-6)
    balanced = balanced / balanced.sum()

    def loss(weights: Tensor) -> Tensor:
        penalty = weights.square().sum() / (2 * _INVERSE_PENALTY * len(wanted))
        return penalty - (balanced * logits_of(weights).log_softmax(dim=1)).sum()

    return _solved(loss, inputs.new_zeros(outputs, inputs.shape[1]))


@torch.enable_grad()
def _solved(loss: Callable[[Tensor], Tensor], start: Tensor) -> Tensor:
    weights = start.requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        value = loss(weights)
        (weights.grad,) = torch.autograd.grad(value, weights)
        return value.detach()

    optimizer.step(evaluate)  # type: ignore[no-untyped-call]
    return weights.detach()


def _softening(logits: Tensor, wanted: Tensor) -> float:
    """By bisection, from 0 to 1."""
    goal, low, high = _LOSS_LEFT * math.log(wanted.shape[1]), 0.0, 1.0
    for _ in range(12):
        middle = (low + high) / 2
        is_too_soft = nn.functional.cross_entropy(middle * logits, wanted) > goal
        low, high = (middle, high) if is_too_soft else (low, middle)
    return high
