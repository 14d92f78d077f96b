"""Writing a file whole."""

import os
from contextlib import suppress
from pathlib import Path

from cosy.errors import CosyError


def write_whole(path: Path, text: str) -> None:
    """An interruption, or another process, never sees half a file."""
    unfinished = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise CosyError(
            f"Cannot write {path}: {error.strerror}. Check its space and permissions."
        ) from None
