"""Turn a logit for each label into the labels that pass their thresholds."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats, sigmoid
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.tasks.multilabel.schema import Labels, MultilabelState
from cosy.tasks.multilabel.thresholds import fit_thresholds
from cosy.text.features import Features


class MultilabelDecoder(Decoder[Labels]):
    state: MultilabelState
    answer_keys = ("labels",)
    answer_unit = "labels"
    top_k_for_confidence = None
    calibration_changes_answers = True

    def decode(self, outcome: Outcome[Labels], top_k: int | None = None) -> Prediction:
        scores = self._probabilities(outcome.logits[0]).tolist()
        ranked = sorted(range(len(scores)), key=lambda index: -scores[index])
        passing = [index for index in ranked if scores[index] >= self.state.thresholds[index]]
        shown = sorted({*ranked[:top_k], *passing}, key=lambda index: -scores[index])
        return {
            "labels": [self.labels[index] for index in passing],
            "scores": {self.labels[index]: scores[index] for index in shown},
        }

    def _probabilities(self, logits: Floats) -> Floats:
        slopes, shifts = np.array(self.state.calibration).T
        return sigmoid(slopes * logits + shifts)

    def pool_passages(self, logits: Floats, lengths: Sequence[int]) -> Floats:
        """Give a label to the text if any of its passages has it."""
        return np.asarray(logits.max(axis=0))

    def calibrate(self, outcomes: Sequence[Outcome[Labels]]) -> MultilabelState:
        are_true = np.stack([multi_hot(row.example.gold, self.labels) for row in outcomes]) > 0
        logits = np.stack([row.logits[0] for row in outcomes])
        calibration, thresholds = zip(*fit_thresholds(logits, are_true), strict=True)
        return self.state.changed(calibration=calibration, thresholds=thresholds)

    def activate(self, logits: Floats) -> Floats:
        return sigmoid(logits)

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        scores, applies = self._probabilities(logits), multi_hot(prediction["labels"], self.labels)
        return float(np.where(applies, scores, 1 - scores).prod())

    def pseudo_label(self, outcome: Outcome[Labels], temperature: float) -> Floats:
        # Sharpening would teach that a rare label never occurs.
        return sigmoid(outcome.logits[0]).astype(np.float32)

    def empty_prediction(self) -> Prediction:
        return {"labels": [], "scores": {}}

    def apply_min_score(self, prediction: Prediction, min_score: float) -> Prediction:
        kept = [name for name in prediction["labels"] if prediction["scores"][name] >= min_score]
        return prediction | {"labels": kept}

    def answer_scores(self, prediction: Prediction) -> list[float]:
        return [prediction["scores"][name] for name in prediction["labels"]]

    def discounted(self, prediction: Prediction, trust: float) -> Prediction:
        return prediction | {"scores": {k: trust * v for k, v in prediction["scores"].items()}}

    def as_gold(self, prediction: Prediction) -> Labels:
        return tuple(sorted(prediction["labels"]))

    answer = as_gold

    def confidence(self, prediction: Prediction) -> float:
        """Return the confidence in the least certain of the decisions."""
        return float(min(max(score, 1 - score) for score in prediction["scores"].values()))

    def labels_in(self, prediction: Prediction) -> list[str]:
        return list(prediction["labels"])

    def headline(self, prediction: Prediction) -> str:
        return ", ".join(prediction["labels"]) or "No labels"


def multi_hot(chosen: Labels | None, labels: Sequence[str]) -> Floats:
    names = set(chosen or ())
    return np.array([label in names for label in labels], np.float32)
