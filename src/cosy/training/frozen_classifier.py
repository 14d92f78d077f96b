"""A linear classifier on frozen sentence embeddings, with its cross-validated logits."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import torch

from cosy.arrays import Floats, Ints
from cosy.sampling import folds
from cosy.tasks.classify.linear import balanced_centre, fit_labels
from cosy.training.linear_start import FOLDS


def fit_classifier(embeddings: Floats, labels: Ints, count: int) -> Callable[[Floats], Floats]:
    """Return a function from `[rows, width]` embeddings to `[rows, count]` logits."""
    inputs, wanted = torch.from_numpy(embeddings), torch.eye(count)[labels]
    centre = balanced_centre(inputs, wanted)
    weights = fit_labels(inputs - centre, wanted).numpy()
    return lambda rows: (rows - centre.numpy()) @ weights.T


def out_of_fold_logits(
    embeddings: Floats, labels: Ints, count: int, groups: Sequence[Hashable]
) -> Floats:
    """Return each row's logits from a classifier that was fitted without its group."""
    fold_of = np.array(folds(groups, labels.tolist(), FOLDS))
    logits = np.zeros((len(labels), count))
    for held_out in (fold_of == fold for fold in np.unique(fold_of)):
        if not held_out.all():
            classifier = fit_classifier(embeddings[~held_out], labels[~held_out], count)
            logits[held_out] = classifier(embeddings[held_out])
    return logits
