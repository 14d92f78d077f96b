"""Everything that a run needs before its first step."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import torch

from cosy import progress
from cosy.model.model import Model
from cosy.model.report import commonest_language
from cosy.nn.hardware import Hardware
from cosy.nn.network import Network
from cosy.tasks.base import Task
from cosy.tasks.features import Features
from cosy.training import start
from cosy.training.dev_scorer import DevScorer
from cosy.training.loop import Lesson
from cosy.training.schedule import Schedule, with_defaults
from cosy.training.splits import Splits


@dataclass(frozen=True)
class Plan:
    model: Model
    network: Network
    lesson: Lesson[Features]
    schedule: Schedule
    dev: DevScorer
    losses: Counter[str]  # what was cut or could not be reached

    @classmethod
    def make(cls, task: Task[Any], splits: Splits) -> Self:
        """Also decides each of the task's settings that was left open."""
        given = task.settings
        hardware = Hardware.choose(given.device, given.precision, given.tokens_per_pass)
        parsing = start.starting_parser(given)
        encoder = start.starting_encoder(given)
        task.settings, schedule = with_defaults(task, encoder, len(splits.train))
        encoder.freeze(task.settings.frozen_layers or 0)
        if given.gradient_checkpointing:
            encoder.recompute_activations()
        torch.manual_seed(schedule.seed)
        network = Network(encoder=encoder, task=task, hardware=hardware)
        start.inherit_weights(network, task)
        language = commonest_language(splits.train)
        model = Model(task=task, network=network, parsing=parsing, train_language=language)

        featurizer = model.featurizer(store=True)
        features = task.featurize(splits.train, featurizer, training=True)
        for loss, count in (+featurizer.losses).items():
            progress.note(f"{loss}: {count:,} of {len(splits.train):,}.")
        dev = DevScorer(model, splits.dev)
        lesson = Lesson(
            objective=network,
            items=features,
            lengths=[len(row) for row in features],
            labels=[task.stratum(splits.train[row.example]) for row in features],
            dev_score=dev if splits.dev else None,
            dev_metric=task.main_metric,
        )
        return cls(model, network, lesson, schedule, dev, +featurizer.losses)
