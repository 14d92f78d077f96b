"""Check that a run may write in its output folder, and lock that folder against other runs."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cosy.errors import CosyError
from cosy.runtime.storage.folder import (
    ENCODER,
    EXPORTED_ENTRIES,
    LOCK,
    PARSER,
    SAVED_ENTRIES,
    SECOND_ENCODER,
    TEMPORARY_ENTRIES,
    finish_save,
    owned_files,
    symlink_error,
)


def require_different_folder(out: Path, model: Path) -> None:
    if out.resolve() == model.resolve():
        raise CosyError(f"--out is {out}, which would replace the model. Choose another.")


@contextmanager
def claimed_for_model(
    out: Path, *, overwrite: bool, resume: bool | None = None, exported: bool = False
) -> Iterator[None]:
    with claimed(out, resume=resume, overwrite=overwrite):
        for name in (ENCODER, SECOND_ENCODER, PARSER):
            if (out / name).is_symlink():
                raise symlink_error(out / name)
        model_entries = {name.partition("/")[0] for name in owned_files(out)}
        for name in EXPORTED_ENTRIES if exported else SAVED_ENTRIES:
            if name not in model_entries and (out / name).exists():
                raise CosyError(
                    f"{out / name} is not part of a saved model, and would be replaced. "
                    "Move it, or choose another --out."
                )
        yield


@contextmanager
def claimed(out: Path, *, resume: bool | None, overwrite: bool) -> Iterator[None]:
    """Lock the folder for one run. `resume` is None for work that cannot be resumed."""
    if resume and overwrite:
        raise CosyError("Pass --resume or --overwrite, not both.")
    require_writable(out)
    for name in TEMPORARY_ENTRIES:
        if (out / name).is_symlink():
            raise symlink_error(out / name)
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(out))
            finish_save(out)
            is_used = any(path.name != LOCK for path in out.iterdir())
        except Timeout:
            raise CosyError(
                f"Another run is writing in {out}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise _unwritable(out, error) from None
        if is_used and not (resume or overwrite):
            flags = "--overwrite" if resume is None else "--resume or --overwrite"
            raise CosyError(f"{out} is not empty. Choose another --out, or pass {flags}.")
        yield


def require_writable(out: Path) -> None:
    try:
        nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        raise _unwritable(out, error) from None


def _unwritable(out: Path, error: OSError) -> CosyError:
    return CosyError(f"Cannot write in {out}: {error.strerror}. Choose another --out.")


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Hold a reentrant lock on the folder. The system releases it if the process dies."""
    created = [path for path in (out, *out.absolute().parents) if not path.exists()]
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out.resolve() / LOCK, blocking=False, is_singleton=True)
    with lock:
        try:
            yield
        finally:
            if lock.lock_counter == 1:
                with suppress(OSError):
                    (out / LOCK).unlink()
                    for path in created:  # a run that wrote nothing leaves nothing
                        path.rmdir()
