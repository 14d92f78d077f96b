"""How closely one model follows another on the same examples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from cosy.runtime.predictor import Predictor
from cosy.syntax.parse import Parse
from cosy.syntax.parser.base import Parser
from cosy.tasks.examples import Example


class Answers:
    """All that a model makes of some examples."""

    def __init__(self, model: Predictor, examples: Sequence[Example[Any]]) -> None:
        self.examples = examples
        self.words: set[tuple[object, ...]] = set()
        featurizer = model.featurizer(store=False)
        if model.parsing:  # past the cache, which could answer for both models
            featurizer = replace(featurizer, parse=partial(self._parse, model.parsing.parser))
        self.features = model.task.featurize(examples, featurizer, training=False)
        self.logits = model.logits(self.features)
        self.predictions = model.predictions(examples, self.features, self.logits)

    def _parse(self, parser: Parser, texts: Sequence[str], langs: Sequence[str]) -> list[Parse]:
        parses = parser.parse(texts)
        for parse in parses:
            starts = parse.table["start"].tolist()
            for word in parse.words:
                head = None if word.head is None else starts[word.head]
                self.words.add((parse.text, word.start, word.end, word.tag, head, word.relation))
        return parses

    def share_unchanged(self, other: Predictor) -> float:
        theirs = Answers(other, self.examples).predictions
        return 100 * fmean(map(other.task.agree, self.predictions, theirs))

    def agreement(self, other: Predictor) -> dict[str, float]:
        """The gap is between probabilities, given the same parses. Shares are percentages."""
        theirs = Answers(other, self.examples)
        outputs = other.task.outputs
        gaps = [
            np.abs(outputs(ours) - outputs(its)).max()
            for ours, its in zip(self.logits, other.logits(self.features), strict=True)
        ]
        return {
            "rows": len(self.examples),
            "unchanged": 100 * fmean(map(other.task.agree, self.predictions, theirs.predictions)),
            "largest_gap": float(np.max(gaps)),
            "same_words": 100 * fmean([word in theirs.words for word in self.words] or [1]),
        }
