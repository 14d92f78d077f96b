"""Everything that a run needs before its first step."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import torch

from cosy import progress
from cosy.errors import CosyError
from cosy.model.model import Model
from cosy.nn.hardware import Hardware
from cosy.nn.network import Network
from cosy.settings import Settings
from cosy.tasks.base import Task
from cosy.training import start
from cosy.training.dev_scorer import DevScorer
from cosy.training.extra_loss import import_loss
from cosy.training.lessons import meta_lesson, with_phrase_masking
from cosy.training.loop import Lesson
from cosy.training.schedule import Schedule, with_defaults
from cosy.training.splits import Splits


@dataclass(frozen=True)
class Plan:
    model: Model
    network: Network
    lesson: Lesson[Any]
    schedule: Schedule
    dev: DevScorer
    losses: Counter[str]  # what was cut or could not be reached

    @classmethod
    def make(cls, task: Task[Any], splits: Splits, language: str) -> Self:
        """Also decides each of the task's settings that was left open."""
        given = task.settings
        hardware = Hardware.choose(given.device, given.precision, given.tokens_per_pass)
        if given.meta:
            _check_meta(given, hardware, splits)
        extra_loss = import_loss(given.extra_loss) if given.extra_loss else None
        parsing = start.starting_parser(given)
        encoder = start.starting_encoder(given)
        task.settings, schedule = with_defaults(task, encoder, len(splits.train))
        encoder.freeze(task.settings.frozen_layers or 0, embeddings=given.frozen_embeddings)
        torch.manual_seed(schedule.seed)
        network = Network(encoder=encoder, task=task, hardware=hardware)
        if given.gradient_checkpointing:
            encoder.recompute_activations()
        network.extra_loss = extra_loss
        start.inherit_weights(network, task)
        model = Model(task=task, network=network, parsing=parsing, train_language=language)

        featurizer = model.featurizer(store=True)
        features = task.featurize(splits.train, featurizer, training=True)
        for loss, count in (+featurizer.losses).items():
            progress.note(f"{loss}: {count:,} of {len(splits.train):,}.")
        dev = DevScorer(model, splits.dev)
        lesson: Lesson[Any] = Lesson(
            objective=network,
            items=features,
            lengths=[len(row) for row in features],
            labels=[task.stratum(splits.train[row.example]) for row in features],
            dev_score=dev if splits.dev else None,
            dev_metric=task.dev_metric,
        )
        if splits.passages:
            lesson = with_phrase_masking(lesson, network, splits.passages, parsing)
        if given.meta:
            lesson = meta_lesson(lesson, network, splits.train)
            schedule = replace(schedule, batch_size=len(lesson.items))
        return cls(model, network, lesson, schedule, dev, +featurizer.losses)


def _check_meta(settings: Settings, hardware: Hardware, splits: Splits) -> None:
    obstacles = {
        "gradient_checkpointing": settings.gradient_checkpointing,  # recomputes with old weights
        "precision=fp16": hardware.precision == "fp16",  # the inner gradient is not scaled
        "batch_size=1": settings.batch_size == 1,
        "--phrases": bool(splits.passages),
    }
    for obstacle, is_present in obstacles.items():
        if is_present:
            raise CosyError(f"X-MAML cannot train with {obstacle}. Change that setting.")
