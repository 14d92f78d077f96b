"""Defines a task's metrics, which compare predictions with gold answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeAlias

import numpy as np

from cosy.arrays import Floats
from cosy.tasks.examples import Example, Gold, Prediction
from cosy.tasks.state import TaskPart

Scored: TypeAlias = Sequence[tuple[Example[Gold], Prediction]]


class Metrics(TaskPart, ABC, Generic[Gold]):
    names: ClassVar[tuple[str, ...]]
    main: ClassVar[str]
    errors: ClassVar[tuple[str, ...]] = ()  # these are in the data's units, and lower is better

    @abstractmethod
    def score(self, rows: Scored[Gold]) -> dict[str, float]:
        """Return each metric, as a percentage unless it is an error."""

    def are_right(self, rows: Scored[Gold]) -> list[bool]:
        return [self.score([row])[self.names[0]] == 100 for row in rows]

    def counts(self, rows: Scored[Gold]) -> Floats:
        """Return the `[rows, counts]` sufficient statistics that confidence intervals resample."""
        return np.array([[self.score([row])[self.main]] for row in rows])

    @staticmethod
    def score_of_counts(means: Floats) -> Floats:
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
