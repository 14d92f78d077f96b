"""Checking, before any work, that a run may write where it was told to."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from cosy.errors import CosyError


def claim(out: Path, *, resume: bool, overwrite: bool, at_risk: Iterable[str] = ()) -> None:
    """`at_risk` names entries that the run would write, and that are not ours if present."""
    if resume and overwrite:
        raise CosyError("Pass --resume or --overwrite, not both.")
    try:
        if out.is_dir() and any(out.iterdir()) and not (resume or overwrite):
            raise CosyError(
                f"{out} is not empty. Choose another --out, or pass --resume or --overwrite."
            )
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
