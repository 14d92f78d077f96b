"""`cosy.json`: what a saved model is."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from pydantic import BaseModel

from cosy.config.groups import ModelSettings
from cosy.config.settings import members
from cosy.errors import CosyError, first_line
from cosy.io.write.local_paths import public_name
from cosy.runtime.storage.folder import MANIFEST
from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.version import __version__

FORMAT_VERSION = 4

_QA_SETTINGS_BEFORE_3 = ("stride", "max_question_length", "max_answer_length", "scorer")


class Export(BaseModel):
    int8: bool
    pad_id: int
    parser_pad_id: int
    is_cut: bool = False  # to a smaller vocabulary


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    cosy_version: str = __version__
    model: ModelSettings
    task_settings: dict[str, Any]
    labels: list[str]
    task_state: dict[str, Any]
    tags: tuple[str, ...] = TAGS
    relations: tuple[str, ...] = RELATIONS
    parser: str | None
    train_language: str
    columns: dict[str, str] = {}
    export: Export | None = None
    files: list[str]
    checksums: dict[str, str]
    # How it was trained. These are records: any entry may be absent, or unknown to this release.
    settings: dict[str, Any] = {}
    training: dict[str, Any] = {}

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
            manifest = cls.model_validate(_migrated(values) if version < 3 else values)
        except (FileNotFoundError, NotADirectoryError):
            raise CosyError(
                f"There is no model in {folder}: it has no {MANIFEST}. "
                "Name the --out folder of a finished `cosy train`."
            ) from None
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise CosyError(
                f"{path} cannot be read ({first_line(error)}). Copy it again."
            ) from None
        if version < 4 and (teacher := manifest.training.get("teacher")):
            method, _, encoder = teacher["name"].partition(" on ")  # which may be a local path
            teacher["name"] = f"{method} on {public_name(encoder)}"
        if (manifest.tags, manifest.relations) != (TAGS, RELATIONS):
            raise CosyError(f"{path} lists other tags or relations than its format has.")
        for name in (*manifest.files, *manifest.checksums):
            if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
                raise CosyError(f"{path} lists {name!r}, which is not in its folder.")
        return manifest

    @classmethod
    def read_original(cls, folder: Path) -> Self:
        """For work that needs the weights themselves."""
        if (manifest := cls.read(folder)).export:
            raise CosyError(f"{folder} is an export, which only predicts. Name the original model.")
        return manifest


def _migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 have every setting in one list, and no checksums. 1 has no word matching."""
    settings = values["settings"]
    own = _QA_SETTINGS_BEFORE_3 if settings["task"] == "qa" else ()
    return values | {
        "model": {"pooling": "mean"} | members(ModelSettings, settings),
        "task_settings": {name: settings[name] for name in own if name in settings},
        "checksums": {},
    }
