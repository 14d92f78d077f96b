"""Save and load the state of an unfinished run, separately from the saved model."""

import os
import pickle
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import torch

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.processes import current_group
from cosy.runtime.storage.folder import CHECKPOINT

SECONDS_BETWEEN_CHECKPOINTS = 300

_FORMAT_VERSION = 3
# On a tiny set, a checkpoint at each epoch could take longer than the epochs.
_MIN_WORK_TO_SAVE_RATIO = 30


class Checkpoints:
    """Stores a run's checkpoint. Its `recipe` of settings and data must match on resuming."""

    def __init__(self, out: Path, recipe: Mapping[str, object]) -> None:
        self._out = out
        self._path = out / CHECKPOINT / "state.pt"
        self.recipe = dict(recipe)
        self.precisions: list[str] = []  # those that the run has used, in order
        self.encoder: str | None = None  # kept so that a resumed run does not choose again
        self._last_saved = time.monotonic()
        self._seconds_to_save = 0.0

    def exists(self) -> bool:
        return self._path.is_file()

    def is_due(self, *, ends_epoch: bool) -> bool:
        elapsed = time.monotonic() - self._last_saved
        is_worth_it = elapsed >= _MIN_WORK_TO_SAVE_RATIO * self._seconds_to_save
        return elapsed >= SECONDS_BETWEEN_CHECKPOINTS or (ends_epoch and is_worth_it)

    def save(self, state: dict[str, Any]) -> bool:
        started, group = time.monotonic(), current_group()
        is_saved = group.each(lambda: group.is_main and self._write(state))[0]
        self._last_saved = time.monotonic()
        self._seconds_to_save = self._last_saved - started
        return is_saved

    def _write(self, state: dict[str, Any]) -> bool:
        partial_path = self._path.with_suffix(".part")
        saved = {
            "layout": _FORMAT_VERSION,
            "recipe": self.recipe,
            "precisions": self.precisions,
            "encoder": self.encoder,
            "state": state,
        }
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            partial_path.unlink(missing_ok=True)  # it could be a symlink to another file
            with partial_path.open("wb") as file:
                torch.save(saved, file)
                file.flush()
                os.fsync(file.fileno())
            partial_path.replace(self._path)
        except (OSError, RuntimeError) as error:
            # Raising would lose the work that a checkpoint is meant to protect.
            with suppress(OSError):
                partial_path.unlink()
            progress.warn(f"No checkpoint could be saved in {self._out} ({first_line(error)}).")
            return False
        return True

    def load(self) -> dict[str, Any] | None:
        self._last_saved = time.monotonic()
        if not self.exists():
            return None
        saved = self._read(mmap=False)
        self.precisions = [name for name, _ in groupby(saved["precisions"] + self.precisions)]
        return dict(saved["state"])

    def check(self) -> None:
        """Refuse another run's checkpoint before any time is spent on parsing."""
        if self.exists():
            self.encoder = self._read(mmap=True)["encoder"]

    def _read(self, *, mmap: bool) -> Any:
        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True, mmap=mmap)
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            raise CosyError(f"{self._path} is damaged. Start again with --overwrite.") from None
        if saved.get("layout") != _FORMAT_VERSION:
            raise CosyError(
                f"The run in {self._out} was started by another release of cosy. "
                "Finish it with that one, or start again with --overwrite."
            )
        self.require_same(saved["recipe"])
        return saved

    def require_same(self, earlier: Mapping[str, object]) -> None:
        changed = [key for key in earlier if self.recipe.get(key) != earlier[key]]
        if changed:
            raise CosyError(
                f"The run in {self._out} differs from this one in: {', '.join(changed)}. "
                "Undo the change, choose another --out, or start again with --overwrite."
            )

    def remove(self) -> None:
        for path in (self._path, self._path.with_suffix(".part")):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self._path.parent.rmdir()
