"""The state of an unfinished run, kept apart from the saved model."""

import os
import pickle
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from cosy import progress
from cosy.errors import CosyError, first_line

SECONDS_BETWEEN_CHECKPOINTS = 300

_FOLDER = ".checkpoint"


class Checkpoints:
    """`recipe` is what must be the same for a run to go on: its settings and data."""

    def __init__(self, out: Path, recipe: Mapping[str, object]) -> None:
        self._out = out
        self._path = out / _FOLDER / "state.pt"
        self.recipe = dict(recipe)
        self._last_saved = time.monotonic()

    def exists(self) -> bool:
        return self._path.is_file()

    def is_due(self) -> bool:
        return time.monotonic() - self._last_saved >= SECONDS_BETWEEN_CHECKPOINTS

    def save(self, state: dict[str, Any]) -> None:
        unfinished = self._path.with_suffix(".part")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                torch.save({"recipe": self.recipe, "state": state}, file)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._path)
        except (OSError, RuntimeError) as error:
            # Stopping here would throw away the very work that a checkpoint protects.
            with suppress(OSError):
                unfinished.unlink()
            progress.warn(f"No checkpoint could be saved in {self._out} ({first_line(error)}).")
        self._last_saved = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        self._last_saved = time.monotonic()
        if not self.exists():
            return None
        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True)
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            raise CosyError(f"{self._path} is damaged. Start again with --overwrite.") from None
        self.require_same(saved["recipe"])
        state: dict[str, Any] = saved["state"]
        return state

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
