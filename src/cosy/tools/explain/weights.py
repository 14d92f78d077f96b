"""Weigh each word by what its removal does to the support for the answer."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cosy.arrays import Floats
from cosy.tools.explain.occlusion import Occlusion, Removal
from cosy.tools.explain.words import Word

# These are shares of the row's allowance of variants.
_FOR_GROUPS, _FOR_FIRST_GROUPS, _FOR_PAIRS = 0.6, 0.2, 0.15
_SPLITS_PER_BATCH = 3


def word_groups(occlusion: Occlusion) -> list[Removal]:
    """Return the words one by one, or where that costs too much, in runs of neighbours.

    The runs that matter most are halved again and again, so the decisive words end up alone.
    """
    words, budget = occlusion.words, int(_FOR_GROUPS * occlusion.allowance)
    size = 1 if len(words) <= budget else len(words) / (_FOR_FIRST_GROUPS * occlusion.allowance)
    by_column = (list(own) for _, own in groupby(words, key=lambda word: word.column))
    groups = [run for own in by_column for run in _runs(own, max(1, round(len(own) / size)))]
    budget -= occlusion.run(groups)
    while budget > 1 and any(len(group) > 1 for group in groups):
        # Each target's effects are scaled, since a number's unit is not that of a label.
        effects = np.array(
            [np.abs(_effects(occlusion, key, groups)).max(axis=1) for key in occlusion.decisions]
        )
        importance = (effects / (effects.max(axis=1, keepdims=True) + 1e-9)).max(axis=0)
        ranked = [groups[i] for i in np.argsort(-importance, kind="stable") if len(groups[i]) > 1]
        chosen = ranked[: min(_SPLITS_PER_BATCH, budget // 2)]
        halves = [half for group in chosen for half in _runs(sorted(group), 2)]
        budget -= occlusion.run(halves)
        groups = [group for group in groups if group not in chosen] + halves
    return groups


def word_weights(occlusion: Occlusion, target: str | None, groups: Sequence[Removal]) -> Floats:
    """Return `[words, parts]` weights. The words of a group share its weight equally.

    A word's removal does little if another word says the same. So a heavy word's weight is the
    mean of its effect on the whole text, and on the text without the heaviest other word.
    """
    decision, effects = occlusion.decisions[target], _effects(occlusion, target, groups)
    order = np.argsort(-effects.sum(axis=1), kind="stable").tolist()
    ranked = [i for i in order if not any(map(decision.is_marked, groups[i]))]
    ranked = ranked[: int(_FOR_PAIRS * occlusion.allowance)]
    if len(ranked) > 1:
        partners = {i: groups[ranked[i == ranked[0]]] for i in ranked}
        occlusion.run(groups[i] | partner for i, partner in partners.items())
        for i, partner in partners.items():
            effects[i] = (effects[i] + _effects(occlusion, target, [groups[i]], partner)[0]) / 2
    shares = {
        word: effect / len(group)
        for group, effect in zip(groups, effects, strict=True)
        for word in group
    }
    return np.reshape([shares[word] for word in occlusion.words], (-1, len(decision.parts)))


def _effects(
    occlusion: Occlusion, target: str | None, groups: Sequence[Removal], gone: Removal = frozenset()
) -> Floats:
    """Return the `[groups, parts]` support that each group adds to the text without `gone`."""
    before = occlusion.trials[gone][target].support
    after = [occlusion.trials[gone | group][target].support for group in groups]
    return np.asarray(before - np.reshape(after, (-1, len(before))))


def _runs(words: Sequence[Word], count: int) -> list[Removal]:
    return [Removal(words[i] for i in part) for part in np.array_split(range(len(words)), count)]
