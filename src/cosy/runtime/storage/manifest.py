"""Defines `cosy.json`, which says what a saved model is.

The schema is independent of the settings and methods. `from_settings` and `to_settings` are the
only places where the two meet, so either can be renamed without breaking a saved model.
"""

import json
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, field_validator

from cosy.config.groups import ModelSettings
from cosy.errors import CosyError, first_line
from cosy.nn.outputs import MAIN_HEAD
from cosy.runtime.storage.folder import MANIFEST
from cosy.runtime.storage.migrations import migrate
from cosy.tasks.min_scores import MinScores
from cosy.version import __version__

FORMAT_VERSION = 4

_CLEANING: dict[str, Any] = {"none": False, "characters": "characters", "full": True}


class EncoderRecord(BaseModel):
    name: str
    second_name: str | None
    text_prefix: str
    max_length: int = Field(ge=8)
    pooling: Literal["mean", "first", "published"]
    is_bi_encoder: bool
    matching: bool
    cleaning: Literal["none", "characters", "full"]


class SyntaxRecord(BaseModel):
    width: int = Field(gt=0)
    gate: bool
    parser: str
    parser_identity: str
    tags: tuple[str, ...]
    relations: tuple[str, ...]


class HeadRecord(BaseModel):
    task: str
    target: str | None = None  # its column, in a joint model
    labels: list[str]
    state: dict[str, Any]
    options: dict[str, Any]  # the task's own settings


class Export(BaseModel):
    int8: bool
    pad_id: int
    parser_pad_id: int
    is_cut: bool = False  # to a smaller vocabulary


class StaticRecord(BaseModel):
    """Describes a student with no transformer, whose table is in the weights file."""

    usual_sentences: int = Field(ge=0)
    usual_evidence: FiniteFloat = Field(ge=0)
    widths: dict[str, int]  # of each head's outputs, in the table's order
    distance_quantiles: tuple[FiniteFloat, ...] = Field(min_length=1)
    fallback_below: dict[str, FiniteFloat]  # by head


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    cosy_version: str = __version__
    encoder: EncoderRecord
    syntax: SyntaxRecord | None
    heads: dict[str, HeadRecord]
    train_language: str
    columns: dict[str, str] = {}
    export: Export | None = None
    static: StaticRecord | None = None
    min_scores: dict[str, MinScores] = {}  # by head
    files: list[str]
    checksums: dict[str, str]
    # These only record the training. Any entry may be absent, or unknown to this release.
    method: str
    settings: dict[str, Any] = {}
    training: dict[str, Any] = {}

    @field_validator("heads")
    @classmethod
    def _has_main_head(cls, heads: dict[str, HeadRecord]) -> dict[str, HeadRecord]:
        if MAIN_HEAD not in heads:
            raise ValueError(f"there is no head {MAIN_HEAD!r}")
        return heads

    @property
    def head(self) -> HeadRecord:
        return self.heads[MAIN_HEAD]

    @classmethod
    def from_settings(cls, model: ModelSettings, parser: dict[str, Any], **fields: Any) -> Self:
        encoder = {
            "name": model.encoder,
            "second_name": model.second_encoder,
            "text_prefix": model.text_prefix,
            "max_length": model.max_length,
            "pooling": model.pooling,
            "is_bi_encoder": model.pairs_apart,
            "matching": model.matching,
            "cleaning": next(name for name in _CLEANING if _CLEANING[name] == model.clean),
        }
        layers = {"width": model.syntax_width, "gate": model.gate, "parser": model.parser}
        syntax = layers | parser if model.syntax else None
        return cls.model_validate(
            {"encoder": encoder, "syntax": syntax, "method": model.method, **fields}
        )

    def to_settings(self) -> ModelSettings:
        encoder, syntax = self.encoder, self.syntax
        targets: Any = {head.target: head.task for head in self.heads.values() if head.target}
        layers: dict[str, Any] = {}
        if syntax:
            layers = {"syntax_width": syntax.width, "gate": syntax.gate, "parser": syntax.parser}
        return ModelSettings(
            task=self.head.task,
            target=targets or None,
            method=self.method,
            encoder=encoder.name,
            second_encoder=encoder.second_name,
            text_prefix=encoder.text_prefix,
            max_length=encoder.max_length,
            pooling=encoder.pooling,
            pairs_apart=encoder.is_bi_encoder,
            matching=encoder.matching,
            clean=_CLEANING[encoder.cleaning],
            syntax=syntax is not None,
            **layers,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            values = json.loads(path.read_bytes())
            if (version := values["format_version"]) > FORMAT_VERSION:
                raise CosyError(
                    f"{folder} has model format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade cosy."
                )
            manifest = cls.model_validate(migrate(values))
        except (FileNotFoundError, NotADirectoryError):
            raise CosyError(
                f"There is no model in {folder}: it has no {MANIFEST}. "
                "Name the --out folder of a finished `cosy train`."
            ) from None
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise CosyError(
                f"{path} cannot be read ({first_line(error)}). Copy it again."
            ) from None
        for name in (*manifest.files, *manifest.checksums):
            if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
                raise CosyError(f"{path} lists {name!r}, which is not in its folder.")
        return manifest

    @classmethod
    def read_original(cls, folder: Path) -> Self:
        """Read the manifest of a model whose encoder is needed, and refuse any other."""
        if (manifest := cls.read(folder)).export:
            raise CosyError(f"{folder} is an export, which only predicts. Name the original model.")
        if manifest.static:
            raise CosyError(f"{folder} is a static student, which only predicts. Name its teacher.")
        return manifest
