"""Score a run on its dev rows or by cross-validation, and warn if it has learnt little."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report, build_report
from cosy.tasks.examples import Examples, Prediction, outcomes
from cosy.tasks.task import Task
from cosy.text.features import Features
from cosy.training.linear_start import FOLDS

# A model has learnt if it goes at least this share of the way from the baseline to 100.
_MIN_PROGRESS = 0.1
_ADVICE = "Check the labels, or try more rows, more epochs, another learning_rate or --encoder."


class Validation(ABC):
    """Scores the model's current weights when it is called."""

    rows_name: str

    def __init__(
        self, model: Predictor, examples: Examples, features: Sequence[Features], *, by_rows: bool
    ) -> None:
        """Give `by_rows` for training rows, where a language may have only a stray few."""
        self._model, self._examples, self.features = model, examples, features
        self._by_rows = by_rows
        self._logits_by_score: dict[float, Sequence[Floats]] = {}
        self.predictions: list[Prediction] = []  # those of the last report

    @property
    def noise(self) -> float:
        """Return the drop in the score, in points, that may be chance."""
        return 0.0

    def __call__(self) -> float:
        logits = self._model.logits(self.features)
        score = self._averages(logits)[self._model.task.dev_metric]
        self._logits_by_score[score] = logits
        return score

    def start_scores(self) -> dict[str, float]:
        """Score the linear model, before the encoder is trained."""
        # Its logits are not kept, or they could pass for those of an epoch with the same score.
        return self._averages(self._model.logits(self.features))

    @abstractmethod
    def report(self, score: float) -> Report:
        """Calibrate the kept weights, which had that score, and return their report."""

    def _logits_at(self, score: float) -> Sequence[Floats]:
        return self._logits_by_score.get(score) or self._model.logits(self.features)

    def _averages(self, logits: Sequence[Floats]) -> dict[str, float]:
        """Score the predictions that the model would make if it were saved now."""
        model = self._model
        if model.task.decoder.calibration_changes_answers:
            model = replace(model, task=self._calibrated(logits))
        return dict(self._scored(model, logits)[0]["average"])

    def _calibrated(self, logits: Sequence[Floats]) -> Task[Any]:
        if not (task := self._model.task).settings.training.calibrate:
            return task
        held_out = outcomes(self._examples, self.features, {"logits": logits})
        return replace(task, state=task.decoder.calibrate(held_out))

    def _scored(
        self, model: Predictor, logits: Sequence[Floats]
    ) -> tuple[Report, list[Prediction]]:
        examples = self._examples
        predictions = model.predictions(examples, self.features, {"logits": logits}, top_k=1)
        source = model.train_language
        report = build_report(model.task, examples, predictions, source, by_rows=self._by_rows)
        return report, predictions

    def _calibrate_and_report(self, logits: Sequence[Floats], subject: str) -> Report:
        self._model.task = self._calibrated(logits)
        metrics, (report, predictions) = self._model.task.metrics, self._scored(self._model, logits)
        self.predictions, baseline = predictions, metrics.baseline_score(self._examples)
        if self._model.target:
            subject = f"For {self._model.target!r}, {subject.lower()}"
        if baseline is None or baseline == 100:
            return report
        score = metrics.score(list(zip(self._examples, predictions, strict=True)))[metrics.main]
        if len(labels := {row["label"] for row in predictions if "label" in row}) == 1:
            progress.warn(f"{subject} answers {labels.pop()!r} for every dev row. {_ADVICE}")
        elif score - baseline < _MIN_PROGRESS * (100 - baseline):
            progress.warn(
                f"{subject} has learnt little: its {metrics.main} is {score:.1f}, "
                f"and a baseline that ignores the text gets {baseline:.1f}. {_ADVICE}"
            )
        return report


class OnDevRows(Validation):
    rows_name = "the dev rows"

    @property
    def noise(self) -> float:
        return 50 / math.sqrt(len(self._examples))  # the largest standard error of a percentage

    def report(self, score: float) -> Report:
        return self._calibrate_and_report(self._logits_at(score), "The model")


class CrossValidation(Validation):
    """Estimates the score from the linear probe, since the model itself trains on every row.

    A model that scores less than that on its own training rows has certainly failed.
    """

    rows_name = "its own training rows"

    def __init__(
        self,
        model: Predictor,
        examples: Examples,
        features: Sequence[Features],
        unseen: Floats,
        seen: Floats,
    ) -> None:
        """Take the logits of linear probes that were fitted without each row, and with it."""
        super().__init__(model, examples, features, by_rows=True)
        self._unseen, self._seen = unseen, seen

    def start_scores(self) -> dict[str, float]:
        return self._averages(list(self._unseen))

    def report(self, score: float) -> Report:
        # Training makes the logits grow. Assume that they grow equally for unseen rows.
        trained, seen = np.stack(self._logits_at(score)), self._seen
        if self._model.task.has_classes:
            logits = list(self._unseen * _mean_margin(trained) / max(_mean_margin(seen), 1e-6))
        else:  # each label by itself
            growth = trained.std(axis=0) / np.maximum(seen.std(axis=0), 1e-6)
            logits = list((self._unseen - seen.mean(axis=0)) * growth + trained.mean(axis=0))
        report = self._calibrate_and_report(logits, "The linear model, in cross-validation,")
        return report | {"folds": FOLDS}


def _mean_margin(logits: Floats) -> float:
    """Return how far the top logit is above the mean logit, on average."""
    return float((logits.max(axis=1) - logits.mean(axis=1)).mean())
