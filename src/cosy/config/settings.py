"""Build and validate the groups of a run's settings from flat names."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from cosy.config.encoders import AUTO
from cosy.config.groups import (
    DataSettings,
    Group,
    LossSettings,
    MachineSettings,
    ModelSettings,
    TrainingSettings,
)
from cosy.config.methods import METHOD_BY_TASK, METHODS
from cosy.errors import CosyError, listed

GroupT = TypeVar("GroupT", bound=Group)

GROUPS: list[type[Group]] = [
    ModelSettings,
    DataSettings,
    TrainingSettings,
    LossSettings,
    MachineSettings,
]


def register_settings(kind: type[GroupT]) -> type[GroupT]:
    """Make a plugin's group of settings available to every run."""
    GROUPS.append(kind)
    return kind


@dataclass(frozen=True)
class Settings:
    groups: Mapping[type[Group], Group]

    @classmethod
    def of(cls, values: Mapping[str, object], task_groups: Iterable[type[Group]] = ()) -> Self:
        kinds = dict.fromkeys([*GROUPS, *task_groups])
        require_known(values, [name for kind in kinds for name in kind.model_fields])
        return cls({kind: validated(kind, _fields_of(kind, values)) for kind in kinds})

    def group(self, kind: type[GroupT]) -> GroupT:
        group = self.groups[kind]
        assert isinstance(group, kind)
        return group

    @property
    def model(self) -> ModelSettings:
        return self.group(ModelSettings)

    @property
    def data(self) -> DataSettings:
        return self.group(DataSettings)

    @property
    def training(self) -> TrainingSettings:
        return self.group(TrainingSettings)

    @property
    def loss(self) -> LossSettings:
        return self.group(LossSettings)

    @property
    def machine(self) -> MachineSettings:
        return self.group(MachineSettings)

    def flat(self) -> dict[str, Any]:
        """Return every setting by name, as JSON values."""
        dumps = (group.model_dump(mode="json") for group in self.groups.values())
        return {name: value for dump in dumps for name, value in dump.items()}

    def changed(self, **values: object) -> Self:
        return self.of(self.flat() | values, self.groups)


def with_method(choices: Mapping[str, object]) -> dict[str, object]:
    """Add the settings of the chosen method, or of the automatic one, beneath the choices."""
    if (method := str(choices.get("method", AUTO))) == AUTO:
        names = (name for kind in GROUPS for name in kind.imply_syntax)
        fallback = "cosy" if any(choices.get(name) is not None for name in names) else "plain"
        method = METHOD_BY_TASK.get(str(choices.get("task")), fallback)
    if method not in METHODS:
        raise CosyError(f"There is no method {method!r}. Choose from {listed([AUTO, *METHODS])}.")
    return {**METHODS[method], **choices, "method": method}


def _fields_of(kind: type[Group], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in kind.model_fields}


def validated(kind: type[GroupT], values: Mapping[str, object]) -> GroupT:
    require_known(values, kind.model_fields)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "missing":
            raise CosyError(f"The setting {key!r} is needed. Pass --{key}.") from None
        raise CosyError(
            f"The setting {key}={problem['input']!r} is not valid. {problem['msg']}."
        ) from None


def require_known(names: Iterable[object], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name), known, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Use {listed(known, 99)}."
            raise CosyError(f"There is no setting {name!r}. {advice}")
