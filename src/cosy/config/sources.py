"""Read settings from a YAML file, from keywords and from `--set`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from cosy.errors import CosyError, first_line

_NULL = object()


def gather_choices(
    config: str | os.PathLike[str] | None, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Merge the keywords over the settings in the file. A keyword of None is not a choice."""
    given = {k: None if v is _NULL else v for k, v in keywords.items() if v is not None}
    return read_config(Path(config).expanduser() if config else None) | given


def as_keywords(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Prepare settings to be passed as keywords, so that a null still overrides the file."""
    return {key: _NULL if value is None else value for key, value in settings.items()}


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
    """Split the `KEY=VALUE` arguments of a command-line flag."""
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise CosyError(f"{flag} takes KEY=VALUE, but got {pair!r}.")
        values[key.strip()] = value
    return values


def parse_assignments(pairs: Iterable[str]) -> dict[str, object]:
    """Parse `--set` values. All but null and [lists] stay text, for pydantic to convert."""
    values: dict[str, object] = {}
    for key, value in split_pairs(pairs, "--set").items():
        if value.startswith("[") and value.endswith("]"):
            values[key] = [item.strip() for item in value[1:-1].split(",") if item.strip()]
        else:
            values[key] = None if value.lower() in {"null", "none"} else value
    return values
