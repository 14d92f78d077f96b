"""Find wrong labels from held-out predictions, for one label a row or for several."""

from collections.abc import Iterator, Sequence

import numpy as np

from cosy import progress
from cosy.arrays import Bools, Floats, Ints, softmax
from cosy.errors import quoted
from cosy.sampling import fixed_sample
from cosy.tasks.platt import Platt
from cosy.tools.audit.findings import LIKELY_WRONG, Finding, chance_of_error
from cosy.tools.audit.held_out import HeldOut
from cosy.tools.audit.merges import labels_to_merge

_PENALTY = 2.0
_ROUNDS, _MIN_WEIGHT, _NAME_WEIGHT = 2, 0.02, 2.0
_ROWS_TO_FIT, _STEPS, _L2 = 3000, 60, 0.1
_MIN_GAIN = 0.25  # the share of the majority baseline's mistakes that a useful model avoids


def audit_label(model: HeldOut, given: Ints, names: Sequence[str], rows: int) -> Iterator[Finding]:
    """Check the first `rows` of the `given` label indices. The rest are the labels' own names."""
    targets = np.eye(len(names), dtype=np.float32)[given]
    weights = np.where(np.arange(len(given)) < rows, 1, _NAME_WEIGHT).astype(np.float32)
    given, cosines = given[:rows], model.mean_cosines(targets)[:rows]
    for _ in range(_ROUNDS):  # a suspect row counts for little in the next round
        probabilities = _stacked(_scores(model, targets, weights)[:rows], given)
        own = probabilities[np.arange(rows), given]
        suspicions = chance_of_error(own, (1 - own) / (len(names) - 1))
        weights[:rows] = np.maximum(1 - suspicions, _MIN_WEIGHT)
    targets = targets[:rows]
    best, sizes = probabilities.argmax(axis=1), targets.sum(axis=0)
    _report_accuracy(float((best == given).mean()), float(sizes.max() / rows))

    for row, suspicion in enumerate(suspicions.tolist()):
        if suspicion < LIKELY_WRONG:
            yield Finding(row, suspicion)
            continue
        label, other = names[given[row]], names[best[row]]
        reason = (
            f"The other rows give it {probabilities[row, best[row]]:.0%} for {quoted(other)} "
            f"and {own[row]:.0%} for {quoted(label)}."
        )
        is_alone = sizes[given[row]] == 1
        yield Finding(
            row, suspicion, reason + " No other row has its label." * int(is_alone), other
        )
    are_trusted = (targets > 0) & (suspicions < LIKELY_WRONG)[:, None]
    for merge in labels_to_merge(cosines, are_trusted, names):
        yield from (merge.finding(row, merge.kept) for row in merge.rows)


def audit_labels(model: HeldOut, targets: Floats, names: Sequence[str]) -> Iterator[Finding]:
    """Check `[rows, labels]` targets of 0 and 1. A row is as suspect as its worst decision."""
    are_given, cosines = targets > 0, model.mean_cosines(targets)
    scores = _standardised(_standardised(cosines) + _standardised(model.ridge(targets, _PENALTY)))
    columns = zip(scores.T, are_given.T, strict=True)
    probabilities = np.column_stack([_calibrated(*column) for column in columns])
    own = np.where(are_given, probabilities, 1 - probabilities)
    # Labels are taken to be added by mistake as often as they are dropped. A row lacks far more
    # labels than it has, so any one of them is far less likely to be added.
    rates = np.where(are_given, min(1, are_given.sum() / max(1, (~are_given).sum())), 1)
    suspicions = chance_of_error(own, rates * (1 - own))
    golds = [{names[i] for i in np.flatnonzero(row).tolist()} for row in are_given]
    for row, gold in enumerate(golds):
        doubtful = {names[i]: i for i in np.flatnonzero(suspicions[row] >= LIKELY_WRONG).tolist()}
        reasons = (
            f"The other rows give it {probabilities[row, i]:.0%} for {quoted(name)}, "
            f"which it {'has' if name in gold else 'lacks'}."
            for name, i in doubtful.items()
        )
        suggested = tuple(sorted(gold ^ doubtful.keys())) if doubtful else None
        yield Finding(row, float(suspicions[row].max()), " ".join(reasons), suggested)
    for merge in labels_to_merge(cosines, are_given, names):
        for row in merge.rows:
            yield merge.finding(row, tuple(sorted(golds[row] - {merge.dropped} | {merge.kept})))


def _standardised(scores: Floats) -> Floats:
    return np.asarray((scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-9), float)


def _calibrated(scores: Floats, are_given: Bools) -> Floats:
    prior = np.log((are_given.sum() + 1) / ((~are_given).sum() + 1))
    return Platt(1.0, prior).fitted(scores, are_given, _L2)(scores)


def _scores(model: HeldOut, targets: Floats, weights: Floats) -> Floats:
    """Return `[rows, labels, models]` scores.

    A label's mean suits few rows, ridge regression many, and neighbours a label of several topics.
    """
    weighted = weights[:, None] * targets
    scores = [
        model.mean_cosines(weighted),
        model.ridge(targets, _PENALTY, weights),
        np.log(model.neighbour_votes(weighted) + 1e-6),
        np.log1p(model.counts(weighted).clip(0)),
    ]
    return np.stack(scores, axis=-1)


def _stacked(scores: Floats, given: Ints) -> Floats:
    """Weigh `[rows, labels, models]` scores into probabilities of the true label.

    The likelihood allows for wrong labels, or they would make every prediction uncertain.
    Its gradient is followed by Rprop, which needs no learning rate.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    scaled = centred / (centred.std(axis=(0, 1)) + 1e-6)
    chosen = np.array(fixed_sample(range(len(given)), _ROWS_TO_FIT))
    sample, own = scaled[chosen], (np.arange(len(chosen)), given[chosen])
    weights, steps, signs = np.full((3, scores.shape[2]), [[0.5], [0.1], [0.0]])
    for _ in range(_STEPS):
        probabilities = softmax(sample @ weights)
        is_right = 1 - chance_of_error(probabilities[own], 1 / scores.shape[1])
        expected = np.einsum("rl,rlm->rm", probabilities, sample)
        # A Gaussian prior keeps the weights finite where no held-out row is misclassified.
        gradient = is_right @ (sample[own] - expected) - _L2 * weights
        steps = steps * np.where(signs * gradient < 0, 0.5, 1.2)
        signs = np.sign(gradient)
        weights = np.maximum(0, weights + signs * np.minimum(steps, 1))
    return softmax(scaled @ weights)


def _report_accuracy(accuracy: float, baseline: float) -> None:
    progress.note(f"Held-out predictions agree with {accuracy:.1%} of the labels.")
    if accuracy - baseline < _MIN_GAIN * (1 - baseline):
        progress.warn(
            f"The commonest label alone gives {baseline:.1%}, so the ranking is weak. "
            "Label more rows, or try another --encoder."
        )
