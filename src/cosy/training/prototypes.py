"""Fit a linear classifier from label names, any labelled rows and any unlabelled rows.

Each label starts from a prototype: its name's embedding, moved towards the mean of its rows. Soft
k-means then adapts the prototypes to the unlabelled rows, and learns how common each label is.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats, l2_normalize, softmax
from cosy.tasks.classify.centring import centred_by_language

_NAME_WORTH = 5.0  # in labelled rows
# Any text is nearer to other texts than to a name. These cosines offset that, without and with a
# pool, so that a label with no rows can compete.
_ROW_ADVANTAGE, _POOL_ADVANTAGE = 0.13, 0.05
_ROW_GAIN, _ROW_SHRINKAGE = 1.5, 0.7
_COSINE_TEMPERATURE = 0.035

_COMPONENTS, _ROUNDS = 192, 5
_NAME_CENTRING = 0.8  # the share of what all names have in common that is removed
_PROTOTYPE_SHARE = 0.4  # of the scores in every round, so that a cluster cannot drift from its name
_SHRINKAGE = 0.3  # of the covariance within labels, towards the identity
# These weigh a labelled row and a name, beside a confident unlabelled row.
_ROW_WEIGHT, _NAME_WEIGHT = 3.0, 0.1
_SHARPNESS = 2.8  # the standard deviation of the logits while clustering
_UNIFORM_SHARE = 0.3  # of the prior, so that no label is wiped out
_OVERCONFIDENCE = 1.3  # a clustering is more confident than it is right

_DOMINANT_SHARE, _MIN_KEPT_SHARE = 1 / 3, 3 / 4
_LABELS_PER_ROW = 1.2
_OFFSET_PER_LOG_CLASS = 1.6  # this gives about as many, where there is no pool to measure on


class Linear(NamedTuple):
    weight: Floats  # [labels, width]
    bias: Floats

    def __call__(self, embeddings: Floats) -> Floats:
        return np.asarray(embeddings @ self.weight.T + self.bias)


def from_prototypes(names: Floats, rows: Floats, targets: Floats) -> Linear:
    """Fit to `[labels, width]` names, and `[rows, width]` rows with `[rows, labels]` targets.

    All embeddings have a length of about 1.
    """
    weight, bias, trust = names, np.zeros(len(names)), _trust(targets)
    # Rows are compared only with other labels' rows. Beside a name, they would all look alike,
    # and a label with no rows would be wiped out.
    if (trust > 0).sum() > 1:
        means = _means(rows, targets)
        centre = means[trust > 0].mean(axis=0)
        directions = l2_normalize((means - centre) @ _precision(rows, targets, _ROW_SHRINKAGE))
        weight = names + _ROW_GAIN * trust[:, None] * directions
        bias = -_ROW_GAIN * trust * (directions @ centre + _ROW_ADVANTAGE)
    return Linear(weight / _COSINE_TEMPERATURE, bias / _COSINE_TEMPERATURE)


def from_clusters(
    names: Floats, rows: Floats, targets: Floats, pool: Floats, langs: Sequence[str]
) -> Linear:
    """Fit as `from_prototypes` does, and adapt to the `pool`. `langs` are those of its rows."""
    centre, centred = pool.mean(axis=0), centred_by_language(pool, langs)
    components = np.linalg.eigh(centred.T @ centred)[1][:, -min(_COMPONENTS, len(pool) // 2) :]
    points, labelled = (l2_normalize(x @ components) for x in (centred, rows - centre))
    trust = _trust(targets)
    named = l2_normalize((names - _NAME_CENTRING * names.mean(axis=0)) @ components)
    prototypes = (1 - trust[:, None]) * named + trust[:, None] * l2_normalize(
        _means(labelled, targets)
    )
    first = _sharpened(points @ l2_normalize(prototypes).T - _POOL_ADVANTAGE * trust)
    logits, log_prior = first, np.zeros(len(names))
    # Each name is a member of its own cluster, so that none is ever empty.
    together = np.vstack([points, labelled, named])
    fixed = np.vstack([_ROW_WEIGHT * targets, _NAME_WEIGHT * np.eye(len(names))])
    for _ in range(_ROUNDS):
        shares = softmax(logits + log_prior)
        log_prior = np.log((1 - _UNIFORM_SHARE) * shares.mean(axis=0) + _UNIFORM_SHARE / len(names))
        members = np.vstack([shares * shares.max(axis=1, keepdims=True), fixed])
        means = _means(together, members)
        weight = means @ _precision(together, members, _SHRINKAGE)
        weight /= np.sqrt((weight * means).sum(axis=1, keepdims=True)) + 1e-9
        logits = _PROTOTYPE_SHARE * first + (1 - _PROTOTYPE_SHARE) * _sharpened(points @ weight.T)
    # A row's language is unknown at prediction time, so ridge regression learns to ignore it.
    inputs = pool - centre
    covariance = inputs.T @ inputs
    ridge = (np.trace(covariance) / len(covariance) + 1e-9) * np.eye(len(covariance))
    weight = np.linalg.solve(covariance + ridge, inputs.T @ logits).T
    bias = logits.mean(axis=0) + log_prior - weight @ centre
    return Linear(weight / _OVERCONFIDENCE, bias / _OVERCONFIDENCE)


def broken_up_label(before: Floats, after: Floats) -> int | None:
    """Compare a pool's logits, and return the label that dominated it if clustering split that.

    Centring such a pool removes the very direction that tells this label from the others.
    """
    counts = np.bincount(before.argmax(axis=1))
    label, most = int(counts.argmax()), counts.max()
    is_split = (after.argmax(axis=1) == label).sum() < _MIN_KEPT_SHARE * most
    return label if most > _DOMINANT_SHARE * len(before) and is_split else None


def one_vs_rest(linear: Linear, pool: Floats) -> Linear:
    """Turn a classifier whose last class means "no label" into a binary logit for each other one.

    Names do not say how many labels a row has, so about one is assumed.
    """
    centred = Linear(*((part - part.mean(axis=0))[:-1] for part in linear))
    count = len(centred.bias)
    offset = _OFFSET_PER_LOG_CLASS * math.log((count + 1) / 2)
    if len(pool):
        offset = float(np.quantile(centred(pool), 1 - min(_LABELS_PER_ROW / count, 0.4)))
    return Linear(centred.weight, centred.bias - offset)


def _trust(targets: Floats) -> Floats:
    """Return the weight of each label's rows in its prototype, from 0 to 1."""
    counts = targets.sum(axis=0)
    return np.asarray(counts / (counts + _NAME_WORTH))


def _means(points: Floats, members: Floats) -> Floats:
    return np.asarray(members.T @ points / (members.sum(axis=0)[:, None] + 1e-9))


def _precision(points: Floats, members: Floats, shrinkage: float) -> Floats:
    """Return the inverse of the shrunk covariance within labels."""
    means, identity = _means(points, members), np.eye(points.shape[1])
    within = (points.T * members.sum(axis=1)) @ points - (means.T * members.sum(axis=0)) @ means
    within /= np.trace(within) / len(within) + 1e-6
    return np.linalg.inv((1 - shrinkage) * within + shrinkage * identity)


def _sharpened(scores: Floats) -> Floats:
    """Scale the scores to a fixed spread, since encoders differ in that of their cosines."""
    return np.asarray(_SHARPNESS * scores / (scores.std() + 1e-9))
