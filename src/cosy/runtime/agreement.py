"""How closely one model follows another on the same examples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from cosy.runtime.predictor import Predictor
from cosy.tasks.examples import Example


class Answers:
    """All that a model makes of some examples."""

    def __init__(self, model: Predictor, examples: Sequence[Example[Any]]) -> None:
        self.examples = examples
        self.words: set[tuple[object, ...]] = set()
        if syntax := model.syntax:  # past the cache, which could answer for both models
            model = replace(
                model, syntax=replace(syntax, parse=partial(self._parse, syntax.parser))
            )
        self.features = model.featurize(examples)
        outputs = model.outputs(self.features)
        self.logits, self.predictions = (
            outputs["logits"],
            model.predictions(examples, self.features, outputs),
        )

    def _parse(self, parser: Any, texts: Sequence[str], langs: Sequence[str]) -> Any:
        parses = parser.parse(texts)
        for parse in parses:
            starts = parse.table["start"].tolist()
            for word in parse.words:
                head = None if word.head is None else starts[word.head]
                self.words.add((parse.text, word.start, word.end, word.tag, head, word.relation))
        return parses

    def share_unchanged(self, other: Predictor) -> float:
        theirs = Answers(other, self.examples).predictions
        return 100 * fmean(map(other.task.decoder.agree, self.predictions, theirs))

    def agreement(self, other: Predictor) -> dict[str, float]:
        """The gap is between probabilities, given the same parses. Shares are percentages."""
        theirs = Answers(other, self.examples)
        outputs = other.task.decoder.activate
        gaps = [
            np.abs(outputs(ours) - outputs(its)).max()
            for ours, its in zip(self.logits, other.logits(self.features), strict=True)
        ]
        return {
            "rows": len(self.examples),
            "unchanged": 100
            * fmean(map(other.task.decoder.agree, self.predictions, theirs.predictions)),
            "largest_gap": float(np.max(gaps)),
            "same_words": 100 * fmean([word in theirs.words for word in self.words] or [1]),
        }
