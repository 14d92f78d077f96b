"""Define a task's decoder, which makes predictions from a head's outputs and interprets them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic

import numpy as np

from cosy.arrays import Floats
from cosy.errors import CosyError
from cosy.tasks.examples import Gold, Outcome, Prediction
from cosy.tasks.state import TaskPart, TaskState
from cosy.text.features import Features

UNKNOWN_LANGUAGE = "unknown_language"
# A model may be right or lost in such a language, and its own scores do not show which.
UNKNOWN_LANGUAGE_TRUST = 0.5


class Decoder(TaskPart, ABC, Generic[Gold]):
    answer_keys: ClassVar[tuple[str, ...]]  # the keys of a prediction that are not scores
    answer_unit: ClassVar[str | None] = "rows"  # what `min_score` withholds; None with no scores
    top_k_for_confidence: ClassVar[int | None] = 2  # None means every label
    calibration_changes_answers: ClassVar[bool] = False

    @abstractmethod
    def decode(self, outcome: Outcome[Gold], top_k: int | None = None) -> Prediction: ...

    def pool_passages(self, logits: Floats, lengths: Sequence[int]) -> Floats:
        """Combine the `[passages, ...]` logits of a text that is too long for one input."""
        return np.asarray(np.average(logits, axis=0, weights=lengths))

    def calibrate(self, outcomes: Sequence[Outcome[Gold]]) -> TaskState:
        """Return the state with its calibration fitted to these held-out examples."""
        return self.state

    def activate(self, logits: Floats) -> Floats:
        """Put one input's logits on the scale that users see, before any calibration."""
        return logits

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        """Return the probability that one input's logits give to the prediction."""
        raise CosyError(f"A {self.settings.model.task} model has no probabilities to explain.")

    def pseudo_label(self, outcome: Outcome[Gold], temperature: float) -> Any:
        """Return what a student should learn. It must not depend on the tokenizer."""
        raise CosyError(f"A {self.settings.model.task} model cannot learn from unlabelled text.")

    def empty_prediction(self) -> Prediction:
        """Return the prediction for a row that cannot be read."""
        return self.abstain({**dict.fromkeys(self.answer_keys), "score": 0.0})

    def abstain(self, prediction: Prediction) -> Prediction:
        return prediction | dict.fromkeys(self.answer_keys)

    @property
    def has_familiarity(self) -> bool:
        return "familiarity" in self.empty_prediction()

    def thresholded(
        self, prediction: Prediction, min_score: float, min_familiarity: float
    ) -> Prediction:
        if prediction.get("familiarity", 1) < min_familiarity:
            return self.abstain(prediction)
        return self.apply_min_score(prediction, min_score)

    def cells(self, prediction: Prediction, *, with_scores: bool = True) -> dict[str, Any]:
        """Return the prediction as the cells of a table's row."""
        return {key: value for key, value in prediction.items() if with_scores or key != "scores"}

    def apply_min_score(self, prediction: Prediction, min_score: float) -> Prediction:
        return self.abstain(prediction) if prediction.get("score", 1) < min_score else prediction

    def answer_scores(self, prediction: Prediction) -> list[float]:
        """Return the score of each answer that `apply_min_score` may withhold."""
        return [prediction["score"]] if "score" in prediction else []

    def discounted(self, prediction: Prediction, trust: float) -> Prediction:
        """Return the same answer with its scores lowered by a factor."""
        return prediction | {key: trust * prediction[key] for key in prediction.keys() & {"score"}}

    def in_unknown_language(self, prediction: Prediction, name: str) -> Prediction:
        """Name the language and discount the scores, unless that has been done."""
        if UNKNOWN_LANGUAGE in prediction:
            return prediction
        return self.discounted(prediction, UNKNOWN_LANGUAGE_TRUST) | {UNKNOWN_LANGUAGE: name}

    def answer(self, prediction: Prediction) -> tuple[object, ...]:
        return tuple(prediction[key] for key in self.answer_keys)

    def agree(self, first: Prediction, second: Prediction) -> bool:
        return self.answer(first) == self.answer(second)

    def as_gold(self, prediction: Prediction) -> Gold:
        raise CosyError(f"A {self.settings.model.task} model cannot write a sheet of answers.")

    def confidence(self, prediction: Prediction) -> float:
        return float(prediction.get("score", 1.0))

    def uncertainty(self, prediction: Prediction) -> float:
        """Return the score, from 0 to 1, by which active learning ranks the row."""
        return 1 - self.confidence(prediction)

    def labels_in(self, prediction: Prediction) -> list[str]:
        return []

    def headline(self, prediction: Prediction) -> str:
        """Return the answer in a few words."""
        return ", ".join(map(str, self.answer(prediction)))

    def highlights(self, prediction: Prediction) -> list[tuple[int, int, str]]:
        """Return the start, end and label of each part of the text that the prediction marks."""
        return []
