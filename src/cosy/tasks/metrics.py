"""Define a task's metrics, and precision, recall and F1 over sets of spans or labels."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np

from cosy.arrays import Floats
from cosy.tasks.confusions import Confusion
from cosy.tasks.examples import Example, Gold, Prediction
from cosy.tasks.state import TaskPart

Scored: TypeAlias = Sequence[tuple[Example[Gold], Prediction]]
Item = TypeVar("Item")


class Metrics(TaskPart, ABC, Generic[Gold]):
    names: ClassVar[tuple[str, ...]]
    main: ClassVar[str]
    errors: ClassVar[tuple[str, ...]] = ()  # these are in the data's units, and lower is better

    @abstractmethod
    def score(self, rows: Scored[Gold]) -> dict[str, float]:
        """Return each metric, as a percentage unless it is an error."""

    def are_right(self, rows: Scored[Gold]) -> list[bool]:
        return [self.score([row])[self.names[0]] == 100 for row in rows]

    def are_answers_right(self, rows: Scored[Gold]) -> list[bool]:
        """Judge each answer of every row, in the order of the decoder's `answer_scores`."""
        return self.are_right(rows)

    def confusions(self, example: Example[Gold], prediction: Prediction) -> list[Confusion]:
        """Return what is wrong in a wrong row, if the task has labels."""
        return []

    def counts(self, rows: Scored[Gold]) -> Floats:
        """Return the `[rows, counts]` sufficient statistics that confidence intervals resample."""
        return np.array([[self.score([row])[self.main]] for row in rows])

    @staticmethod
    def score_of_counts(means: Floats, /) -> Floats:
        """Compute the main metric, `[...]`, from `[..., counts]` averaged over some rows."""
        return means[..., 0]

    def baselines(self, examples: Sequence[Example[Gold]]) -> list[list[Prediction]]:
        """Return the predictions of each trivial baseline, such as the majority label."""
        return []

    def baseline_score(self, examples: Sequence[Example[Gold]]) -> float | None:
        """Return the main metric of the best trivial baseline."""
        scored = (list(zip(examples, rows, strict=True)) for rows in self.baselines(examples))
        return max((self.score(rows)[self.main] for rows in scored), default=None)

    def details(self, rows: Scored[Gold], per_label: bool) -> dict[str, Any]:
        """Return further entries for a report, over all languages."""
        return {}


def match_counts(gold: Set[Item], predicted: Set[Item]) -> tuple[int, int, int]:
    """Return the numbers of correct, predicted and gold items."""
    return len(gold & predicted), len(predicted), len(gold)


def f1_score(counts: Floats) -> Floats:
    """Compute F1 as a percentage, `[...]`, from `[..., 3]` match counts."""
    return _percent(2 * counts[..., 0], counts[..., 1] + counts[..., 2])


def prf_scores(counts: Floats) -> dict[str, float]:
    """Compute precision, recall and F1 from match counts."""
    correct, predicted, gold = counts
    return {
        "f1": float(f1_score(counts)),
        "precision": float(_percent(correct, predicted)),
        "recall": float(_percent(correct, gold)),
    }


def scores_by_label(
    pairs: Iterable[tuple[Set[Item], Set[Item]]], label_of: Callable[[Item], str]
) -> dict[str, dict[str, Any]]:
    """Score each label that occurs among the rows' gold or predicted items."""
    correct, predicted, gold = Counter[str](), Counter[str](), Counter[str]()
    for gold_items, predicted_items in pairs:
        correct.update(map(label_of, gold_items & predicted_items))
        predicted.update(map(label_of, predicted_items))
        gold.update(map(label_of, gold_items))
    counts = {label: (correct[label], predicted[label], gold[label]) for label in predicted | gold}
    return {
        label: {"n": gold[label], **prf_scores(np.array(counts[label]))} for label in sorted(counts)
    }


def _percent(part: Floats, whole: Floats) -> Floats:
    return np.asarray(100 * part / np.where(whole > 0, whole, 1))
