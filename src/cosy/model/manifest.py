"""`cosy.json`: what a saved model is."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from cosy.errors import CosyError, first_line
from cosy.model.folder import MANIFEST, settle
from cosy.settings import Settings
from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.version import __version__

FORMAT_VERSION = 2  # 1 is the same without word matching


class Export(BaseModel):
    int8: bool
    pad_id: int
    parser_pad_id: int


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    cosy_version: str = __version__
    settings: Settings
    labels: list[str]
    task_state: dict[str, Any]
    tags: tuple[str, ...] = TAGS
    relations: tuple[str, ...] = RELATIONS
    parser: str | None
    train_language: str
    training: dict[str, Any]
    export: Export | None = None
    files: list[str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            settle(folder)
            values = json.loads(path.read_bytes())
            if (version := values["format_version"]) > FORMAT_VERSION:
                raise CosyError(
                    f"{folder} has model format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade cosy."
                )
            manifest = cls.model_validate(values)
        except (FileNotFoundError, NotADirectoryError):
            raise CosyError(
                f"There is no model in {folder}: it has no {MANIFEST}. "
                "Name the --out folder of a finished `cosy train`."
            ) from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise CosyError(
                f"{path} cannot be read ({first_line(error)}). Copy it again."
            ) from None
        if (manifest.tags, manifest.relations) != (TAGS, RELATIONS):
            raise CosyError(f"{path} lists other tags or relations than its format has.")
        return manifest

    @classmethod
    def read_original(cls, folder: Path) -> Self:
        """For work that needs the weights themselves."""
        if (manifest := cls.read(folder)).export:
            raise CosyError(f"{folder} is an export, which only predicts. Name the original model.")
        return manifest
