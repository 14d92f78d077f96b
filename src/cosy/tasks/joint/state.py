"""Define the state of a task with several targets, and build the task of each target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeAlias

from pydantic import Field

from cosy.config.settings import Settings
from cosy.tasks.classify.task import Classify
from cosy.tasks.examples import Example, Examples
from cosy.tasks.joint.cooccurrence import Cooccurrence
from cosy.tasks.multilabel.task import Multilabel
from cosy.tasks.regress.task import Regress
from cosy.tasks.state import TaskPart, TaskState
from cosy.tasks.tag.task import Tag
from cosy.tasks.task import Task

Golds: TypeAlias = dict[str, Any]  # by column, for the targets that a row has

_TYPES: dict[str, type[Task[Any]]] = {
    "classify": Classify,
    "multilabel": Multilabel,
    "regress": Regress,
    "tag": Tag,
}


class JointState(TaskState):
    targets: dict[str, TaskState] = Field(default={}, exclude=True)  # each is saved with its head
    cooccurrences: tuple[Cooccurrence, ...] = ()

    def uncalibrated(self) -> Self:
        return self.changed(targets={k: state.uncalibrated() for k, state in self.targets.items()})


class JointPart(TaskPart):
    state: JointState

    @cached_property
    def targets(self) -> dict[str, Task[Any]]:
        return target_tasks(self.settings, self.state)


def target_tasks(settings: Settings, state: JointState) -> dict[str, Task[Any]]:
    """Return each column's task, with those of the run's settings that apply to it."""
    names, weights = settings.model.target or {}, settings.loss.class_weights
    metric = settings.training.dev_metric
    is_known = any(metric in _TYPES[name].metrics_type.names for name in names.values())
    all_labels = {label for target in state.targets.values() for label in target.labels}
    tasks = {}
    for column, name in names.items():
        kind, own = _TYPES[name], dict[str, object](task=name, target=None)
        own_state = state.targets.get(column, kind.initial_state)
        if is_known and metric not in kind.metrics_type.names:
            own["dev_metric"] = None
        if "label_names" in kind.unused_settings:
            own["label_names"] = False
        if isinstance(weights, dict):
            others = all_labels.difference(own_state.labels)
            own["class_weights"] = {k: v for k, v in weights.items() if k not in others}
        tasks[column] = kind(settings.changed(**own), own_state)
    return tasks


def examples_of_target(column: str, examples: Sequence[Example[Golds]]) -> Examples:
    """Return the examples that have the target, with its gold answer alone."""
    return [replace(e, gold=e.gold[column]) for e in examples if e.gold and column in e.gold]
