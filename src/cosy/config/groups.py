"""The settings, in groups. Each name is unique, so users give them with no group.

None leaves the choice to the task, the data and the encoder. docs/settings.md explains each.
"""

from pathlib import Path
from typing import Annotated, Literal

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


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_codes(value: object) -> object:
    """From `de,sw`, or from a list, in which YAML reads Norwegian's `no` as false."""
    if not isinstance(values := as_list(value), list | tuple | set):
        return value
    names = ",".join("no" if name is False else str(name) for name in values)
    return [name.strip() for name in names.split(",") if name.strip()]


def _as_weights(value: object) -> object:
    """From a mapping, or from `--set class_weights=[spam=5,ham=1]`."""
    if isinstance(value, list):
        return dict(str(pair).rpartition("=")[::2] for pair in value)
    if isinstance(value, dict):  # YAML reads a label such as 1 or true as no text
        return {str(k).lower() if isinstance(k, bool) else str(k): v for k, v in value.items()}
    return value


Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
ClassWeights = Annotated[dict[str, PositiveFloat], BeforeValidator(_as_weights)]


class Group(BaseModel):
    """A task with settings of its own declares them in a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ModelSettings(Group):
    """What a model is. These and its task's own are all that its saved format depends on."""

    task: str
    method: str = AUTO
    encoder: Name = AUTO
    second_encoder: Name | None = None
    parser: Name = "builtin"
    max_length: Annotated[int, Field(ge=8)] | None = None
    text_prefix: str | None = None
    pooling: Literal["mean", "first", "published"] | None = None
    syntax: bool = True
    syntax_width: PositiveInt = 100
    gate: bool = False
    matching: bool = False
    pairs_apart: bool | None = None


class DataSettings(Group):
    """Which rows a run uses."""

    limit: PositiveInt | None = None
    eval_limit: PositiveInt | None = None
    shots: PositiveInt | None = None
    holdout: Share | None = None
    label_names: bool | None = None
    languages: Annotated[list[str], BeforeValidator(_as_codes)] | None = None


class TrainingSettings(Group):
    """Where the weights start, and how they move."""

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


class LossSettings(Group):
    """What is minimised."""

    label_smoothing: Share | None = None
    class_weights: ClassWeights | Literal["balanced"] | None = None

    red_branch: bool = True
    blue_branch: bool = True
    norm_penalty: bool = False
    counterfactual_weight: NonNegativeFloat = 0.1
    counterfactual_scale: Literal["mean", "sum"] = "mean"
    rewire: bool = False
    draws: PositiveInt = 1
    redraw_to: Literal["random", "padding"] = "random"
    redraw_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    extra_loss: str | None = None

    meta: bool = False
    inner_rate: PositiveFloat = 1e-4
    first_order: bool = False
    phrase_weight: NonNegativeFloat = 0.02
    phrase_share: Share = 0.15


class MachineSettings(Group):
    """These suit a run to its machine, and may differ where it goes on."""

    device: str = "auto"
    precision: Precision = "auto"
    tokens_per_pass: PositiveInt | None = None
    frozen_cache_mb: NonNegativeInt = 1024
    gradient_checkpointing: bool = False
    trackers: Annotated[list[str], BeforeValidator(as_list)] = []


class ParserSettings(Group):
    """How the built-in parser's head is trained. The defaults make the shipped one."""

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
