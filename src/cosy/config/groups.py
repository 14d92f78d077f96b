"""Declare the settings, in groups. Each name is unique, so users give it without its group.

None leaves the choice to `config.defaults`. docs/settings.md explains each setting.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from cosy.config.encoders import AUTO, XLM_R
from cosy.config.sources import split_pairs


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_codes(value: object) -> object:
    """Read language codes from `de,sw` or a list, in which YAML turns Norwegian `no` into false."""
    if not isinstance(values := as_list(value), list | tuple | set):
        return value
    names = ",".join("no" if name is False else str(name) for name in values)
    return [name.strip() for name in names.split(",") if name.strip()]


def _as_weights(value: object) -> object:
    """Read class weights from a mapping, or from `--set class_weights=[spam=5,ham=1]`."""
    if isinstance(value, list):
        return dict(str(pair).rpartition("=")[::2] for pair in value)
    if isinstance(value, dict):  # YAML does not read a label such as 1 or true as a string
        return {str(k).lower() if isinstance(k, bool) else str(k): v for k, v in value.items()}
    return value


def _as_targets(value: object) -> object:
    """Read targets from a mapping, or from `COLUMN=TASK` pairs."""
    if isinstance(pairs := as_list(value), list | tuple):
        return split_pairs(map(str, pairs), "--target")
    return value


Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
ClassWeights = Annotated[dict[str, PositiveFloat], BeforeValidator(_as_weights)]

Targets = Annotated[
    dict[str, Literal["classify", "multilabel", "regress", "tag"]],
    BeforeValidator(_as_targets),
    Field(min_length=1),
]

JOINT = "joint"  # the task of a model with targets
NO_SYNTAX = "the model has no syntax (--method cosy adds it)"


class Group(BaseModel):
    """A task or a plugin declares its own settings in a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    imply_syntax: ClassVar[tuple[str, ...]] = ()  # giving one makes `auto` choose `cosy`
    kept_by_adapt: ClassVar[tuple[str, ...]] = ()

    def unused(self, run: Mapping[str, Any]) -> dict[str, str]:
        """Map each setting that would do nothing to the reason.

        `run` has every setting, and a true value for each kind of data that was given.
        """
        return {}

    def adapt_defaults(self) -> dict[str, object]:
        """Return the defaults of `cosy adapt` that this group's values call for."""
        return {}


class ModelSettings(Group):
    """These define the network. The manifest saves them under names of its own."""

    imply_syntax = ("parser", "syntax", "syntax_width", "gate")

    task: str
    target: Targets | None = None
    method: str = AUTO
    encoder: Name = AUTO
    second_encoder: Name | None = None
    parser: Name = "builtin"
    clean: bool | Literal["characters"] = True
    max_length: Annotated[int, Field(ge=8)] | None = None
    text_prefix: str | None = None
    pooling: Literal["mean", "first", "published"] | None = None
    syntax: bool = True
    syntax_width: PositiveInt = 100
    gate: bool = False
    matching: bool = False
    pairs_apart: bool | None = None

    def unused(self, run: Mapping[str, Any]) -> dict[str, str]:
        names = ["syntax_width", "gate", *([] if run.get("phrases") else ["parser"])]
        return {} if self.syntax else dict.fromkeys(names, NO_SYNTAX)


class DataSettings(Group):
    """These select the rows that a run uses."""

    limit: PositiveInt | None = None
    eval_limit: PositiveInt | None = None
    shots: PositiveInt | None = None
    holdout: Share | None = None
    label_names: bool | None = None
    languages: Annotated[list[str], BeforeValidator(_as_codes)] | None = None


class TrainingSettings(Group):
    """These control initialisation and optimisation."""

    imply_syntax = ("fusion_start",)
    kept_by_adapt = (
        "weight_decay", "max_grad_norm", "dropout", "dev_metric", "calibrate", "frozen_layers",
        "frozen_embeddings",
    )  # fmt: skip

    seed: Seed = 0
    init: Name | None = None
    new_head: bool = False
    head_start: Literal["linear", "random"] = "linear"
    fusion_start: Literal["identity", "random"] = "identity"
    epochs: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    head_rate_factor: PositiveFloat | None = None
    warmup: Share = 0.1
    decay: Literal["linear", "constant"] = "linear"
    weight_decay: NonNegativeFloat = 0.0
    max_grad_norm: PositiveFloat = 1.0
    frozen_layers: NonNegativeInt | None = None
    frozen_embeddings: bool = True
    token_masking: Share | None = None
    dropout: Share = 0.1
    dev_metric: str | None = None
    calibrate: bool = True
    self_training: bool | None = None

    def unused(self, run: Mapping[str, Any]) -> dict[str, str]:
        needs = {
            "fusion_start": ("syntax", NO_SYNTAX),
            "new_head": ("init", "there is no --init"),
            "self_training": ("unlabelled", "there is no --unlabelled"),
        }
        return {name: reason for name, (need, reason) in needs.items() if not run.get(need)}


class LossSettings(Group):
    imply_syntax = ("counterfactual_weight",)
    kept_by_adapt = ("label_smoothing", "class_weights", "counterfactual_weight")

    label_smoothing: Share | None = None
    class_weights: ClassWeights | Literal["balanced"] | None = None
    counterfactual_weight: NonNegativeFloat = 0.1


class MachineSettings(Group):
    """These fit a run to its machine, and may change when it is resumed."""

    device: str = "auto"
    precision: Precision = "auto"
    threads: PositiveInt | None = None
    tokens_per_pass: PositiveInt | None = None
    frozen_cache_mb: NonNegativeInt = 1024
    gradient_checkpointing: bool = False
    trackers: Annotated[list[str], BeforeValidator(as_list)] = []


class ParserSettings(Group):
    """These control the training of the parser's head. The defaults give the built-in parser."""

    seed: Seed = 0
    device: str = "auto"
    precision: Precision = "auto"
    trunk: Name = XLM_R
    layers: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (3, 5, 7)
    words_per_language: PositiveInt = 60_000
    holdout: Share = 0.02
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 48
    learning_rate: PositiveFloat = 2.5e-3
    dropout: Share = 0.25
