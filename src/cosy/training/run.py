"""A run: from a task and its data to a saved model."""

import time
from collections import Counter
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import torch

from cosy import progress
from cosy.config.encoders import AUTO, KNOWN_ENCODERS, short_name
from cosy.config.groups import MachineSettings
from cosy.errors import CosyError
from cosy.io.write.local_paths import without_paths
from cosy.nn.hardware import Hardware
from cosy.processes import current_group
from cosy.runtime.launch import launched_group
from cosy.runtime.model import Model, load
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import commonest_language
from cosy.runtime.saving import save, save_scores
from cosy.runtime.storage.claims import claimed_for_model
from cosy.runtime.storage.folder import owned_files
from cosy.runtime.storage.manifest import Manifest
from cosy.tasks.base import Task
from cosy.training.checkpoints import Checkpoints
from cosy.training.comparison import compared
from cosy.training.encoder_choice import Choice, choose_encoder, warn_of_unknown_languages
from cosy.training.fitting import fit
from cosy.training.plan import Plan
from cosy.training.served_languages import served_languages
from cosy.training.splits import DataNames, Splits
from cosy.training.stage import Epoch, best_epoch
from cosy.training.start import encoder_licence
from cosy.training.trackers import check_trackers, tracking
from cosy.training.validation import Validation

_MAY_CHANGE_ON_RESUME = {*MachineSettings.model_fields, "eval_limit"}


def run(
    task: Task[Any],
    data: DataNames,
    folder: Path,
    train_language: str | None,
    *,
    resume: bool,
    overwrite: bool,
    quiet: bool,
    teacher: Predictor | None = None,
) -> Model:
    """Scores are compared with `train_language`: by default, the commonest of the rows."""
    machine = task.settings.machine
    check_trackers(machine.trackers)
    with (
        launched_group(machine.device),
        nullcontext() if quiet else progress.shown(),
        ExitStack() as claim,
    ):
        group = current_group()
        group.on_main(
            lambda: claim.enter_context(
                claimed_for_model(folder, resume=resume, overwrite=overwrite)
            )
        )
        splits = Splits.read(task, data)
        if teacher:
            splits = splits.for_distilling()
        chosen = task.settings.flat().items()
        recipe = {k: v for k, v in chosen if k not in _MAY_CHANGE_ON_RESUME} | splits.fingerprints()
        recipe |= {"teacher": teacher.training.get("recipe")} if teacher else {}
        checkpoints = Checkpoints(folder, recipe)
        group.on_main(checkpoints.remove if overwrite else checkpoints.check)
        is_finished = resume and bool(owned_files(folder)) and not checkpoints.exists()
        view = recipe, is_finished, checkpoints.exists()
        if any(other != view for other in group.gather(view)):
            raise CosyError("The processes see different data or folders. Share them among all.")
        if is_finished:
            checkpoints.recipe = without_paths(recipe)  # as the manifest has it
            checkpoints.require_same(Manifest.read(folder).training.get("recipe", {}))
            progress.note(f"The run in {folder} has already finished.")
            precision = None if machine.precision == "auto" else machine.precision
            model = load(folder, device=machine.device, precision=precision)
        else:
            _settle_encoder(task, splits, checkpoints)
            plan = Plan.make(
                task, splits, train_language or commonest_language(splits.train), teacher
            )
            plan.model.columns = data.reader.column_names
            model = _train_and_save(plan, splits, checkpoints, folder, teacher)
        # The model is saved by now, so a failure while testing loses no training.
        if splits.test:
            model.scores["test"] = model.score(splits.test)
            group.on_main(lambda: save_scores(model, folder))
    return model


def _settle_encoder(task: Task[Any], splits: Splits, checkpoints: Checkpoints) -> None:
    """Choose the encoder if the user did not, and say which and why."""
    settings, group = task.settings, current_group()
    if settings.model.encoder not in {AUTO, *KNOWN_ENCODERS} and not settings.data.languages:
        return
    served = served_languages(settings, splits)
    if settings.model.encoder == AUTO:

        def choose() -> Choice:
            if checkpoints.encoder:
                return Choice(checkpoints.encoder, "the run started with it")
            hardware = Hardware.choose(settings.machine.device, settings.machine.precision)
            return choose_encoder(task, splits, served, hardware)

        encoder, reason = group.each(lambda: choose() if group.is_main else Choice("", ""))[0]
        progress.note(f"The encoder is {short_name(encoder)}: {reason}.")
        task.settings, checkpoints.encoder = settings.changed(encoder=encoder), encoder
    for name in filter(None, [task.settings.model.encoder, settings.model.second_encoder]):
        warn_of_unknown_languages(name, served)


def _train_and_save(
    plan: Plan, splits: Splits, checkpoints: Checkpoints, folder: Path, teacher: Predictor | None
) -> Model:
    group, settings = current_group(), plan.model.task.settings
    model, schedule, hardware = plan.model, plan.stage.schedule, plan.backend.hardware
    checkpoints.precisions = [hardware.precision]
    model.training["encoder_licence"] = encoder_licence(settings)
    if plan.start:
        how = "in cross-validation" if splits.cross_validates else "on the dev rows"
        metric = model.task.dev_metric
        progress.note(f"A linear model has {metric} {plan.start.score:.1f} {how}.")
    amounts = [f"{len(splits.train):,} rows"]
    amounts += [f"{len(plan.student.pool.examples):,} unlabelled"] if plan.student else []
    steps = "batches" if plan.student else f"{plan.stage.steps:,} steps"
    progress.note(
        "There is nothing to learn from, so the model is saved as it was."
        if not plan.stages
        else f"Training {settings.model.method} on {' and '.join(amounts)}: "
        f"{steps} of {settings.training.batch_size}, "
        f"rate {schedule.learning_rate:g}, {hardware.device.type}, {hardware.precision}."
    )
    # Methods of one seed start from the same draws, and processes from different ones.
    torch.manual_seed(schedule.seed + (group.rank << 32))
    started = time.monotonic()
    with tracking(settings, folder) as log:
        stages, network = plan.stages, plan.backend.network
        notes = plan.student.notes if plan.student else None
        histories = fit(
            stages, network, hardware, checkpoints, log=log, seed=schedule.seed, notes=notes
        )
    history = histories[-1] if histories else []
    kept = best_epoch(history or [Epoch(0, 0, 0.0, None)])
    model.trained_with = settings.flat()
    model.training |= {
        "rows": len(splits.train),
        "languages": sorted({example.lang for example in splits.train}),
        "dev_languages": sorted({example.lang for example in splits.dev}),
        "losses": dict(plan.losses),
        "device": hardware.device.type,
        "processes": group.size,
        "precision": " then ".join(checkpoints.precisions),
        "seconds": round(time.monotonic() - started, 1),
        "epochs": [epoch._asdict() for epoch in history],
        "kept_epoch": kept.number,
        "recipe": checkpoints.recipe,
    }
    if plan.validation:
        _validate(plan, plan.validation, kept.dev_score)
    if plan.student:
        labels = Counter(label for row in splits.train for label in model.task.labels_of(row))
        model.training["unlabelled"] = plan.student.record(labels, len(splits.train))
    plan.learn_familiarity()
    plan.backend.frozen_states = None
    if teacher and splits.unseen:
        model.training["teacher"] = compared(
            teacher, model, splits.unseen.examples, splits.unseen.langs
        )
    group.on_main(lambda: save(model, folder))
    group.on_main(checkpoints.remove)
    progress.note(f"Saved the model in {folder}.")
    return model


def _validate(plan: Plan, validation: Validation, score: float | None) -> None:
    """A run that ends clearly below the linear model that it started from goes back to it.

    Training gains most in other languages, which a small fall on English rows should not undo.
    """
    model, start = plan.model, plan.start
    score = validation() if score is None else score
    if start:
        model.training["linear_start"] = start.score
    if start and score < start.score:
        scores = (
            f"its {model.task.dev_metric} on {validation.rows_name} is {score:.1f}, "
            f"and a linear model had {start.score:.1f}"
        )
        advice = f"a learning_rate below {plan.stage.schedule.learning_rate:g}, or check the labels"
        if start.score - score <= validation.noise:
            progress.warn(
                f"Training may not have helped: {scores}. On so few rows that can be chance, "
                f"so the trained weights are saved. Try more dev rows, {advice}."
            )
        else:
            progress.warn(
                f"Training made the model worse: {scores}. "
                f"The starting weights are saved instead. Try {advice}."
            )
            plan.backend.network.load_state_dict(start.weights, strict=False)
            model.training["kept_epoch"], score = 0, validation()
    model.scores["dev"] = validation.report(score)
