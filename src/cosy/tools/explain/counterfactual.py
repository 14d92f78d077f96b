"""Search for the fewest words whose removal changes the answer."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats
from cosy.tasks.examples import Prediction
from cosy.tools.explain.occlusion import Occlusion, Removal
from cosy.tools.explain.words import Variant, Word

_FOR_SEARCH = 0.25  # of the row's allowance of variants
_POOL = 10  # the heaviest words, from which the beam search picks
_BEAM_WIDTHS = (_POOL, 3, 2, 0)  # how many sets of each size are extended by a word
_GROWTH = 1.5
_MAX_PRUNING_STEPS = 12
_MAX_CHECKS = 3


class Counterfactual(NamedTuple):
    words: list[Word]
    variant: Variant
    prediction: Prediction
    is_minimal: bool  # every smaller set was tried


def find_counterfactual(
    occlusion: Occlusion, target: str | None, weights: Floats
) -> Counterfactual | None:
    """Return the smallest set found whose removal from the whole row changes the answer.

    Removing a span's own word always changes it and explains little, so that is the last resort.
    """
    is_marked = occlusion.decisions[target].is_marked
    ranked = [occlusion.words[i] for i in np.argsort(-weights.max(axis=1), kind="stable")]
    for marked in (False, True):
        search = _Search(occlusion, target, [word for word in ranked if is_marked(word) == marked])
        for removal in islice(chain(search.few_words(), search.many_words()), _MAX_CHECKS):
            if confirmed := occlusion.confirm(target, removal):
                return Counterfactual(sorted(removal), *confirmed, search.is_minimal(removal))
    return None


class _Search:
    """This yields sets of the `ranked` words that change the answer, the smallest first."""

    def __init__(self, occlusion: Occlusion, target: str | None, ranked: list[Word]) -> None:
        self._occlusion, self._target, self._ranked = occlusion, target, ranked
        self._allowed = set(ranked)
        self._lengths = Counter(word.column for word in occlusion.words)

    def few_words(self) -> Iterator[Removal]:
        """Run a beam search. Sets that were tried for the weights come first, as they are free."""
        budget, beam = int(_FOR_SEARCH * self._occlusion.allowance), [Removal()]
        for size, width in enumerate(_BEAM_WIDTHS, start=1):
            yield from (known := list(filter(self._changes, self._tried(size))))
            longer = (key | {word} for key in beam for word in self._ranked[:_POOL])
            budget -= self._occlusion.run(filter(self._leaves_text, longer), budget)
            tried = self._tried(size)
            yield from (key for key in tried if self._changes(key) and key not in known)
            beam = tried[:width]

    def many_words(self) -> Iterator[Removal]:
        """Remove more and more of the heaviest words, then put back those that are not needed."""
        size = len(_BEAM_WIDTHS)
        while size < len(self._ranked) - 1:
            size = min(math.ceil(size * _GROWTH), len(self._ranked) - 1)
            if self._try(words := self._ranked[:size]):
                yield self._pruned(words)
                yield Removal(words)

    def _pruned(self, words: list[Word]) -> Removal:
        """Put back the lightest words, in runs that are halved whenever one cannot go back."""
        needed, pending = set(words), [words[: len(words) // 2], words[len(words) // 2 :]]
        for _ in range(_MAX_PRUNING_STEPS):
            if not pending:
                break
            if self._try(needed.difference(run := pending.pop())):
                needed.difference_update(run)
            elif len(run) > 1:
                pending += [run[: len(run) // 2], run[len(run) // 2 :]]
        return Removal(needed)

    def is_minimal(self, removal: Removal) -> bool:
        if self._occlusion.is_excerpt:
            return len(removal) == 1
        tried = Counter(len(key) for key in self._occlusion.trials if key <= self._allowed)
        return all(
            tried[size] == math.comb(len(self._ranked), size) for size in range(len(removal))
        )

    def _tried(self, size: int) -> list[Removal]:
        """Return the sets of that size that have been run, the most damaging first."""
        trials = self._occlusion.trials
        keys = (key for key in trials if len(key) == size and key <= self._allowed)
        return sorted(
            filter(self._leaves_text, keys), key=lambda key: trials[key][self._target].support.min()
        )

    def _try(self, words: Iterable[Word]) -> bool:
        if not self._leaves_text(removal := Removal(words)):
            return False
        self._occlusion.run([removal])
        return self._changes(removal)

    def _changes(self, removal: Removal) -> bool:
        return self._occlusion.trials[removal][self._target].changes_answer

    def _leaves_text(self, removal: Removal) -> bool:
        """Tell whether each text keeps a word. An empty one has no answer to change to."""
        counts = Counter(word.column for word in removal)
        return all(count < self._lengths[column] for column, count in counts.items())
