"""Measure how closely two models agree on the same examples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from cosy.runtime.predictor import Predictor
from cosy.tasks.examples import Example, Prediction


class ModelOutputs:
    """Holds a model's parses, features, logits and predictions for some examples."""

    def __init__(self, model: Predictor, examples: Sequence[Example[Any]]) -> None:
        self.examples = examples
        self.words: set[tuple[object, ...]] = set()
        if model.syntax:  # Bypass the cache, which could give both models the same parses.
            parse = partial(self._parse, model.syntax.parser)
            model = replace(model, syntax=replace(model.syntax, parse=parse))
        self.features = [part.featurize(examples) for part in model.parts]
        by_part = zip(model.parts, self.features, strict=True)
        outputs = [part.outputs(features) for part, features in by_part]
        self.logits = [part["logits"] for part in outputs]
        if model.task.targets:
            self.predictions = list(model.stream(examples, None, store=False))
        else:
            self.predictions = model.predictions(examples, self.features[0], outputs[0])

    def _parse(self, parser: Any, texts: Sequence[str], langs: Sequence[str], **_: bool) -> Any:
        parses = parser.parse(texts)
        for parse in parses:
            starts = parse.table["start"].tolist()
            for word in parse.words:
                head = None if word.head is None else starts[word.head]
                self.words.add((parse.text, word.start, word.end, word.tag, head, word.relation))
        return parses

    def agreement(self, other: Predictor, predictions: Sequence[Prediction]) -> dict[str, float]:
        """Compare probabilities given the same parses, and count the unchanged `predictions`."""
        actual, decoder = ModelOutputs(other, self.examples), other.task.decoder
        by_part = actual.logits
        if other.syntax:
            by_part = [p.logits(rows) for p, rows in zip(other.parts, self.features, strict=True)]
        gaps = [
            np.abs(part.task.decoder.activate(a) - part.task.decoder.activate(b)).max()
            for part, expected, logits in zip(other.parts, self.logits, by_part, strict=True)
            for a, b in zip(expected, logits, strict=True)
        ]
        return {
            "rows": len(self.examples),
            "unchanged": 100 * fmean(map(decoder.agree, predictions, actual.predictions)),
            "largest_gap": float(np.max(gaps)),
            "same_words": 100 * fmean([word in actual.words for word in self.words] or [1]),
        }
