"""Everything that a run needs before its first step."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import torch

from cosy import progress
from cosy.config.settings import Settings
from cosy.errors import CosyError
from cosy.nn.hardware import Hardware
from cosy.runtime.model import Model
from cosy.runtime.torch_backend import TorchBackend
from cosy.tasks.base import Task
from cosy.training import start
from cosy.training.baselines import meta_stage, with_phrase_masking
from cosy.training.defaults import with_defaults
from cosy.training.dev_scorer import DevScorer
from cosy.training.objectives.extra_loss import import_loss
from cosy.training.objectives.supervised import Supervised
from cosy.training.schedule import Schedule
from cosy.training.splits import Splits
from cosy.training.stage import Stage


@dataclass(frozen=True)
class Plan:
    model: Model
    backend: TorchBackend
    stage: Stage[Any]
    dev: DevScorer
    losses: Counter[str]  # what was cut or could not be reached

    @classmethod
    def make(cls, task: Task[Any], splits: Splits, language: str) -> Self:
        """Also decides each of the task's settings that was left open."""
        given, machine = task.settings, task.settings.machine
        hardware = Hardware.choose(machine.device, machine.precision, machine.tokens_per_pass)
        if given.loss.meta:
            _check_meta(given, hardware, splits)
        extra_loss = import_loss(given.loss.extra_loss) if given.loss.extra_loss else None
        parsing = start.starting_parser(given)
        backend = _starting_backend(task, splits, hardware)
        model = Model(task=task, backend=backend, parsing=parsing, train_language=language)

        featurizer = model.featurizer(store=True)
        features = task.featurize(splits.train, featurizer, training=True)
        for loss, count in (+featurizer.losses).items():
            progress.note(f"{loss}: {count:,} of {len(splits.train):,}.")
        dev = DevScorer(model, splits.dev)
        supervised = Supervised(backend, task.settings, extra_loss)
        stage: Stage[Any] = Stage(
            objective=supervised,
            items=features,
            lengths=[len(row) for row in features],
            schedule=Schedule.of(task.settings.training),
            labels=[task.stratum(splits.train[row.example]) for row in features],
            dev_score=dev if splits.dev else None,
            dev_metric=task.dev_metric,
        )
        if splits.passages:
            stage = with_phrase_masking(stage, supervised, splits.passages, parsing)
        if given.loss.meta:
            stage = meta_stage(stage, supervised, splits.train)
        return cls(model, backend, stage, dev, +featurizer.losses)


def _starting_backend(task: Task[Any], splits: Splits, hardware: Hardware) -> TorchBackend:
    encoder = start.starting_encoder(task.settings)
    task.settings = with_defaults(task, encoder, len(splits.train))
    settings = task.settings.training
    encoder.freeze(settings.frozen_layers or 0, embeddings=settings.frozen_embeddings)
    torch.manual_seed(settings.seed)
    backend = TorchBackend.build(task, encoder, hardware)
    if task.settings.machine.gradient_checkpointing:
        encoder.recompute_activations()
    start.inherit_weights(backend.network, task)
    return backend


def _check_meta(settings: Settings, hardware: Hardware, splits: Splits) -> None:
    obstacles = {
        "gradient_checkpointing": settings.machine.gradient_checkpointing,  # uses old weights
        "precision=fp16": hardware.precision == "fp16",  # the inner gradient is not scaled
        "batch_size=1": settings.training.batch_size == 1,
        "--phrases": bool(splits.passages),
    }
    for obstacle, is_present in obstacles.items():
        if is_present:
            raise CosyError(f"X-MAML cannot train with {obstacle}. Change that setting.")
