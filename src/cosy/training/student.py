"""A stage that learns from the labelled rows and from what a teacher makes of unlabelled ones.

The teacher is the run's own model as the stage before left it, or in distilling another model.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.base import Prediction, outcomes
from cosy.text.features import Features
from cosy.training.pool import Pool
from cosy.training.pool_report import by_language, warn_of_lost_languages
from cosy.training.stage import Stage

TEMPERATURE = 0.5
_MOST_VISITS = 4  # to one unlabelled row, so that a few do not outweigh the labelled rows


class Student:
    def __init__(
        self,
        model: Predictor,
        labelled: Stage[Features],
        pool: Pool,
        *,
        rows: int,
        teacher: Predictor | None = None,
    ) -> None:
        """`rows` is how many the stage takes in all, of which up to half are unlabelled."""
        self._model, self._labelled, self._teacher = model, labelled, teacher or model
        self._rows = rows
        self.pool = pool.parted(max(1, rows // 2 if labelled.items else rows))[0]
        self._features = model.task.featurize(
            self.pool.examples, model.featurizer(store=True), training=False
        )
        self._teachers_predictions: list[Prediction] = []

    def stage(self) -> Stage[Features]:
        model, stage = self._model, self._labelled
        budget = model.task.settings.machine.frozen_cache_mb << 20
        torch_backend(model).keep_frozen_states([*self._features, *stage.items], budget)
        taught = self._taught()
        random = np.random.default_rng(stage.schedule.seed)
        share = self._rows // 2 if stage.items else self._rows
        unlabelled = _drawn(len(taught), min(share, _MOST_VISITS * len(taught)), random)
        labelled = _drawn(len(stage.items), self._rows - share, random)
        items = [stage.items[at] for at in labelled] + [taught[at] for at in unlabelled]
        return replace(
            stage,
            items=items,
            lengths=[len(row) for row in items],
            labels=["labelled"] * len(labelled) + ["unlabelled"] * len(unlabelled),
            schedule=replace(stage.schedule, epochs=1, max_steps=None),
            dev_score=None,  # dev rows in English would pick weights that have learnt least abroad
        )

    def _taught(self) -> list[Features]:
        teacher, examples, features = self._teacher, self.pool.examples, self._features
        if teacher is self._model:
            torch_backend(teacher).network.eval()
        else:
            features = teacher.task.featurize(
                examples, teacher.featurizer(store=True), training=False
            )
        logits = teacher.logits(features)
        self._teachers_predictions = teacher.predictions(examples, features, logits, top_k=1)
        labels = [
            teacher.task.pseudo_label(own, TEMPERATURE)
            for own in outcomes(examples, features, logits)
        ]
        own_rows = outcomes(examples, self._features, [np.zeros(0)] * len(self._features))
        return [
            row
            for own, label in zip(own_rows, labels, strict=True)
            for row in self._model.task.with_pseudo_label(own.features, label)
        ]

    def record(self, trained_on: Counter[str], rows: int) -> dict[str, Any]:
        """All that can be seen with no labels abroad. `trained_on` counts the labels of `rows`."""
        model, pool = self._model, self.pool
        now = model.predictions(
            pool.examples, self._features, model.logits(self._features), top_k=1
        )
        languages = by_language(model.task, pool.langs, self._teachers_predictions, now)
        warn_of_lost_languages(
            languages, {label: 100 * n / rows for label, n in trained_on.items()}
        )
        return {"rows": len(pool.examples), "left_out": dict(pool.left_out), "languages": languages}


def _drawn(choices: int, count: int, random: np.random.Generator) -> Sequence[int]:
    """Each as often as any other, give or take one."""
    return list(np.resize(random.permutation(choices), count if choices else 0).tolist())
