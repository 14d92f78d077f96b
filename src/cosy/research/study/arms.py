"""Expand a recipe into arms: each method at each point of each stage's grid."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from cosy.config.groups import NO_SYNTAX, MachineSettings
from cosy.errors import CosyError, listed
from cosy.research.settings import METHODS
from cosy.research.study.recipe import Axis, Choices, Recipe, Stage
from cosy.tasks.registry import make_task, resolve, unused_settings

# Adapting has a schedule of its own, which the English model's must not replace.
_SHARED_WITH_ADAPTING = {*MachineSettings.model_fields, "eval_limit"}
_SET_ELSEWHERE = {"method": "methods", "seed": "seeds", "init": "init"}


class _Point(NamedTuple):
    axis: str
    label: str
    settings: Choices


@dataclass(eq=False)
class Arm:
    """Holds what its runs share: all but the seed and, with `each_language`, the language."""

    name: str
    stage_name: str
    stage: Stage
    method: str
    place: dict[str, str]  # its label on each axis
    chosen: Choices  # the settings that the recipe or the command gave
    parent: "Arm | None" = None
    baselines: list["Arm"] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)  # those of `chosen` that do nothing here


def make_arms(recipe: Recipe, overrides: Mapping[str, object]) -> list[Arm]:
    """Return the recipe's arms, with parents before their children."""
    arms: list[Arm] = []
    for name, stage in recipe.resolved_stages().items():
        if name in METHODS or (name and name != _safe(name)):
            raise CosyError(f"Rename the stage {name!r}: use one word that is no method's name.")
        if stage.train is None or (stage.init and stage.adapt):
            raise CosyError(f"{_title(name)} needs `train`, and at most one of `init` and `adapt`.")
        arms += _stage_arms(recipe, name, stage, overrides, list(arms))
    if not any(arm.stage.test for arm in arms):
        raise CosyError("Nothing would be scored. Add `test`.")
    names = [arm.name.casefold() for arm in arms]
    if duplicates := [arm.name for arm in arms if names.count(arm.name.casefold()) > 1]:
        raise CosyError(f"Two arms are named {duplicates[0]!r}. Remove or rename one.")
    for arm in arms:
        for key, reason in arm.unused.items():
            # A recipe may pin a setting of syntax for methods that it does not run yet.
            if reason != NO_SYNTAX and all(key in o.unused for o in arms if key in o.chosen):
                raise CosyError(f"No arm would use {key}: in {arm.name}, {reason}. Leave it out.")
        arm.baselines = _baselines(arm, arms)
    return arms


def _stage_arms(
    recipe: Recipe, name: str, stage: Stage, overrides: Mapping[str, object], earlier: list[Arm]
) -> Iterator[Arm]:
    axes = [_points(axis, values) for axis, values in (recipe.grid | stage.grid).items()]
    for points, method in product(product(*axes), stage.methods):
        shared, local = dict(recipe.settings), dict(stage.settings)
        for point in points:
            (local if point.axis in stage.grid else shared).update(point.settings)
        if stage.adapt:
            shared = {key: value for key, value in shared.items() if key in _SHARED_WITH_ADAPTING}
        place = {point.axis: point.label for point in points}
        arm_name = "/".join(filter(None, [name, method, *place.values()]))
        arm = Arm(arm_name, name, stage, method, place, shared | local | dict(overrides))
        try:
            if source := stage.init or stage.adapt:
                arm.parent = _counterpart(arm, source, method, earlier)
            arm.chosen, arm.unused = _checked(arm)
        except CosyError as error:
            raise CosyError(f"{arm.name}: {error}") from None
        yield arm


def _points(axis: str, values: Axis) -> list[_Point]:
    if isinstance(values, dict):
        return [_Point(axis, _safe(label), settings) for label, settings in values.items()]
    return [_Point(axis, _safe(f"{axis}={value}"), {axis: value}) for value in values]


def _safe(label: str) -> str:
    """Make a label safe to use in a path."""
    return re.sub(r"[^\w.+=-]|^\.|^$", "_", label)


def _checked(arm: Arm) -> tuple[Choices, dict[str, str]]:
    """Return the chosen settings and the unused ones. Validating makes `1e-4` equal `0.0001`."""
    for key, place in _SET_ELSEWHERE.items():
        if key in arm.chosen:
            raise CosyError(f"a study takes {key} from the recipe's `{place}`, not from a setting.")
    inherited = {"task": arm.parent.chosen["task"]} if arm.parent and arm.stage.adapt else {}
    given = inherited | arm.chosen | {"method": arm.method}
    if "task" not in given:
        raise CosyError("the task is missing. Add `task:` under `settings:`.")
    settings = resolve(given)
    make_task(settings)
    data = [kind for kind in ("phrases", "unlabelled") if getattr(arm.stage, kind)]
    unused = unused_settings(settings.changed(init=arm.parent and arm.parent.name), data)
    chosen = {key: value for key, value in settings.flat().items() if key in given}
    return chosen, {key: reason for key, reason in unused.items() if key in given}


def _baselines(arm: Arm, arms: Sequence[Arm]) -> list[Arm]:
    """Find the arm's baselines, each named as `METHOD`, `STAGE` (same method) or `STAGE/METHOD`."""
    names = arm.stage.baseline
    baselines = []
    for name in ["plain"] * ("plain" in arm.stage.methods) if names is None else names:
        stage, _, method = name.partition("/")
        if name in METHODS:
            stage, method = arm.stage_name, name
        try:
            baselines.append(_counterpart(arm, stage, method or arm.method, arms))
        except CosyError as error:
            raise CosyError(f"The baseline of {arm.name}: {error}") from None
    return [other for other in dict.fromkeys(baselines) if other is not arm]


def _counterpart(arm: Arm, stage: str, method: str, arms: Sequence[Arm]) -> Arm:
    """Return the arm of that stage and method that agrees with `arm` on every shared axis."""
    matches = [
        other
        for other in arms
        if (other.stage_name, other.method) == (stage, method)
        and all(arm.place.get(axis, label) == label for axis, label in other.place.items())
    ]
    if len(matches) > 1:
        names = listed(other.name for other in matches)
        raise CosyError(f"it could be any of {names}. Give both stages that axis of the grid.")
    if not matches:
        raise CosyError(
            f"{_title(stage).lower()} has no matching {method} arm. Check its `methods` and "
            "`grid`, and put a stage before those that start from it."
        )
    return matches[0]


def _title(stage: str) -> str:
    return f"The stage {stage!r}" if stage else "The recipe"
