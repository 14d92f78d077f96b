"""Match a recipe with its output folder, to find which runs are finished and which remain."""

import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cosy.errors import CosyError
from cosy.io.read.files import expand
from cosy.io.read.hub_data import HUB_PREFIX
from cosy.research.study.arms import Arm, make_arms
from cosy.research.study.recipe import Recipe
from cosy.research.study.results import StudyFolder
from cosy.research.study.runs import Run, make_runs
from cosy.runtime.storage.folder import owned_files


@dataclass(frozen=True)
class Study:
    recipe: Recipe
    arms: list[Arm]
    runs: list[Run]
    folder: StudyFolder
    data_folder: Path

    @classmethod
    def open(
        cls,
        path: Path,
        out: Path,
        *,
        data_folder: Path = Path(),
        seeds: Sequence[int] = (),
        overrides: Mapping[str, object] | None = None,
    ) -> Self:
        """Validate the recipe, and check that any existing results were produced by it."""
        recipe = Recipe.read(path)
        try:
            arms = make_arms(recipe, overrides or {})
            runs = make_runs(arms, list(dict.fromkeys(seeds or recipe.seeds)))
        except CosyError as error:
            raise CosyError(f"{path}: {error}") from None
        folder = StudyFolder(out.expanduser())
        folder.results(runs)
        return cls(recipe, arms, runs, folder, data_folder.expanduser())

    def pending_runs(self, requested: Sequence[Run]) -> list[Run]:
        """Return the unfinished runs and the ancestors they need, with parents before children."""
        work = set()
        for run in requested:
            if not self.folder.is_finished(run):
                work.add(run)
                while run.parent and not self._is_ready(run.parent):
                    work.add(run := run.parent)
        rank = {run: index for index, run in enumerate(self.runs)}
        return sorted(work, key=lambda run: [rank[step] for step in (*run.ancestors, run)])

    def _is_ready(self, run: Run) -> bool:
        return self.folder.is_finished(run) and bool(owned_files(self.folder.model(run)))

    def is_model_needed(self, run: Run) -> bool:
        dependents = [run, *(other for other in self.runs if run in other.ancestors)]
        return not all(map(self.folder.is_finished, dependents))

    def located(self, names: Sequence[str]) -> list[str]:
        """Resolve relative data names against the data folder."""
        return [name if name.startswith(HUB_PREFIX) else self._in_data(name) for name in names]

    def _in_data(self, name: str) -> str:
        name = os.path.expanduser(name)
        if os.path.exists(path := self.data_folder / name):
            return str(path)
        return str(Path(glob.escape(str(self.data_folder)), name))

    def check_files(self, work: Sequence[Run]) -> None:
        for name in self.located(list(dict.fromkeys(n for run in work for n in run.data_names))):
            try:
                if not name.startswith(HUB_PREFIX):
                    expand(name)
            except CosyError as error:
                raise CosyError(f"{error}\nA recipe's files are looked for in --data.") from None
