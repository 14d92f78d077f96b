"""Decode several targets into one prediction, which holds each target's own under its column."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from cosy.tasks.classify.schema import ClassifyState
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.tasks.joint.cooccurrence import Rescorer
from cosy.tasks.joint.state import Golds, JointPart

Value = TypeVar("Value")


class JointDecoder(JointPart, Decoder[Golds]):
    top_k_for_confidence = None

    def decode(self, outcome: Outcome[Golds], top_k: int | None = None) -> Prediction:
        parts = dict(outcome.targets)
        for (label, spans), rescorer in self._rescorers.items():
            parts[label], parts[spans] = rescorer.rescored(parts[label], parts[spans])
        return {
            name: task.decoder.decode(parts[name], top_k) for name, task in self.targets.items()
        }

    @cached_property
    def _rescorers(self) -> dict[tuple[str, str], Rescorer]:
        rescorers = {}
        for pair in self.state.cooccurrences:
            label, spans = self.targets[pair.label_column], self.targets[pair.span_column]
            assert isinstance(label.state, ClassifyState)
            rescorer = Rescorer(pair.lift(label.labels, spans.labels), label.state.temperature)
            rescorers[pair.label_column, pair.span_column] = rescorer
        return rescorers

    def _each(
        self, prediction: Prediction, read: Callable[[Decoder[Any], Prediction], Value]
    ) -> dict[str, Value]:
        return {name: read(task.decoder, prediction[name]) for name, task in self.targets.items()}

    def empty_prediction(self) -> Prediction:
        return {name: task.decoder.empty_prediction() for name, task in self.targets.items()}

    @property
    def has_familiarity(self) -> bool:
        return any(task.decoder.has_familiarity for task in self.targets.values())

    def thresholded(
        self, prediction: Prediction, min_score: float, min_familiarity: float
    ) -> Prediction:
        return prediction | self._each(
            prediction, lambda decoder, own: decoder.thresholded(own, min_score, min_familiarity)
        )

    def discounted(self, prediction: Prediction, trust: float) -> Prediction:
        return prediction | self._each(prediction, lambda d, own: d.discounted(own, trust))

    def cells(self, prediction: Prediction, *, with_scores: bool = True) -> dict[str, Any]:
        """Put a target's answer under its own name, and the rest under `NAME_score` and so on."""
        cells = {"id": prediction["id"]} if "id" in prediction else {}
        for name, task in self.targets.items():
            for key, value in task.decoder.cells(prediction[name], with_scores=with_scores).items():
                cells[name if key in task.decoder.answer_keys else f"{name}_{key}"] = value
        return cells | {key: value for key, value in prediction.items() if key not in self.targets}

    def answer(self, prediction: Prediction) -> tuple[object, ...]:
        return tuple(self._each(prediction, lambda decoder, own: decoder.answer(own)).values())

    def agree(self, first: Prediction, second: Prediction) -> bool:
        return all(task.decoder.agree(first[n], second[n]) for n, task in self.targets.items())

    def as_gold(self, prediction: Prediction) -> Golds:
        return self._each(prediction, lambda decoder, own: decoder.as_gold(own))

    def confidence(self, prediction: Prediction) -> float:
        """Return the confidence that every target is right."""
        return math.prod(self._each(prediction, lambda d, own: d.confidence(own)).values())

    def uncertainty(self, prediction: Prediction) -> float:
        doubts = self._each(prediction, lambda decoder, own: decoder.uncertainty(own))
        return 1 - math.prod(1 - doubt for doubt in doubts.values())

    def headline(self, prediction: Prediction) -> str:
        headlines = self._each(prediction, lambda decoder, own: decoder.headline(own))
        return " · ".join(f"{name}: {headline}" for name, headline in headlines.items())
