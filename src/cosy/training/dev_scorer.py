"""Scoring a model on its dev rows while it trains."""

from cosy import progress
from cosy.model.model import Model
from cosy.model.report import Report, build_report
from cosy.training.splits import Examples


class DevScorer:
    """Scores the dev rows, which it prepares once."""

    def __init__(self, model: Model, examples: Examples) -> None:
        self._model, self._examples = model, examples
        featurizer = model.featurizer(store=True)
        self._features = model.task.featurize(examples, featurizer, training=False)
        self._seen: dict[float | None, tuple[Report, set[str]]] = {}

    def __call__(self) -> float:
        model = self._model
        predictions = model.decode(self._examples, self._features)
        report = build_report(model.task, self._examples, predictions, model.train_language)
        score: float = report["average"][model.task.main_metric]
        self._seen[score] = report, {row["label"] for row in predictions if "label" in row}
        return score

    def report_for(self, best_score: float | None) -> Report:
        """The report of the weights that were kept, with a warning if they learnt nothing."""
        report, labels = self._seen.get(best_score) or self._seen[self()]
        if len(labels) == 1 < len({example.gold for example in self._examples}):
            progress.warn(
                f"The model answers {labels.pop()!r} for every dev row. "
                "Try more rows, more epochs or another learning_rate."
            )
        return report
