"""Fit linear probes on frozen embeddings, and cross-validate them."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cosy.arrays import Bools, Floats, Ints
from cosy.nn.head import FittableHead
from cosy.sampling import folds
from cosy.tasks.classify.linear import balanced_centre, fit_labels

FOLDS = 5


def cross_fit(
    fit: Callable[[Bools], Floats], fold_of: Sequence[int], rows: int
) -> tuple[Floats, Floats]:
    """Return each row's logits from a model fitted without it, and from one fitted with it.

    `fit` takes a mask of the rows to fit on, and returns the logits of all `rows`. Those beyond
    the end of `fold_of` are in every fit, and get no logits.
    """
    padded = np.array([*fold_of, *[-1] * (rows - len(fold_of))])
    by_fold = {fold: fit(padded != fold) for fold in sorted(set(fold_of))}
    next_fold = dict(zip(by_fold, np.roll(list(by_fold), -1).tolist(), strict=True))
    unseen = np.stack([by_fold[fold][index] for index, fold in enumerate(fold_of)])
    return unseen, np.stack([by_fold[next_fold[fold]][index] for index, fold in enumerate(fold_of)])


@torch.no_grad()
def head_logits(
    head: FittableHead[Any], pooled: Tensor, targets: Sequence[Any], mask: Bools
) -> Floats:
    """Fit a copy of the head to the masked rows, and return its logits for all of them."""
    head, chosen = copy.deepcopy(head), np.flatnonzero(mask).tolist()
    head.fit(pooled[chosen], [targets[index] for index in chosen])
    return head.from_pooled(pooled).cpu().numpy()


def fit_classifier(embeddings: Floats, labels: Ints, count: int) -> Callable[[Floats], Floats]:
    """Return a function from `[rows, width]` embeddings to `[rows, count]` logits."""
    inputs, targets = torch.from_numpy(embeddings), torch.eye(count)[labels]
    centre = balanced_centre(inputs, targets)
    weights = fit_labels(inputs - centre, targets).numpy()
    return lambda rows: (rows - centre.numpy()) @ weights.T


def out_of_fold_logits(
    embeddings: Floats, labels: Ints, count: int, groups: Sequence[Hashable]
) -> Floats:
    """Return each row's logits from a classifier that was fitted without its group."""
    if len(set(groups)) < 2:
        return np.zeros((len(labels), count))

    def logits(mask: Bools) -> Floats:
        return fit_classifier(embeddings[mask], labels[mask], count)(embeddings)

    return cross_fit(logits, folds(groups, labels.tolist(), FOLDS), len(labels))[0].astype(float)
