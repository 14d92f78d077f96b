"""Fit the logistic regression that initialises a classification head.

It transfers across languages better than the usual one, for three reasons: inputs are whitened by
the within-label covariance, every label has the same weight, and there is no bias.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

_SHRINKAGE = 0.7  # of the covariance within labels, towards its diagonal
_INVERSE_PENALTY = 20.0  # scikit-learn's C, for rows of length 1
_INVERSE_PENALTY_ONE_VS_REST = 2.0
_ITERATIONS = 60
# A head that is already confident leaves the encoder nothing to learn. So it is scaled down until
# its loss is this fraction of that of a uniform prediction.
_TARGET_LOSS_FRACTION = 0.5
# Large weights magnify each encoder update. They arise when embeddings lie close, as in XLM-R.
_MAX_WEIGHT_NORM = 1.2


def balanced_centre(inputs: Tensor, targets: Tensor) -> Tensor:
    """Return the mean of the labels' means.

    With no bias, a centre among the rows of a common label would cut that label in half.
    """
    counts = targets.sum(dim=0)
    return ((targets.T @ inputs)[counts > 0] / counts[counts > 0, None]).mean(dim=0)


def fit_labels(centred: Tensor, targets: Tensor) -> Tensor:
    """Fit `[labels, width]` weights to `[rows, width]` inputs and `[rows, labels]` targets."""
    whitening = _whitening(centred, targets)
    inputs = centred @ whitening
    weights = _fit_softmax(lambda weights: inputs @ weights.T, targets, targets.shape[1], inputs)
    weights = _inverse_temperature(inputs @ weights.T, targets) * weights @ whitening.T
    return weights * _norm_clipping_factor(weights)


def fit_one_vs_rest(centred: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Fit one-vs-rest weights and biases, giving positives and negatives equal total weight."""
    positives, negatives = (side.sum(dim=0) + 0.5 for side in (targets, 1 - targets))
    whitening = _whitening(centred, torch.ones_like(targets[:, :1]))
    inputs = nn.functional.pad(centred @ whitening, (0, 1), value=1.0)
    balance = (targets / positives + (1 - targets) / negatives) / 2

    def loss(weights: Tensor) -> Tensor:
        penalty = weights[:, :-1].square().sum() / (2 * _INVERSE_PENALTY_ONE_VS_REST * len(targets))
        return penalty + nn.functional.binary_cross_entropy_with_logits(
            inputs @ weights.T, targets, balance, reduction="sum"
        )

    solution = _lbfgs(loss, inputs.new_zeros(targets.shape[1], inputs.shape[1]))
    weights = solution[:, :-1] @ whitening.T
    factor = _norm_clipping_factor(weights)
    return factor * weights, factor * solution[:, -1] + (positives / negatives).log()


def _norm_clipping_factor(weights: Tensor) -> Tensor:
    norm = weights.square().sum(dim=1).mean().sqrt()
    return _MAX_WEIGHT_NORM / norm.clamp(min=_MAX_WEIGHT_NORM)


def fit_new_labels(
    inputs: Tensor, targets: Tensor, logits: Tensor, new: list[int]
) -> tuple[Tensor, Tensor]:
    """Fit the weights and biases of the `new` labels, holding the others' `logits` fixed."""
    centre = inputs.mean(dim=0)
    whitening = _whitening(inputs - centre, targets)
    padded = nn.functional.pad((inputs - centre) @ whitening, (0, 1), value=1.0)
    ids = torch.tensor(new, device=inputs.device)
    params = _fit_softmax(
        lambda w: logits.index_copy(1, ids, padded @ w.T), targets, len(new), padded
    )
    weights = params[:, :-1] @ whitening.T
    return weights, params[:, -1] - weights @ centre


def _whitening(centred: Tensor, targets: Tensor) -> Tensor:
    """Return a `[width, width]` whitening matrix that gives rows a mean squared norm of 1."""
    std = centred.square().mean(dim=0).sqrt().clamp(min=1e-4)
    standardised = centred / std
    means = targets.T @ standardised / targets.sum(dim=0).clamp(min=1e-6)[:, None]
    residuals = standardised - targets @ means
    # This runs on the CPU, since not every device has double precision.
    within = (residuals.T @ residuals).cpu().double()
    values, vectors = torch.linalg.eigh(within / within.diagonal().mean().clamp(min=1e-6))
    transform = (vectors * ((1 - _SHRINKAGE) * values + _SHRINKAGE).rsqrt()).to(centred)
    norm = (standardised @ transform).square().sum(dim=1).mean().sqrt().clamp(min=1.0)
    whitening: Tensor = transform / std[:, None] / norm
    return whitening


def _fit_softmax(
    logits_of: Callable[[Tensor], Tensor], targets: Tensor, outputs: int, inputs: Tensor
) -> Tensor:
    balanced = targets / targets.sum(dim=0).clamp(min=1e-6)
    balanced = balanced / balanced.sum()

    def loss(weights: Tensor) -> Tensor:
        penalty = weights.square().sum() / (2 * _INVERSE_PENALTY * len(targets))
        return penalty - (balanced * logits_of(weights).log_softmax(dim=1)).sum()

    return _lbfgs(loss, inputs.new_zeros(outputs, inputs.shape[1]))


@torch.enable_grad()
def _lbfgs(loss: Callable[[Tensor], Tensor], start: Tensor) -> Tensor:
    weights = start.requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        value = loss(weights)
        (weights.grad,) = torch.autograd.grad(value, weights)
        return value.detach()

    optimizer.step(evaluate)  # type: ignore[no-untyped-call]
    return weights.detach()


def _inverse_temperature(logits: Tensor, targets: Tensor) -> float:
    """Find by bisection the inverse temperature, from 0 to 1, that gives the target loss."""
    goal, low, high = _TARGET_LOSS_FRACTION * math.log(targets.shape[1]), 0.0, 1.0
    for _ in range(12):
        middle = (low + high) / 2
        is_too_high = nn.functional.cross_entropy(middle * logits, targets) > goal
        low, high = (middle, high) if is_too_high else (low, middle)
    return high
