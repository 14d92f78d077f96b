"""How well a run has done: on its dev rows, or with few rows by cross-validation."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report, build_report
from cosy.tasks.base import Prediction, outcomes
from cosy.text.features import Features
from cosy.training.linear_start import FOLDS
from cosy.training.splits import Examples

# A model has learnt if it goes at least this share of the way from a blind guess to 100.
_LEAST_PROGRESS = 0.1
_ADVICE = "Check the labels, or try more rows, more epochs, another learning_rate or --encoder."


class Validation(ABC):
    """Calling it scores the weights that the model has just then."""

    rows_name: str
    noise = 0.0  # a fall in the score of up to so many points may be chance

    def __init__(self, model: Predictor, examples: Examples, features: Sequence[Features]) -> None:
        self._model, self._examples, self.features = model, examples, features
        self._logits_by_score: dict[float, list[Floats]] = {}
        self.start_scores: dict[str, float] | None = None

    def __call__(self) -> float:
        logits = self._model.logits(self.features)
        self._logits_by_score[score := self._score(logits)] = logits
        return score

    def start_score(self) -> float:
        """Score the linear model, before the encoder is trained."""
        # Its logits are not kept, or they could pass for those of an epoch with the same score.
        self.start_scores = self._averages(self._start_logits())
        return self.start_scores[self._model.task.dev_metric]

    @abstractmethod
    def _start_logits(self) -> Sequence[Floats]: ...

    @abstractmethod
    def report(self, score: float) -> Report:
        """Of the weights that were kept, which had that score. It also calibrates them."""

    def _logits_at(self, score: float) -> list[Floats]:
        return self._logits_by_score.get(score) or self._model.logits(self.features)

    def _score(self, logits: Sequence[Floats]) -> float:
        return self._averages(logits)[self._model.task.dev_metric]

    def _averages(self, logits: Sequence[Floats]) -> dict[str, float]:
        """As the model would answer if it were saved now."""
        task = self._model.task
        with self._calibrated(logits) if task.calibration_changes_answers else nullcontext():
            return dict(self._scored(logits)[0]["average"])

    @contextmanager
    def _calibrated(self, logits: Sequence[Floats]) -> Iterator[None]:
        """Undone afterwards, since a resumed run would not have it."""
        task = self._model.task
        state = task.state()
        self._calibrate(logits)
        yield
        task.restore(task.labels, state)

    def _scored(self, logits: Sequence[Floats]) -> tuple[Report, list[Prediction]]:
        model, examples = self._model, self._examples
        predictions = model.predictions(examples, self.features, logits, top_k=1)
        return build_report(model.task, examples, predictions, model.train_language), predictions

    def _calibrate(self, logits: Sequence[Floats]) -> None:
        if self._model.task.settings.training.calibrate:
            self._model.task.calibrate(outcomes(self._examples, self.features, logits))

    def _warn_if_blind(self, predictions: Sequence[Prediction], whose: str) -> None:
        task, examples = self._model.task, self._examples
        if (blind := task.blind_score(examples)) is None:
            return
        ours = task.score(examples, predictions)[task.main_metric]
        labels = {row["label"] for row in predictions if "label" in row}
        if len(labels) == 1 and blind < 100:
            progress.warn(f"{whose} answers {labels.pop()!r} for every dev row. {_ADVICE}")
        elif ours - blind < _LEAST_PROGRESS * (100 - blind) and blind < 100:
            progress.warn(
                f"{whose} has learnt little: its {task.main_metric} is {ours:.1f}, "
                f"and a blind guess would get {blind:.1f}. {_ADVICE}"
            )


class OnDevRows(Validation):
    rows_name = "the dev rows"

    def __init__(self, model: Predictor, examples: Examples) -> None:
        features = model.task.featurize(examples, model.featurizer(store=True), training=False)
        super().__init__(model, examples, features)
        self.noise = 50 / math.sqrt(len(examples))  # the largest standard error of a percentage

    def _start_logits(self) -> Sequence[Floats]:
        return self._model.logits(self.features)

    def report(self, score: float) -> Report:
        logits = self._logits_at(score)
        self._calibrate(logits)
        report, predictions = self._scored(logits)
        self._warn_if_blind(predictions, "The model")
        return report


class CrossValidation(Validation):
    """Every row is trained on, so only the linear model can be scored on rows that it never saw.

    Its score is the estimate. A model that does worse than that on its own training rows has
    surely gone wrong.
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
        """The logits of linear models that were fitted without each row, and with it."""
        super().__init__(model, examples, features)
        self._unseen, self._seen = unseen, seen

    def _start_logits(self) -> Sequence[Floats]:
        return list(self._unseen)

    def report(self, score: float) -> Report:
        # Training makes the logits grow. We take those of new rows to grow as the known ones' do.
        now, seen = np.stack(self._logits_at(score))[:, : self._seen.shape[1]], self._seen
        if self._model.task.has_classes:
            logits = list(self._unseen * _spread(now) / max(_spread(seen), 1e-6))
        else:  # each label by itself
            growth = now.std(axis=0) / np.maximum(seen.std(axis=0), 1e-6)
            logits = list((self._unseen - seen.mean(axis=0)) * growth + now.mean(axis=0))
        self._calibrate(logits)
        report, predictions = self._scored(logits)
        self._warn_if_blind(predictions, "The linear model, in cross-validation,")
        return report | {"folds": FOLDS}


def _spread(logits: Floats) -> float:
    """How far the best label stands above the mean one."""
    return float((logits.max(axis=1) - logits.mean(axis=1)).mean())
