"""Wrap `fit` with what a command needs: reading, a locked folder, resuming, saving and testing."""

from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from cosy import progress
from cosy.config.groups import MachineSettings
from cosy.config.keywords import Location
from cosy.errors import CosyError
from cosy.io.read.sources import Data, Reader
from cosy.io.write.local_paths import without_paths
from cosy.processes import current_group
from cosy.runtime.launch import launched_group
from cosy.runtime.model import Model, load
from cosy.runtime.predictor import Predictor
from cosy.runtime.saving import save, save_scores
from cosy.runtime.storage.claims import claimed_for_model
from cosy.runtime.storage.folder import owned_files
from cosy.runtime.storage.manifest import Manifest
from cosy.tasks.task import Task
from cosy.training.asking import Asking
from cosy.training.checkpoints import Checkpoints
from cosy.training.choices import refuse_unused
from cosy.training.fit import fit
from cosy.training.label_files import Labels, read_labels
from cosy.training.splits import Splits, read_splits
from cosy.training.trackers import Trackers, check_trackers

_MAY_CHANGE_ON_RESUME = {*MachineSettings.model_fields, "eval_limit"}


@dataclass(frozen=True)
class Job:
    """Runs the steps that `train`, `adapt` and `distil` have in common."""

    choices: Mapping[str, Any]
    data: Mapping[str, Data | None]  # by kind: train, dev, test, unlabelled
    out: Location | None
    resume: bool
    overwrite: bool
    quiet: bool
    asking: Asking | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by label; each may be empty

    def with_labels(self, labels: Labels | None, reader: Reader) -> Self:
        return self if labels is None else replace(self, descriptions=read_labels(labels, reader))

    def run(
        self,
        task: Task[Any],
        reader: Reader,
        language: str | None = None,
        teacher: Predictor | None = None,
    ) -> Model:
        """Train, save and test. `language` is the source language, by default the commonest."""
        data = {kind: rows for kind, rows in self.data.items() if rows is not None}
        folder, machine = Path(self.out).expanduser() if self.out else None, task.settings.machine
        refuse_unused(self.choices, task.settings, data)
        check_trackers(machine.trackers, has_folder=folder is not None)
        if folder is None and (self.resume or self.overwrite):
            raise CosyError("resume and overwrite need a folder. Give out=, or leave them out.")
        shown = nullcontext() if self.quiet else progress.shown()
        with launched_group(machine.device), shown, ExitStack() as closing:
            group, trackers = current_group(), Trackers(folder, closing)
            if folder:
                claim = claimed_for_model(folder, resume=self.resume, overwrite=self.overwrite)
                group.on_main(lambda: closing.enter_context(claim))
            splits, task = read_splits(task, reader, data, self.descriptions, self.asking)
            splits = replace(splits, train_language=language or splits.train_language)
            splits = splits.for_distilling() if teacher else splits
            recipe = _recipe(task, splits, teacher)
            checkpoints = Checkpoints(folder, recipe) if folder else None
            if folder and checkpoints and self._is_finished(folder, checkpoints):
                progress.note(f"The run in {folder} has already finished.")
                precision = None if machine.precision == "auto" else machine.precision
                model = load(folder, device=machine.device, precision=precision)
            else:
                track = trackers.start
                model = fit(splits, task, teacher=teacher, checkpoints=checkpoints, tracking=track)
                model.columns, model.training["recipe"] = reader.column_names, recipe
                if folder and checkpoints:
                    group.on_main(lambda: save(model, folder))
                    group.on_main(checkpoints.remove)
                    progress.note(f"Saved the model in {folder}.")
            trackers.log_report("dev", model.scores.get("dev"))
            if splits.test:  # after saving, so that a failure here loses no training
                model.scores["test"] = model.score(splits.test)
                if folder:
                    group.on_main(lambda: save_scores(model, folder))
                trackers.log_report("test", model.scores["test"])
        return model

    def _is_finished(self, folder: Path, checkpoints: Checkpoints) -> bool:
        """Check that anything in the folder comes from this same run, on every process."""
        group = current_group()
        group.on_main(checkpoints.remove if self.overwrite else checkpoints.check)
        checkpoints.encoder = group.gather(checkpoints.encoder)[0]
        is_finished = self.resume and bool(owned_files(folder)) and not checkpoints.exists()
        view = checkpoints.recipe, is_finished, checkpoints.exists()
        if any(other != view for other in group.gather(view)):
            raise CosyError("The processes see different data or folders. Share them among all.")
        if is_finished:
            checkpoints.recipe = without_paths(checkpoints.recipe)  # as the manifest has it
            checkpoints.require_same(Manifest.read(folder).training.get("recipe", {}))
        return is_finished


def _recipe(task: Task[Any], splits: Splits, teacher: Predictor | None) -> dict[str, object]:
    """Return all that must stay the same for a run to be resumed."""
    recipe = {k: v for k, v in task.settings.flat().items() if k not in _MAY_CHANGE_ON_RESUME}
    recipe |= splits.fingerprints()
    return recipe | ({"teacher": teacher.training.get("recipe")} if teacher else {})
