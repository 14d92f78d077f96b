"""Read and validate a study's recipe, which is a YAML file."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from cosy.config.groups import as_list
from cosy.config.sources import read_config
from cosy.errors import CosyError, listed
from cosy.tasks.qa.settings import Scorer
from cosy.tasks.registry import resolve

Names = Annotated[list[str], BeforeValidator(as_list)]
Choices = dict[str, Any]  # settings, which are validated after a run's are merged
Axis = Annotated[list[Any] | dict[str, Choices], Field(min_length=1)]

LANG = "{lang}"


class _StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class DataNames(_StrictModel):
    """These name data sources, in which `{lang}` stands for each of `languages`."""

    data: Annotated[Names, Field(min_length=1)]
    languages: Names = []

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, value: object) -> object:
        return {"data": value} if isinstance(value, str | list) else value

    def names(self, lang: str | None) -> list[str]:
        """Fill in `{lang}`. `lang` is the run's language, if its stage has `each_language`."""
        languages = self.languages or [lang or LANG]
        filled = (name.replace(LANG, code) for name in self.data for code in languages)
        return list(dict.fromkeys(filled))


class TestSet(DataNames):
    scorer: Scorer | None = None
    whole: bool = False  # ignores `eval_limit`
    limit: PositiveInt | None = None  # overrides `eval_limit`

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.whole and self.limit:
            raise ValueError("give `whole` or `limit`, not both")
        return self


def _named_tests(value: object) -> object:
    return value if isinstance(value, dict) and "data" not in value else {"test": value}


class _StageDefaults(_StrictModel):
    """A recipe may set these fields once for all its stages."""

    methods: Annotated[Names, Field(min_length=1)] = ["plain", "cosy"]
    settings: Choices = {}
    grid: dict[str, Axis] = {}
    train: DataNames | None = None
    dev: DataNames | None = None
    phrases: DataNames | None = None
    unlabelled: DataNames | None = None
    test: Annotated[dict[str, TestSet], BeforeValidator(_named_tests)] = {}
    lang: str | None = None
    column: dict[str, str] = {}
    baseline: Names | None = None
    probe: Names = []


class Stage(_StageDefaults):
    init: str | None = None
    adapt: str | None = None
    each_language: Names = []


class Published(_StrictModel):
    """These are a paper's scores. A column is a language, `average` or a metric's average."""

    columns: list[str]
    arms: dict[str, list[float | None]]

    @model_validator(mode="after")
    def _check_row_lengths(self) -> Self:
        if wrong := [arm for arm, row in self.arms.items() if len(row) != len(self.columns)]:
            raise ValueError(f"{listed(wrong)} must have {len(self.columns)} figures")
        return self


class Recipe(_StageDefaults):
    title: str = "Study"
    departures: list[str] = []
    seeds: Annotated[list[int], Field(min_length=1)] = [0, 1, 2]
    stages: dict[str, Stage] = {}
    published: dict[str, Published] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_config(path))
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
            if problem["type"] == "extra_forbidden":
                advice = _unknown_key_hint(str(problem["loc"][-1]))
                raise CosyError(f"{path}: {place} does not belong there. {advice}") from None
            raise CosyError(f"{path}: {place} is not valid. {problem['msg']}.") from None

    def resolved_stages(self) -> dict[str, Stage]:
        """Return the stages with the recipe's defaults filled in, except `settings` and `grid`."""
        stages = {}
        for name, stage in (self.stages or {"": Stage()}).items():
            excluded = {"settings", "grid", *stage.model_fields_set}
            excluded |= {"train", "dev", "phrases", "unlabelled"} if stage.adapt else set()
            inherited = [key for key in _StageDefaults.model_fields if key not in excluded]
            stages[name] = stage.model_copy(update={key: getattr(self, key) for key in inherited})
        return stages


def _unknown_key_hint(key: str) -> str:
    known = {**Recipe.model_fields, **Stage.model_fields, **TestSet.model_fields}
    if key in known:
        return "See docs/research.md for its place."
    close = difflib.get_close_matches(key, known, n=1, cutoff=0.8)
    if key in resolve({"task": ""}).flat() and not close:
        return "Put it under `settings:`."
    return f"Did you mean {close[0]!r}?" if close else f"The keys are {listed(known, 99)}."
