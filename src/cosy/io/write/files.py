"""Writing a file whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cosy.errors import CosyError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write it. An interruption, or another process, never sees half a file."""
    unfinished = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield unfinished
        with unfinished.open("r+b") as file:  # Windows syncs only what is open for writing
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise CosyError(
            f"Cannot write {path}: {error.strerror}. Check its space and permissions, and close it."
        ) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="backslashreplace")
