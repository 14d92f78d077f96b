"""Train a model in memory. `saved_run` wraps this with a folder, a lock and checkpoints."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import torch

from cosy import progress
from cosy.config.settings import Settings
from cosy.processes import current_group
from cosy.runtime.model import Model
from cosy.runtime.predictor import Predictor
from cosy.tasks.task import Task
from cosy.threads import use_threads
from cosy.training.checkpoints import Checkpoints
from cosy.training.comparison import plan_teacher_comparison
from cosy.training.encoder_choice import with_chosen_encoder
from cosy.training.familiarity import plan_familiarity
from cosy.training.from_names import plan_from_names
from cosy.training.labelled import plan_frozen_state_cache, plan_supervised
from cosy.training.loop import Log
from cosy.training.relevance import plan_sentence_selection
from cosy.training.run import Run
from cosy.training.safeguard import plan_linear_start_and_validation
from cosy.training.splits import Splits
from cosy.training.stage import best_epoch
from cosy.training.stages import run_stages
from cosy.training.syntax_planners import plan_counterfactual_loss, plan_identity_fusion
from cosy.training.teaching import plan_pseudo_labelling

Planner: TypeAlias = Callable[[Run], None]

# Each feature of training is one planner. They run in this order, before the first step.
PLANNERS: list[Planner] = [
    plan_counterfactual_loss,
    plan_sentence_selection,
    plan_supervised,
    plan_frozen_state_cache,
    plan_identity_fusion,
    plan_linear_start_and_validation,
    plan_pseudo_labelling,
    plan_familiarity,
    plan_teacher_comparison,
]


def register_planner(planner: Planner, *, after: Planner) -> None:
    PLANNERS.insert(PLANNERS.index(after) + 1, planner)


def plan(
    splits: Splits, task: Task[Any], teacher: Predictor | None = None, *, cache_parses: bool = False
) -> Run:
    run = Run.start(splits, task, teacher, cache_parses=cache_parses)
    for planner in [plan_from_names] if splits.needs_names else PLANNERS:
        planner(run)
    return run


def fit(
    splits: Splits,
    task: Task[Any],
    *,
    teacher: Predictor | None = None,
    checkpoints: Checkpoints | None = None,
    tracking: Callable[[Settings], AbstractContextManager[Log | None]] = lambda _: nullcontext(),
) -> Model:
    """Train on the examples with the task's settings. Without `checkpoints`, nothing is written."""
    use_threads(task.settings.machine.threads)
    task = with_chosen_encoder(task, splits, checkpoints.encoder if checkpoints else None)
    run = plan(splits, task, teacher, cache_parses=checkpoints is not None)
    model, hardware, group = run.model, run.backend.hardware, current_group()
    precisions = [hardware.precision]
    if checkpoints:
        checkpoints.encoder, checkpoints.precisions = task.settings.model.encoder, precisions
    if not splits.needs_names:
        progress.note(_describe(run) if run.stages else "There is nothing to learn from.")
    seed, started = run.settings.training.seed, time.monotonic()
    # Methods with one seed get the same random draws, and processes get different ones.
    torch.manual_seed(seed + (group.rank << 32))
    with tracking(run.settings) as log:
        network = run.backend.network
        run.history = run_stages(run.stages, network, hardware, checkpoints, log, seed, run.notes)
    model.trained_with = run.settings.flat()
    model.training |= {
        "rows": len(splits.train),
        "languages": sorted({example.lang for example in splits.train}),
        "dev_languages": sorted({example.lang for example in splits.dev}),
        "device": hardware.device.type,
        "processes": group.size,
        "precision": " then ".join(checkpoints.precisions if checkpoints else precisions),
        "seconds": round(time.monotonic() - started, 1),
        "epochs": [epoch._asdict() for epoch in run.history],
        "kept_epoch": best_epoch(run.history).number if run.history else 0,
    }
    for step in run.after_fitting:
        step()
        run.collect_targets()
    run.backend.state_cache = None
    return model


def _describe(run: Run) -> str:
    training, hardware = run.settings.training, run.backend.hardware
    has_one_stage = len(run.stages) == 1 and not run.teacher
    steps = f"{run.supervised.steps:,} steps" if has_one_stage else "batches"
    return (
        f"Training {run.settings.model.method} on {len(run.splits.train):,} rows: {steps} of "
        f"{training.batch_size}, learning rate {training.learning_rate:g}, "
        f"{hardware.device.type}, {hardware.precision}."
    )
