"""Define the task of a model with several targets, and its exact match."""

from collections.abc import Mapping
from functools import cached_property
from statistics import fmean
from typing import Any

from cosy.config.defaults import TaskDefaults
from cosy.tasks.joint.decoder import JointDecoder
from cosy.tasks.joint.schema import JointSchema
from cosy.tasks.joint.state import Golds, JointPart, JointState, examples_of_target, target_tasks
from cosy.tasks.metrics import Metrics, Scored
from cosy.tasks.task import Task


class JointMetrics(JointPart, Metrics[Golds]):
    names = ("exact_match",)
    main = "exact_match"

    def score(self, rows: Scored[Golds]) -> dict[str, float]:
        return {"exact_match": 100 * fmean(self.are_right(rows))}

    def are_right(self, rows: Scored[Golds]) -> list[bool]:
        """Count a row as right if every target that it has is right."""
        return [
            all(
                all(task.metrics.are_right(rows_of_target(column, [row])))
                for column, task in self.targets.items()
            )
            for row in rows
        ]


def rows_of_target(column: str, rows: Scored[Golds]) -> Scored[Any]:
    return [
        (own, prediction[column])
        for example, prediction in rows
        for own in examples_of_target(column, [example])
    ]


class Joint(Task[Golds]):
    """Each target is a task of its own, with its own head. This task reads and decodes them all."""

    state: JointState
    schema_type, decoder_type, metrics_type = JointSchema, JointDecoder, JointMetrics
    initial_state = JointState()
    hub_tag = "text-classification"

    @cached_property
    def targets(self) -> Mapping[str, Task[Any]]:
        return target_tasks(self.settings, self.state)

    @property
    def dev_metric(self) -> str:
        return "mean score"

    @property
    def unused_settings(self) -> tuple[str, ...]:  # type: ignore[override]
        unused = set.intersection(*(set(task.unused_settings) for task in self.targets.values()))
        return tuple(sorted({*unused, "pairs_apart"}))

    @property
    def defaults(self) -> TaskDefaults:  # type: ignore[override]
        each = [task.defaults for task in self.targets.values()]
        kinds = {defaults.predicts for defaults in each}
        return TaskDefaults(
            predicts="labels" if "labels" in kinds else "number" if "number" in kinds else None,
            epoch_factor=max(defaults.epoch_factor for defaults in each),
            has_spans=any(defaults.has_spans for defaults in each),
        )
