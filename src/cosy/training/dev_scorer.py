"""Scoring a model on its dev rows while it trains."""

from cosy import progress
from cosy.arrays import Floats
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report, build_report
from cosy.tasks.base import Prediction
from cosy.training.splits import Examples


class DevScorer:
    """Scores the dev rows, which it prepares once."""

    def __init__(self, model: Predictor, examples: Examples) -> None:
        self._model, self._examples = model, examples
        featurizer = model.featurizer(store=True)
        self._features = model.task.featurize(examples, featurizer, training=False)
        self._logits_by_score: dict[float | None, list[Floats]] = {}

    def __call__(self) -> float:
        logits = self._model.logits(self._features)
        score: float = self._scored(logits)[0]["average"][self._model.task.dev_metric]
        self._logits_by_score[score] = logits
        return score

    def _scored(self, logits: list[Floats]) -> tuple[Report, list[Prediction]]:
        model, examples = self._model, self._examples
        predictions = model.predictions(examples, self._features, logits)
        return build_report(model.task, examples, predictions, model.train_language), predictions

    def finish(self, best_score: float | None) -> Report:
        """Calibrate the weights that were kept, and warn if they learnt nothing."""
        task = self._model.task
        logits = self._logits_by_score.get(best_score) or self._model.logits(self._features)
        if task.settings.training.calibrate:
            task.calibrate(self._examples, logits)
        report, predictions = self._scored(logits)
        labels = {row["label"] for row in predictions if "label" in row}
        if len(labels) == 1 < len({example.gold for example in self._examples}):
            progress.warn(
                f"The model answers {labels.pop()!r} for every dev row. "
                "Try more rows, more epochs or another learning_rate."
            )
        return report
