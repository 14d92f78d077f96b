"""Detect corrupted files. The checksums guard against accidents, and are not signatures."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash

from cosy.errors import CosyError
from cosy.runtime.storage.folder import CARD, MANIFEST, SCORES, files_in

_EDITABLE = {CARD, SCORES}  # no prediction depends on these


def checksums_of(folder: Path) -> dict[str, str]:
    return {name: _checksum(folder / name) for name in files_in(folder) if name not in _EDITABLE}


def verify(folder: Path, checksums: Mapping[str, str], skipped: str | None = None) -> None:
    """Check every file's checksum, except for files whose names begin with `skipped`."""
    for name, expected in checksums.items():
        if skipped and name.startswith(skipped):
            continue
        path = folder / name
        try:
            if not path.is_file():
                raise CosyError(f"{path} is missing. Copy the model again.")
            actual = _checksum(path)
        except OSError as error:
            raise CosyError(f"Cannot read {path}: {error.strerror}.") from None
        if actual != expected:
            raise CosyError(
                f"{path} is damaged: its checksum differs. Copy the model again. If you changed "
                f'the file yourself, delete its line under "checksums" in {MANIFEST}.'
            )


def _checksum(path: Path) -> str:
    algorithm: Any = xxhash.xxh3_128
    with path.open("rb") as file:
        return str(hashlib.file_digest(file, algorithm).hexdigest())
