"""Predict for a row with some of its words removed, at a cost that its length does not raise."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cosy.arrays import Floats
from cosy.runtime.predictor import Predictor
from cosy.tasks.examples import Example, Prediction
from cosy.tools.explain.decisions import Decision, decisions_of, of_target
from cosy.tools.explain.words import (
    Variant,
    Window,
    Word,
    find_words,
    split_evenly,
    visible_length,
    without,
)

EXCERPT_CHARACTERS = 1200

_CHARACTERS_PER_ROW = 100_000  # that the model reads, over all the variants
_MIN_VARIANTS, _MAX_VARIANTS = 40, 400
_MARKUP_COST = 0.1  # of a visible character's, since markup is cleaned but never encoded

Removal = frozenset[Word]
Decisions = Mapping[str | None, Decision]


class Trial(NamedTuple):
    """Holds what one variant does to one target."""

    support: Floats  # for each part of the answer
    changes_answer: bool


class Occlusion:
    """This runs and remembers the variants of one row. Of a long text, it uses an excerpt."""

    def __init__(self, model: Predictor, example: Example[Any], prediction: Prediction) -> None:
        self._model, self._example, self._prediction = model, example, prediction
        cleans = model.task.settings.model.clean is True
        words = [find_words(text, i, cleans=cleans) for i, text in enumerate(example.texts)]
        self.windows = self._excerpts(words)
        self.is_excerpt = self.windows != [(0, len(text)) for text in example.texts]
        self.words = [
            word
            for own, (start, end) in zip(words, self.windows, strict=True)
            for word in own
            if start <= word.start < end
        ]
        self.decisions = decisions_of(model.task, prediction, self.windows[0])
        self.trials: dict[Removal, dict[str | None, Trial]] = {}
        self._baseline: tuple[Prediction, Variant] | None = None

    @property
    def allowance(self) -> int:
        """Return how many variants the row can afford."""
        markup = _MARKUP_COST * sum(end - start for start, end in self.windows)
        count = _CHARACTERS_PER_ROW / max(visible_length(self.words), markup, 1)
        return int(np.clip(count, _MIN_VARIANTS, _MAX_VARIANTS))

    def run(self, removals: Iterable[Removal], most: int | None = None) -> int:
        """Add to `trials` the first `most` removals that are not there, and return how many."""
        new = [key for key in dict.fromkeys(removals) if key not in self.trials][:most]
        batch = new if self.trials else list(dict.fromkeys([Removal(), *new]))
        variants = [without(self._example, removal, self.windows) for removal in batch]
        results = self._read(variants, self.decisions)
        for removal, variant, (prediction, support) in zip(batch, variants, results, strict=True):
            self._baseline = self._baseline or (prediction, variant)
            self.trials[removal] = {
                target: Trial(own, self._differ(target, self._baseline, (prediction, variant)))
                for target, own in support.items()
            }
        return len(new)

    def confirm(self, target: str | None, removal: Removal) -> tuple[Variant, Prediction] | None:
        """Predict for the whole row without those words, and return that if the answer changes.

        The row goes alone, as a user would try it, since a batch's rounding can tip a close call.
        """
        variant, whole = without(self._example, removal), without(self._example, ())
        (prediction,) = self._model.stream([variant.example], None, store=False)
        is_changed = self._differ(target, (self._prediction, whole), (prediction, variant))
        return (variant, of_target(prediction, target)) if is_changed else None

    def _differ(self, target: str | None, *pair: tuple[Prediction, Variant]) -> bool:
        first, second = ((of_target(found, target), variant.origins) for found, variant in pair)
        return self.decisions[target].differ(first, second)

    def _read(
        self, variants: Sequence[Variant], decisions: Decisions
    ) -> list[tuple[Prediction, dict[str | None, Floats]]]:
        """Return each variant's prediction, and its support for each decision."""
        if not variants:
            return []
        outcomes = self._model.outcomes([variant.example for variant in variants], store=False)
        results = []
        for variant, outcome in zip(variants, outcomes, strict=True):
            prediction, support = self._model.task.decoder.decode(outcome), {}
            for target, decision in decisions.items():
                own = outcome if target is None else outcome.targets[target]
                support[target] = decision.support(
                    own, of_target(prediction, target), variant.origins
                )
            results.append((prediction, support))
        return results

    def _excerpts(self, words: Sequence[Sequence[Word]]) -> list[Window]:
        """Return the part of each text that alone comes closest to the whole row's prediction.

        The part with the most support may be a quoted reply, which the model did not read.
        """
        example, task = self._example, self._model.task
        choices = [
            split_evenly(text, own, EXCERPT_CHARACTERS)
            for text, own in zip(example.texts, words, strict=True)
        ]
        firsts = [parts[0] for parts in choices]
        decisions = decisions_of(task, self._prediction, (0, len(example.texts[0])))
        has_marks = any(decision.marks for decision in decisions.values())
        # Only the start of a truncated text is read. A pair's second text is never searched.
        if len(choices[0]) == 1 or (self._prediction.get("truncated") and not has_marks):
            return firsts
        candidates = [[window, *firsts[1:]] for window in choices[0]]
        variants = [without(example, (), windows) for windows in [None, *candidates]]
        whole, *parts = (support for _, support in self._read(variants, decisions))
        gaps = [sum(np.abs(part[key] - whole[key]).sum() for key in whole) for part in parts]
        return candidates[int(np.argmin(gaps))]
