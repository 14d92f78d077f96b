"""Give the tasks that a static student can learn their decoders."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from cosy.errors import CosyError
from cosy.static.decoders import (
    StaticClassifyDecoder,
    StaticDecoder,
    StaticMultilabelDecoder,
    StaticRegressDecoder,
)
from cosy.tasks.classify.task import Classify
from cosy.tasks.joint.decoder import JointDecoder
from cosy.tasks.joint.state import JointState, target_tasks
from cosy.tasks.joint.task import Joint
from cosy.tasks.multilabel.task import Multilabel
from cosy.tasks.regress.task import Regress
from cosy.tasks.task import Task


class _Classify(Classify):
    decoder_type = StaticClassifyDecoder


class _Multilabel(Multilabel):
    decoder_type = StaticMultilabelDecoder


class _Regress(Regress):
    decoder_type = StaticRegressDecoder


def _static_targets(joint: "_Joint | _JointDecoder") -> dict[str, Task[Any]]:
    assert isinstance(joint.state, JointState)
    return {k: static_task(task) for k, task in target_tasks(joint.settings, joint.state).items()}


class _JointDecoder(JointDecoder):
    @cached_property
    def targets(self) -> dict[str, Task[Any]]:
        return _static_targets(self)


class _Joint(Joint):
    decoder_type = _JointDecoder

    @cached_property
    def targets(self) -> Mapping[str, Task[Any]]:
        return _static_targets(self)


_TYPES: dict[str, type[Task[Any]]] = {
    "classify": _Classify,
    "multilabel": _Multilabel,
    "regress": _Regress,
}


def static_task(task: Task[Any]) -> Task[Any]:
    """Return the same task as a student decodes it, or refuse one that it cannot learn."""
    for target, part in task.parts.items():
        subject = f"the target {target!r}" if target else "this model"
        if part.name not in _TYPES or len(part.schema.text_names()) > 1:
            kind = "reads pairs of texts" if part.name in _TYPES else f"has the task {part.name}"
            raise CosyError(
                f"A static student learns classify, multilabel or regress on single texts, but "
                f"{subject} {kind}. Leave out --static, to distil into a small transformer."
            )
    return (_Joint if task.targets else _TYPES[task.name])(task.settings, task.state)


def decoder_of(task: Task[Any]) -> StaticDecoder:
    assert isinstance(task.decoder, StaticDecoder)
    return task.decoder
