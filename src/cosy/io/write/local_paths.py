"""Keeps local paths, which often hold the user's name, out of files that are shared."""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")

_IN_THE_HUB_CACHE = re.compile(r"models--([\w.-]+?)--([\w.-]+)[/\\]snapshots[/\\]\w+[/\\]?$")
_SETTINGS_WITH_PATHS = {"encoder", "second_encoder", "parser", "init", "extra_loss"}


def public_name(name: str) -> str:
    """Return a Hub name as it is, that of a folder in the Hub's cache, or a path's last part."""
    if cached := _IN_THE_HUB_CACHE.search(name):
        return "/".join(cached.groups())
    return name if HUB_NAME.fullmatch(name) else PureWindowsPath(name).name or name


def without_paths(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of a nested record in which the settings have public names."""
    return {key: _public_value(key, value) for key, value in record.items()}


def _public_value(key: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return without_paths(value)
    if key not in _SETTINGS_WITH_PATHS or not isinstance(value, str):
        return value
    # A file of parses is read again at prediction, so it keeps its place in the project.
    if key == "parser" and Path(value).suffix and ".." not in Path(value).parts:
        path, here = Path(value).expanduser().absolute(), Path.cwd()
        if path.is_relative_to(here) and here not in Path.home().parents:
            return path.relative_to(here).as_posix()
    return public_name(value)
