"""Writes files atomically."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cosy.errors import CosyError, first_line


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path that then replaces `path`, so that nobody sees half a file.

    The file gets the permissions of the one that it replaces, or of `like`.
    """
    unfinished, like = path.with_name(f".{path.name}.{os.urandom(4).hex()}"), like or path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.touch(0o600 if like.exists() else 0o666)
        yield unfinished
        with unfinished.open("r+b") as file:  # Windows syncs only what is open for writing
            os.fsync(file.fileno())
        copy_permissions(like, unfinished)
        unfinished.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the group and the mode of `old`, if there is such a file."""
    with suppress(OSError):  # a mounted drive may have no modes
        status = old.stat()
        mode = stat.S_IMODE(status.st_mode)
        if status.st_gid != new.stat().st_gid:
            try:
                os.chown(new, -1, status.st_gid)
            except PermissionError:  # another group must not gain what that one had
                mode &= ~stat.S_IRWXG
        new.chmod(mode)


def cannot_write(path: Path, error: OSError) -> CosyError:
    reason = os.strerror(error.errno) if error.errno else first_line(error)
    return CosyError(
        f"Cannot write {path}: {reason}. Check its space and permissions, and close it."
    )


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="backslashreplace")
