"""The tasks by name, and what is made from all of them together."""

from collections.abc import Mapping
from typing import Any

from cosy.config.settings import Settings, with_method
from cosy.errors import CosyError, listed
from cosy.io.read.columns import Columns
from cosy.io.read.sources import Reader
from cosy.tasks.base import Task
from cosy.tasks.classify.task import Classify
from cosy.tasks.multilabel.task import Multilabel
from cosy.tasks.nli.task import Nli
from cosy.tasks.qa.task import Qa
from cosy.tasks.regress.task import Regress
from cosy.tasks.tag.task import Tag

TASKS: dict[str, type[Task[Any]]] = {
    "classify": Classify,
    "nli": Nli,
    "qa": Qa,
    "tag": Tag,
    "multilabel": Multilabel,
    "regress": Regress,
}


def resolve(chosen: Mapping[str, object]) -> Settings:
    """Defaults, then the method, then what was chosen. One file may serve several tasks, so the
    settings of any task are taken."""
    groups = [task.own_settings for task in TASKS.values() if task.own_settings]
    return Settings.of(with_method(chosen), groups)


def make_task(settings: Settings) -> Task[Any]:
    if (name := settings.model.task) not in TASKS:
        raise CosyError(f"There is no task {name!r}. Choose from {listed(TASKS)}.")
    return TASKS[name](settings)


def make_reader(
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Reader:
    """It knows the columns of every task, since a file may hold those of several."""
    columns = Columns.union(kind.columns for kind in TASKS.values())
    label_map = {str(old): str(new) for old, new in (map_label or {}).items()}
    return Reader(
        columns=columns.renamed(column or {}), lang=lang, label_map=label_map, encoding=encoding
    )
