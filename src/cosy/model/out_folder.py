"""Checking, before any work, that a run may write where it was told to."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from cosy.errors import CosyError
from cosy.model.folder import EXPORTED_ENTRIES, SAVED_ENTRIES, owned_files, settle


def keep_apart(out: Path, model: Path) -> None:
    if out.resolve() == model.resolve():
        raise CosyError(f"--out is {out}, which would replace the model. Choose another.")


def claim_for_model(
    out: Path, *, overwrite: bool, resume: bool | None = None, exported: bool = False
) -> None:
    settle(out)
    ours = {name.partition("/")[0] for name in owned_files(out)}
    entries = EXPORTED_ENTRIES if exported else SAVED_ENTRIES
    claim(out, resume=resume, overwrite=overwrite, at_risk=[n for n in entries if n not in ours])


def claim(out: Path, *, resume: bool | None, overwrite: bool, at_risk: Iterable[str] = ()) -> None:
    """`at_risk` names entries that the run would write, and that are not ours if present.

    `resume` is None for work that cannot be resumed.
    """
    if resume and overwrite:
        raise CosyError("Pass --resume or --overwrite, not both.")
    try:
        if out.is_dir() and any(out.iterdir()) and not (resume or overwrite):
            flags = "--overwrite" if resume is None else "--resume or --overwrite"
            raise CosyError(f"{out} is not empty. Choose another --out, or pass {flags}.")
        for name in at_risk:
            if (out / name).exists():
                raise CosyError(
                    f"{out / name} is not part of a saved model, and would be replaced. "
                    "Move it, or choose another --out."
                )
        nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        raise CosyError(f"Cannot write in {out}: {error.strerror}. Choose another --out.") from None
