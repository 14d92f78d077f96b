"""Replace a model in its folder atomically, and leave the user's other files alone.

Files are written to `.saving`. Renaming that to `.saved` is the moment of commit, and
whoever next opens the folder can finish moving them into place. The folder itself is
never renamed: it may be a mount point, or the working directory.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safetensors import SafetensorError

from cosy.errors import CosyError, first_line
from cosy.io.write.files import copy_permissions

MANIFEST = "cosy.json"
ENCODER = "encoder"
SECOND_ENCODER = "second_encoder"
PARSER = "parser"
WEIGHTS = "weights.safetensors"
SCORES = "scores.json"
CARD = "README.md"
GRAPH = "network.onnx"
GRAPH_WEIGHTS = "network.onnx.data"
TRUNK_GRAPH = "trunk.onnx"  # the parser's first graph, beside the weights that it shares
TOKENIZER = "tokenizer.json"
_COMMON_ENTRIES = (MANIFEST, PARSER, SCORES, CARD, SECOND_ENCODER)
SAVED_ENTRIES = (*_COMMON_ENTRIES, ENCODER, WEIGHTS)
EXPORTED_ENTRIES = (*_COMMON_ENTRIES, GRAPH, GRAPH_WEIGHTS, TRUNK_GRAPH, TOKENIZER)

CHECKPOINT = ".checkpoint"
LOCK = ".lock"
_STAGING = ".saving"
_COMMITTED = ".saved"
TEMPORARY_ENTRIES = (CHECKPOINT, LOCK, _STAGING, _COMMITTED)


@contextmanager
def transaction(folder: Path) -> Iterator[Path]:
    """Yield a folder to write in. Its files enter `folder` all together, or not at all."""
    staging = folder / _STAGING
    try:
        finish_save(folder)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        yield staging
        usual_mode = staging.stat().st_mode & 0o666
        for name in files_in(staging):
            # Some libraries write for the owner alone, and a server often runs as someone else.
            with suppress(OSError):  # a mounted drive may have no modes
                (staging / name).chmod(usual_mode)
            with (staging / name).open("rb+") as file:
                os.fsync(file.fileno())
            copy_permissions(folder / name, staging / name)
        staging.rename(folder / _COMMITTED)
        finish_save(folder)
    except (OSError, SafetensorError) as error:
        raise CosyError(
            f"Cannot save in {folder} ({first_line(error)}). Check its space and permissions."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def finish_save(folder: Path) -> None:
    """Finish a committed save, removing the files that only the previous model had."""
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    if link := _unsafe_symlink(folder):
        raise symlink_error(link)
    if new_files := owned_files(committed):
        for name in owned_files(folder) - new_files:
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
    for name in sorted(files_in(committed), key=lambda name: name == MANIFEST):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another process is finishing the same save
            (committed / name).replace(folder / name)
    shutil.rmtree(committed, ignore_errors=True)


def readable_folder(folder: Path) -> Path:
    """Return the folder of the newest complete model, finishing an interrupted save if safe."""
    committed = folder / _COMMITTED
    if not os.path.isdir(committed) or _unsafe_symlink(folder):
        return folder
    try:
        finish_save(folder)
    except OSError as error:  # the folder is read-only
        pending = set(files_in(committed))
        if MANIFEST not in pending:
            return folder
        if owned_files(committed) <= pending:
            return committed
        raise CosyError(
            f"A save in {folder} was interrupted, and cannot be finished ({error.strerror}). "
            "Open a copy of the folder that you may write in."
        ) from None
    return folder


def _unsafe_symlink(folder: Path) -> Path | None:
    """Find a symbolic link through which a save would change files outside the folder."""
    committed = folder / _COMMITTED
    if committed.is_symlink():
        return committed
    for path in committed.rglob("*"):
        target = folder / path.relative_to(committed)
        if path.is_symlink() or (path.is_dir() and target.is_symlink()):
            return path if path.is_symlink() else target
    return None


def symlink_error(link: Path) -> CosyError:
    return CosyError(
        f"{link} is a symbolic link, and saving would change files outside the folder. "
        "Remove the link, or choose another --out."
    )


def files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def owned_files(folder: Path) -> set[str]:
    """Return the files that the manifest in `folder` lists, except any outside the folder."""
    try:
        names = {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"]}
        root = folder.resolve()
        return {name for name in names if (folder / name).parent.resolve().is_relative_to(root)}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
