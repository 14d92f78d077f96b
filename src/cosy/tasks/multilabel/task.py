"""Any number of labels for one text or a pair."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import BaseModel, FiniteFloat

from cosy.arrays import Floats, sigmoid
from cosy.tasks.base import Outcome, Prediction, Task
from cosy.tasks.classify.names import names_as_texts
from cosy.tasks.examples import Example
from cosy.tasks.labels import SEPARATORS
from cosy.tasks.matches import counts_of, f1_of, scores_by_label
from cosy.tasks.multilabel.reading import Labels, MultilabelReading
from cosy.tasks.multilabel.thresholds import Decision, before_any_dev_rows, fit_decisions
from cosy.tasks.platt import Platt
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.multilabel.head import EachLabelHead


class _State(BaseModel):
    needs_pair: bool
    calibration: list[tuple[FiniteFloat, FiniteFloat]]
    thresholds: list[FiniteFloat]


class Multilabel(MultilabelReading, Task[Labels]):
    hub_tag = "text-classification"
    metrics = ("macro_f1", "micro_f1")
    main_metric = "macro_f1"
    answer_keys = ("labels",)
    labels_whole_rows = True
    calibration_changes_answers = True
    scores_for_confidence = None

    decisions: Sequence[Decision] = ()
    _shares: Sequence[float] = ()  # of the training rows, for each label

    def learn_outputs(self, examples: Sequence[Example[Labels]]) -> None:
        super().learn_outputs(examples)
        self._shares = [self.label_counts[label] / len(examples) for label in self.labels]
        self.decisions = self.decisions or list(map(before_any_dev_rows, self._shares))

    def state(self) -> dict[str, Any]:
        return {
            "needs_pair": self.needs_pair,
            "calibration": [list(decision.calibration) for decision in self.decisions],
            "thresholds": [decision.threshold for decision in self.decisions],
        }

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        saved = _State.model_validate(state)
        self.labels, self.needs_pair = tuple(labels), saved.needs_pair
        each = zip(labels, saved.calibration, saved.thresholds, strict=True)
        self.decisions = [Decision(Platt(*pair), threshold) for _, pair, threshold in each]

    def answer_as(self, teacher: Self) -> None:
        self.labels, self.needs_pair = teacher.labels, teacher.needs_pair

    def make_head(self, pooling: "Pooling") -> "EachLabelHead":
        from cosy.tasks.multilabel.head import EachLabelHead

        shares = self._shares or [0.5] * len(self.labels)
        return EachLabelHead(pooling=pooling, shares=shares, settings=self.settings)

    def name_examples(self, lang: str) -> list[Example[Labels]]:
        names = {} if self.needs_pair else names_as_texts(self.labels)
        return [Example(name, lang, "a label", (text,), (name,)) for name, text in names.items()]

    def guess(self, examples: Sequence[Example[Labels]]) -> Prediction:
        return {"labels": list(self.labels)}

    def featurize(
        self, examples: Sequence[Example[Labels]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        rows = super().featurize(examples, featurizer, training=training)
        return [replace(row, target=self._flags(row.target)) for row in rows] if training else rows

    def _flags(self, labels: Labels | None) -> Floats:
        given = set(labels or ())
        return np.array([label in given for label in self.labels], np.float32)

    def calibrate(self, outcomes: Sequence[Outcome[Labels]]) -> None:
        are_true = np.stack([self._flags(outcome.example.gold) for outcome in outcomes]) > 0
        self.decisions = fit_decisions(np.stack([own.logits[0] for own in outcomes]), are_true)

    def pseudo_label(self, outcome: Outcome[Labels], temperature: float) -> Floats:
        """Never sharpened, which would teach that a rare label does not occur."""
        return sigmoid(outcome.logits[0]).astype(np.float32)

    def labels_in(self, prediction: Prediction) -> list[str]:
        return list(prediction["labels"])

    def _probabilities(self, logits: Floats) -> Floats:
        slopes, shifts = np.array([decision.calibration for decision in self.decisions]).T
        return sigmoid(slopes * logits + shifts)

    def decode(
        self,
        example: Example[Labels],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction:
        scores = self._probabilities(logits[0]).tolist()
        ranked = sorted(range(len(scores)), key=lambda at: -scores[at])
        given = [at for at in ranked if scores[at] >= self.decisions[at].threshold]
        shown = sorted({*ranked[:top_k], *given}, key=lambda at: -scores[at])
        return {
            "labels": [self.labels[at] for at in given],
            "scores": {self.labels[at]: scores[at] for at in shown},
        }

    def answer(self, prediction: Prediction) -> tuple[object, ...]:
        return tuple(sorted(prediction["labels"]))

    def no_prediction(self) -> Prediction:
        return {"labels": [], "scores": {}}

    def confidence(self, prediction: Prediction) -> float:
        """In the label that it is least sure of."""
        return float(min(max(score, 1 - score) for score in prediction["scores"].values()))

    def as_gold(self, prediction: Prediction) -> Labels:
        return tuple(sorted(prediction["labels"]))

    def gold_cells(self, example: Example[Labels]) -> dict[str, object]:
        labels = list(example.gold or ())
        can_join = not set(SEPARATORS + "[{") & set("".join([*self.labels, *labels]))
        return {"labels": "; ".join(labels) if can_join else labels}

    def at_least(self, prediction: Prediction, min_score: float) -> Prediction:
        kept = [name for name in prediction["labels"] if prediction["scores"][name] >= min_score]
        return prediction | {"labels": kept}

    def headline(self, prediction: Prediction) -> str:
        return ", ".join(prediction["labels"]) or "No labels"

    def outputs(self, logits: Floats) -> Floats:
        return sigmoid(logits)

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        """That just these labels apply."""
        scores = self._probabilities(logits)
        return float(np.where(self._flags(prediction["labels"]), scores, 1 - scores).prod())

    def score(
        self, examples: Sequence[Example[Labels]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        pairs = _pairs(examples, predictions)
        return {
            "macro_f1": fmean([own["f1"] for own in scores_by_label(pairs, str).values()] or [0]),
            "micro_f1": float(f1_of(np.sum([counts_of(*pair) for pair in pairs], axis=0))),
        }

    def counts_by_row(
        self, examples: Sequence[Example[Labels]], predictions: Sequence[Prediction]
    ) -> Floats:
        """Three for each label."""
        pairs = _pairs(examples, predictions)
        labels = sorted(set(self.labels).union(*(gold for gold, _ in pairs)))
        counts = [[counts_of(a & {name}, b & {name}) for name in labels] for a, b in pairs]
        return np.array(counts, float).reshape(len(pairs), -1)

    @staticmethod
    def score_of_counts(means: Floats) -> Floats:
        """Over the labels that are gold or predicted at least once."""
        by_label = means.reshape(*means.shape[:-1], -1, 3)
        present = (by_label.sum(axis=-1) > 1e-12).sum(axis=-1)
        return np.asarray(f1_of(by_label).sum(axis=-1) / np.maximum(present, 1))

    def details(
        self,
        examples: Sequence[Example[Labels]],
        predictions: Sequence[Prediction],
        per_label: bool,
    ) -> dict[str, Any]:
        return {"labels": scores_by_label(_pairs(examples, predictions), str)} if per_label else {}


def _pairs(
    examples: Sequence[Example[Labels]], predictions: Sequence[Prediction]
) -> list[tuple[set[str], set[str]]]:
    rows = zip(examples, predictions, strict=True)
    return [(set(example.gold or ()), set(found["labels"])) for example, found in rows]
