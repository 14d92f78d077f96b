"""List the tasks by name, and build what depends on all of them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cosy.config.groups import JOINT
from cosy.config.settings import Settings, with_method
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.sources import Reader
from cosy.nn.outputs import head_name
from cosy.tasks.classify.task import Classify
from cosy.tasks.joint.task import Joint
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

_RESERVED = {"", "id", "lang", "text", "text_pair", "tokens", "error", "truncated"}


def resolve(choices: Mapping[str, object], inherited: Mapping[str, object] = {}) -> Settings:
    """Validate the choices, laid over a saved model's settings or else those of their method."""
    groups = [task.settings_group for task in TASKS.values() if task.settings_group]
    values = {**inherited, **choices}
    if values.get("target") is not None and values.setdefault("task", JOINT) != JOINT:
        raise CosyError("--target names the task of each column, so leave out --task.")
    is_saved_method = "method" in inherited and "method" not in choices
    return Settings.of(values if is_saved_method else with_method(values), groups)


def task_type(name: str) -> type[Task[Any]]:
    if name == JOINT:
        return Joint
    if name not in TASKS:
        raise CosyError(f"There is no task {name!r}. Choose from {listed(TASKS)}.")
    return TASKS[name]


def make_task(settings: Settings) -> Task[Any]:
    kind = task_type(settings.model.task)
    task = kind(settings, kind.initial_state)
    if kind is Joint:
        _check_target_names(list(task.targets))
    for part in task.parts.values():
        metrics = [name for name in part.metrics.names if name not in part.metrics.errors]
        if part.dev_metric not in metrics:
            raise CosyError(
                f"{part.name} has no dev_metric {part.dev_metric!r}. Choose from {listed(metrics)}."
            )
    return task


def _check_target_names(columns: Sequence[str]) -> None:
    if not columns:
        raise CosyError("A joint model needs its targets. Pass --target COLUMN=TASK for each.")
    heads = [head_name(column_key(column)) for column in columns]
    for column, head in zip(columns, heads, strict=True):
        if column_key(column) in _RESERVED or heads.count(head) > 1:
            raise CosyError(
                f"A target cannot be called {quoted(column)}, since another column or a "
                "prediction has that name. Rename the column."
            )


def unused_settings(settings: Settings, data: Collection[str]) -> dict[str, str]:
    """Map each setting that would do nothing to the reason. `data` names the kinds given.

    A setting that turns something off is never listed, since the run does as it asks.
    """
    task, run = make_task(settings), dict.fromkeys(data, True) | settings.flat()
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
