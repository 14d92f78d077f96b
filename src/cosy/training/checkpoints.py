"""The state of an unfinished run, kept apart from the saved model."""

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

_LAYOUT = 3  # of the saved state
# On a tiny set, a checkpoint at each epoch could take longer than the epochs.
_WORK_PER_SECOND_OF_SAVING = 30


class Checkpoints:
    """`recipe` is what must be the same for a run to go on: its settings and data."""

    def __init__(self, out: Path, recipe: Mapping[str, object]) -> None:
        self._out = out
        self._path = out / CHECKPOINT / "state.pt"
        self.recipe = dict(recipe)
        self.precisions: list[str] = []  # each that the run has used, in order
        self.encoder: str | None = None  # as it was chosen, which a resumed run must not do anew
        self._last_saved = time.monotonic()
        self._seconds_to_save = 0.0

    def exists(self) -> bool:
        return self._path.is_file()

    def is_due(self, *, ends_epoch: bool) -> bool:
        at_risk = time.monotonic() - self._last_saved
        is_worth_it = at_risk >= _WORK_PER_SECOND_OF_SAVING * self._seconds_to_save
        return at_risk >= SECONDS_BETWEEN_CHECKPOINTS or (ends_epoch and is_worth_it)

    def save(self, state: dict[str, Any]) -> bool:
        started, group = time.monotonic(), current_group()
        is_saved = group.each(lambda: group.is_main and self._write(state))[0]
        self._last_saved = time.monotonic()
        self._seconds_to_save = self._last_saved - started
        return is_saved

    def _write(self, state: dict[str, Any]) -> bool:
        unfinished = self._path.with_suffix(".part")
        saved = {
            "layout": _LAYOUT,
            "recipe": self.recipe,
            "precisions": self.precisions,
            "encoder": self.encoder,
            "state": state,
        }
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.unlink(missing_ok=True)  # it could be a link to somebody's file
            with unfinished.open("wb") as file:
                torch.save(saved, file)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._path)
        except (OSError, RuntimeError) as error:
            # Stopping here would throw away the very work that a checkpoint protects.
            with suppress(OSError):
                unfinished.unlink()
            progress.warn(f"No checkpoint could be saved in {self._out} ({first_line(error)}).")
            return False
        return True

    def load(self) -> dict[str, Any] | None:
        self._last_saved = time.monotonic()
        if not self.exists():
            return None
        saved = self._read(mapped=False)
        self.precisions = [name for name, _ in groupby(saved["precisions"] + self.precisions)]
        state: dict[str, Any] = saved["state"]
        return state

    def check(self) -> None:
        """Refuse another run's checkpoint before any time is spent on parsing."""
        if self.exists():
            self.encoder = self._read(mapped=True)["encoder"]

    def _read(self, *, mapped: bool) -> Any:
        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True, mmap=mapped)
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            raise CosyError(f"{self._path} is damaged. Start again with --overwrite.") from None
        if saved.get("layout") != _LAYOUT:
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
