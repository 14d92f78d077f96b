"""For each task: its examples, features, decoding and scores."""

from typing import Any

from cosy.errors import CosyError, listed
from cosy.settings import Settings
from cosy.tasks.base import Task
from cosy.tasks.classify import Classify
from cosy.tasks.nli import Nli
from cosy.tasks.qa import Qa

TASKS: dict[str, type[Task[Any]]] = {"nli": Nli, "classify": Classify, "qa": Qa}


def make_task(settings: Settings) -> Task[Any]:
    if settings.task not in TASKS:
        raise CosyError(f"There is no task {settings.task!r}. Choose from {listed(TASKS)}.")
    return TASKS[settings.task](settings)
