"""List the tasks by name, and build what depends on all of them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cosy.config.settings import Settings, with_method
from cosy.errors import CosyError, listed
from cosy.io.read.columns import Columns
from cosy.io.read.sources import Reader
from cosy.tasks.classify.task import Classify
from cosy.tasks.multilabel.task import Multilabel
from cosy.tasks.nli.task import Nli
from cosy.tasks.qa.task import Qa
from cosy.tasks.regress.task import Regress
from cosy.tasks.tag.task import Tag
from cosy.tasks.task import Task

TASKS: dict[str, type[Task[Any]]] = {
    "classify": Classify,
    "nli": Nli,
    "qa": Qa,
    "tag": Tag,
    "multilabel": Multilabel,
    "regress": Regress,
}


def resolve(choices: Mapping[str, object], inherited: Mapping[str, object] = {}) -> Settings:
    """Validate the choices, laid over a saved model's settings or else those of their method."""
    groups = [task.settings_group for task in TASKS.values() if task.settings_group]
    values = {**inherited, **choices}
    is_saved_method = "method" in inherited and "method" not in choices
    return Settings.of(values if is_saved_method else with_method(values), groups)


def task_type(name: str) -> type[Task[Any]]:
    if name not in TASKS:
        raise CosyError(f"There is no task {name!r}. Choose from {listed(TASKS)}.")
    return TASKS[name]


def make_task(settings: Settings) -> Task[Any]:
    kind = task_type(settings.model.task)
    task = kind(settings, kind.initial_state)
    metrics = [name for name in task.metrics.names if name not in task.metrics.errors]
    if task.dev_metric not in metrics:
        raise CosyError(
            f"{task.name} has no dev_metric {task.dev_metric!r}. Choose from {listed(metrics)}."
        )
    return task


def unused_settings(settings: Settings, data: Collection[str]) -> dict[str, str]:
    """Map each setting that would do nothing to the reason. `data` names the kinds given.

    A setting that turns something off is never listed, since the run does as it asks.
    """
    task, run = task_type(settings.model.task), dict.fromkeys(data, True) | settings.flat()
    others = {kind.settings_group for kind in TASKS.values()} - {task.settings_group}
    names = [*task.unused_settings, *(n for group in others if group for n in group.model_fields)]
    reasons = dict.fromkeys(names, f"the task is {settings.model.task}")
    for group in settings.groups.values():
        reasons |= group.unused(run)
    return {name: reason for name, reason in reasons.items() if run[name]}


def make_reader(
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Reader:
    """Return a reader that knows every task's columns, since a file may hold those of several."""
    columns = Columns.union(kind.schema_type.columns for kind in TASKS.values())
    label_map = {str(old): str(new) for old, new in (map_label or {}).items()}
    return Reader(
        columns=columns.renamed(column or {}), lang=lang, label_map=label_map, encoding=encoding
    )
