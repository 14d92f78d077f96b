"""The typed settings, and the named methods."""

import difflib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from cosy.errors import CosyError, first_line, listed

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"

Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]
Share = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
Scorer = Literal["mlqa-extended", "mlqa", "squad"]

# These suit a run to its machine, and may differ where it goes on.
MACHINE_SETTINGS = {"device", "precision", "tokens_per_pass", "gradient_checkpointing", "trackers"}

_NO_BRANCHES: dict[str, object] = {"red_branch": False, "blue_branch": False}
_USUAL_FINE_TUNING: dict[str, object] = {
    "pooling": "first",
    "frozen_embeddings": False,
    "frozen_layers": 0,
    "label_smoothing": 0.0,
}
METHODS: dict[str, dict[str, object]] = {
    "naive": {"syntax": False, **_NO_BRANCHES, **_USUAL_FINE_TUNING},
    "plain": {"syntax": False, **_NO_BRANCHES},
    "san": _NO_BRANCHES,
    "gate": {"gate": True, **_NO_BRANCHES},
    "red": {"blue_branch": False},
    "blue": {"red_branch": False},
    "cosy": {},
    "cosy-plus": {"matching": True},
    "norm": {"norm_penalty": True, **_NO_BRANCHES},
}


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_weights(value: object) -> object:
    """From a mapping, or from `--set class_weights=[spam=5,ham=1]`."""
    if isinstance(value, list):
        return dict(str(pair).rpartition("=")[::2] for pair in value)
    if isinstance(value, dict):  # YAML reads a label such as 1 or true as no text
        return {str(k).lower() if isinstance(k, bool) else str(k): v for k, v in value.items()}
    return value


class RunSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    device: str = "auto"
    precision: Precision = "auto"


class Settings(RunSettings):
    """How a task model is trained. None leaves the choice to the task, data and encoder."""

    task: str
    method: str = "cosy"
    encoder: Name = DEFAULT_ENCODER
    parser: Name = "builtin"
    init: Name | None = None
    new_head: bool = False

    limit: PositiveInt | None = None
    eval_limit: PositiveInt | None = None
    shots: PositiveInt | None = None
    holdout: Share = 0.1
    max_length: Annotated[int, Field(ge=8)] | None = None

    epochs: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    warmup: Share = 0.1
    decay: Literal["linear", "constant"] = "linear"
    weight_decay: NonNegativeFloat = 0.0
    max_grad_norm: PositiveFloat = 1.0
    label_smoothing: Share | None = None
    frozen_layers: NonNegativeInt | None = None
    frozen_embeddings: bool = True
    pooling: Literal["mean", "first"] = "mean"
    dropout: Share = 0.1
    tokens_per_pass: PositiveInt | None = None
    gradient_checkpointing: bool = False
    class_weights: (
        Annotated[dict[str, PositiveFloat], BeforeValidator(_as_weights)]
        | Literal["balanced"]
        | None
    ) = None
    dev_metric: str | None = None
    calibrate: bool = True
    trackers: Annotated[list[str], BeforeValidator(as_list)] = []

    syntax: bool = True
    syntax_width: PositiveInt = 100
    gate: bool = False
    matching: bool = False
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
    phrase_weight: NonNegativeFloat = 1.0
    phrase_share: Share = 0.15

    stride: PositiveInt = 128
    max_question_length: PositiveInt = 64
    max_answer_length: PositiveInt = 30
    scorer: Scorer = "mlqa-extended"


class ParserSettings(RunSettings):
    """How the built-in parser's head is trained. The defaults make the shipped one."""

    trunk: Name = DEFAULT_ENCODER
    layers: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (3, 5, 7)
    words_per_language: PositiveInt = 60_000
    holdout: Share = 0.02
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 48
    learning_rate: PositiveFloat = 2.5e-3
    dropout: Share = 0.25


Kind = TypeVar("Kind", bound=BaseModel)


def resolve(chosen: Mapping[str, object]) -> Settings:
    """Defaults, then the method, then what was chosen."""
    method = str(chosen.get("method", Settings.model_fields["method"].default))
    if method not in METHODS:
        raise CosyError(f"There is no method {method!r}. Choose from {listed(METHODS)}.")
    return validated(Settings, {**METHODS[method], **chosen})


def gathered(config: str | os.PathLike[str] | None, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """What a caller chose: the file, then `set={...}`, then each keyword that is not None."""
    given = {key: value for key, value in keywords.items() if value is not None}
    assigned = given.pop("set", {})
    return {**read_config(Path(config).expanduser() if config else None), **assigned, **given}


def validated(kind: type[Kind], values: Mapping[str, object]) -> Kind:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(key, kind.model_fields, n=1)
            hint = (
                f"Did you mean {close[0]!r}?" if close else f"Use {listed(kind.model_fields, 99)}."
            )
            raise CosyError(f"There is no setting {key!r}. {hint}") from None
        if problem["type"] == "missing":
            raise CosyError(f"The setting {key!r} is needed. Pass --{key}.") from None
        raise CosyError(
            f"The setting {key}={problem['input']!r} is not valid. {problem['msg']}."
        ) from None


def read_config(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        values = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise CosyError(f"Cannot read the settings in {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise CosyError(f"{place}: not valid YAML ({first_line(error)}).") from None
    if not isinstance(values, dict | None):
        raise CosyError(f"{path} must hold `setting: value` lines.")
    return values or {}


def split_pairs(pairs: Iterable[str], flag: str) -> dict[str, str]:
    """`KEY=VALUE` words from the command line."""
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise CosyError(f"{flag} takes KEY=VALUE, but got {pair!r}.")
        values[key.strip()] = value
    return values


def parse_assignments(pairs: Iterable[str]) -> dict[str, object]:
    """`--set` values stay text for the model to convert, except null and [lists]."""
    values: dict[str, object] = {}
    for key, value in split_pairs(pairs, "--set").items():
        if value.startswith("[") and value.endswith("]"):
            values[key] = [item.strip() for item in value[1:-1].split(",") if item.strip()]
        else:
            values[key] = None if value.lower() in {"null", "none"} else value
    return values
