"""`cosy.train`: from data and settings to a saved model."""

import os
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from cosy import progress
from cosy.data.sources import Data, Reader
from cosy.errors import CosyError
from cosy.model import storage
from cosy.model.folder import owned_files
from cosy.model.manifest import Manifest
from cosy.model.model import Model
from cosy.model.out_folder import claim_for_model
from cosy.model.report import commonest_language
from cosy.nn.launch import launched_team
from cosy.settings import MACHINE_SETTINGS, gathered, resolve
from cosy.tasks import make_task
from cosy.tasks.base import Task
from cosy.team import current_team
from cosy.training import start
from cosy.training.checkpoints import Checkpoints
from cosy.training.loop import best_epoch, fit
from cosy.training.plan import Plan
from cosy.training.splits import Inputs, Splits
from cosy.training.trackers import check_trackers, tracking

_MAY_CHANGE_ON_RESUME = MACHINE_SETTINGS | {"eval_limit"}


def train(
    *,
    train: Data,
    out: str | os.PathLike[str],
    dev: Data | None = None,
    test: Data | None = None,
    phrases: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Model:
    """Train a model, save it in `out`, and return it with its `scores`.

    Any setting is a keyword: `task`, `encoder`, `method`, `epochs`, `learning_rate` and so on.
    `set={...}` takes them as a mapping, like `--set`. `phrases` are passages for LAKM.
    """
    task = make_task(start.inherit_settings(resolve(gathered(config, settings))))
    inputs = Inputs(Reader(lang=lang, column=column or {}), train, dev, test, phrases)
    options = {"resume": resume, "overwrite": overwrite, "quiet": quiet}
    return run(task, inputs, Path(out).expanduser(), None, **options)


def run(
    task: Task[Any],
    inputs: Inputs,
    folder: Path,
    train_language: str | None,
    *,
    resume: bool,
    overwrite: bool,
    quiet: bool,
) -> Model:
    """Scores are compared with `train_language`: by default, the commonest of the rows."""
    chosen = task.settings
    check_trackers(chosen.trackers)
    claim_for_model(folder, resume=resume, overwrite=overwrite)

    with launched_team(chosen.device), nullcontext() if quiet else progress.shown():
        team = current_team()
        splits = Splits.read(task, inputs)
        recipe = chosen.model_dump(exclude=_MAY_CHANGE_ON_RESUME) | splits.fingerprints()
        checkpoints = Checkpoints(folder, recipe)
        team.on_leader(checkpoints.remove if overwrite else checkpoints.check)
        is_finished = resume and bool(owned_files(folder)) and not checkpoints.exists()
        view = recipe, is_finished, checkpoints.exists()
        if any(other != view for other in team.gather(view)):
            raise CosyError("The processes see different data or folders. Share them among all.")
        if is_finished:
            checkpoints.require_same(Manifest.read(folder).training["recipe"])
            progress.note(f"The run in {folder} has already finished.")
            precision = None if chosen.precision == "auto" else chosen.precision
            model = storage.load(folder, device=chosen.device, precision=precision)
        else:
            plan = Plan.make(task, splits, train_language or commonest_language(splits.train))
            model = _train_and_save(plan, splits, checkpoints, folder)
        # The model is saved by now, so a failure while testing loses no training.
        if splits.test:
            model.scores["test"] = model.score(splits.test)
            team.on_leader(lambda: storage.save_scores(model, folder))
    return model


def _train_and_save(plan: Plan, splits: Splits, checkpoints: Checkpoints, folder: Path) -> Model:
    team, settings = current_team(), plan.model.task.settings
    model, schedule, hardware = plan.model, plan.schedule, plan.network.hardware
    checkpoints.precisions = [hardware.precision]
    progress.note(
        f"Training {settings.method} on {len(splits.train):,} rows: "
        f"{schedule.total_steps(len(plan.lesson.items)):,} steps of {settings.batch_size}, "
        f"rate {schedule.learning_rate:g}, {hardware.device.type}, {hardware.precision}."
    )
    # Methods of one seed start from the same draws, and processes from different ones.
    torch.manual_seed(schedule.seed + (team.rank << 32))
    started = time.monotonic()
    with tracking(settings, hardware, folder) as log:
        history = fit(replace(plan.lesson, log=log), schedule, hardware, checkpoints)
    model.training = {
        "rows": len(splits.train),
        "dev_languages": sorted({example.lang for example in splits.dev}),
        "losses": dict(plan.losses),
        "device": hardware.device.type,
        "processes": team.size,
        "precision": " then ".join(checkpoints.precisions),
        "seconds": round(time.monotonic() - started, 1),
        "epochs": [epoch._asdict() for epoch in history],
        "kept_epoch": best_epoch(history).number,
        "recipe": checkpoints.recipe,
    }
    if splits.dev:
        model.scores["dev"] = plan.dev.finish(best_epoch(history).dev_score)
    team.on_leader(lambda: storage.save(model, folder))
    team.on_leader(checkpoints.remove)
    progress.note(f"Saved the model in {folder}.")
    return model
