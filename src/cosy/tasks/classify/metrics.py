"""Score a classifier by accuracy, macro-F1 and calibration error."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from cosy.tasks.classify.calibration import calibration
from cosy.tasks.confusions import Confusion
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.metrics import Metrics, Scored

Pairs = Sequence[tuple[str, str]]  # of a gold and a predicted label


class ClassifyMetrics(Metrics[str]):
    names = ("accuracy", "macro_f1")
    main = "accuracy"

    def pairs(self, rows: Scored[str]) -> Pairs:
        return [(str(example.gold), prediction["label"]) for example, prediction in rows]

    def score(self, rows: Scored[str]) -> dict[str, float]:
        """Average macro-F1 over the labels that are gold or predicted at least once."""
        macro_f1 = fmean(scores["f1"] for scores in label_scores(self.pairs(rows)).values())
        return {"accuracy": 100 * fmean(self.are_right(rows)), "macro_f1": macro_f1}

    def are_right(self, rows: Scored[str]) -> list[bool]:
        return [gold == predicted for gold, predicted in self.pairs(rows)]

    def confusions(self, example: Example[str], prediction: Prediction) -> list[Confusion]:
        return [Confusion("mislabelled", str(example.gold), prediction["label"])]

    def baselines(self, examples: Sequence[Example[str]]) -> list[list[Prediction]]:
        majority = Counter(example.gold for example in examples).most_common(1)[0][0]
        return [[{"label": majority}] * len(examples)]

    def details(self, rows: Scored[str], per_label: bool) -> dict[str, Any]:
        by_language = defaultdict(list)
        for (example, prediction), is_right in zip(rows, self.are_right(rows), strict=True):
            by_language[example.lang].append((prediction["score"], is_right))
        errors = {lang: calibration(*zip(*row, strict=True)) for lang, row in by_language.items()}
        labels = {"labels": label_scores(self.pairs(rows))} if per_label else {}
        return {"calibration": errors, **labels}


def label_scores(pairs: Pairs) -> dict[str, dict[str, Any]]:
    predicted_for: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for gold, predicted in pairs:
        predicted_for[gold][predicted] += 1
    times_predicted = Counter(predicted for _, predicted in pairs)

    scores = {}
    for label in sorted(predicted_for.keys() | times_predicted.keys()):
        outcomes = predicted_for[label]
        times_gold = outcomes.total()
        correct = outcomes.pop(label, 0)
        confused_with, confusions = outcomes.most_common(1)[0] if outcomes else (None, 0)
        scores[label] = {
            "n": times_gold,
            "precision": 100 * correct / max(1, times_predicted[label]),
            "recall": 100 * correct / max(1, times_gold),
            "f1": 200 * correct / (times_gold + times_predicted[label]),
            "confused_with": confused_with,
            "confusions": confusions,
        }
    return scores
