"""Stages that learn from the labelled rows and from what a teacher makes of unlabelled ones.

The teacher is the run's own model as the stage before left it, or in distilling another model.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from cosy.arrays import Floats, softmax
from cosy.nn.head import FittableHead
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.base import outcomes
from cosy.tasks.classify.neighbours import smoothed
from cosy.text.features import Features
from cosy.training.co_teacher import CoTeacher
from cosy.training.fitting import MakeStage
from cosy.training.pool import Pool
from cosy.training.pool_report import by_language, warn_of_lost_languages
from cosy.training.splits import Examples
from cosy.training.stage import Stage
from cosy.training.token_masking import with_mask_tokens
from cosy.training.workload import ROUNDS, Workload

TEMPERATURE = 0.5
MASKED_SHARE = 0.15
_CLASSIFIER_RATE = 0.4  # of the first stage's; at the full rate it grows overconfident
_MOST_VISITS = 4  # to one unlabelled row, so that a few do not outweigh the labelled rows


class Student:
    def __init__(
        self,
        model: Predictor,
        labelled: Stage[Features],
        pool: Pool,
        work: Workload,
        *,
        labelled_rows: Examples,
        teacher: Predictor | None = None,
    ) -> None:
        self._model, self._labelled, self._teacher = model, labelled, teacher or model
        # Another model's answers do not improve as the student does, so it is asked once.
        self._rounds = 1 if teacher else ROUNDS
        self._rows_a_round = max(2, work.rows // self._rounds)
        self.pool = pool.parted(work.pool_rows)[0]
        self._features = self._featurized(model)
        hardware = torch_backend(model).hardware
        self._co_teacher = (
            None if teacher else CoTeacher.of(model.task, labelled_rows, self.pool, hardware)
        )
        self.notes: dict[str, Any] = {}  # what a resumed run could not work out again

    def stages(self) -> list[MakeStage]:
        return [partial(self._stage, number) for number in range(self._rounds)]

    def _featurized(self, model: Predictor) -> list[Features]:
        featurizer = model.featurizer(store=True)
        return model.task.featurize(self.pool.examples, featurizer, training=False)

    def _stage(self, number: int) -> Stage[Features]:
        stage, rows, taught = self._labelled, self._rows_a_round, self._taught()
        random = np.random.default_rng(stage.schedule.seed + number)
        share = rows // 2 if stage.items else rows
        unlabelled = _drawn(taught, min(share, _MOST_VISITS * len(taught) // self._rounds), random)
        labelled = _drawn(stage.items, rows - share, random)
        tokenizer = self._model.backend.tokenizer
        items = labelled + [
            with_mask_tokens(row, tokenizer, MASKED_SHARE, random) for row in unlabelled
        ]
        rate = stage.schedule.learning_rate
        if self._teacher is self._model and self._model.task.has_classes:
            rate *= _CLASSIFIER_RATE
        return replace(
            stage,
            items=items,
            lengths=[len(row) for row in items],
            labels=["labelled"] * len(labelled) + ["unlabelled"] * len(unlabelled),
            schedule=replace(stage.schedule, epochs=1, max_steps=None, learning_rate=rate),
            dev_score=None,  # dev rows in English would pick weights that have learnt least abroad
        )

    def _taught(self) -> list[Features]:
        teacher, task, examples = self._teacher, self._model.task, self.pool.examples
        is_own = teacher is self._model
        torch_backend(self._model).network.eval()
        features = self._features if is_own else self._featurized(teacher)
        if is_own and task.has_classes:
            first, logits = self._own_and_improved_logits()
        else:
            first = logits = teacher.logits(features)
        if "first_predictions" not in self.notes:
            answered = teacher.predictions(examples, features, first, top_k=1)
            self.notes["first_predictions"] = answered
        answers = outcomes(examples, features, logits)
        labels = [teacher.task.pseudo_label(answer, TEMPERATURE) for answer in answers]
        own_logits = logits if is_own else [np.zeros(0)] * len(self._features)
        own_rows = outcomes(examples, self._features, own_logits)
        taught = [
            own._replace(features=task.with_pseudo_label(own.features, label))
            for own, label in zip(own_rows, labels, strict=True)
        ]
        if is_own:
            return task.trusted(taught, self.pool.langs)
        return [row for own in taught for row in own.features]

    @torch.no_grad()
    def _own_and_improved_logits(self) -> tuple[list[Floats], list[Floats]]:
        """Improve a classifier's logits by the co-teacher's, and by each row's neighbours."""
        backend = torch_backend(self._model)
        head, embeddings = backend.network.head, backend.pooled_features(self._features)
        assert isinstance(head, FittableHead)
        own = head.from_pooled(backend.hardware.tensor(embeddings)).cpu().numpy()
        probabilities = softmax(self._co_teacher.mixed_with(own) if self._co_teacher else own)
        improved = smoothed(probabilities, embeddings, self.pool.langs)
        return list(own), list(np.log(improved + 1e-12))

    def record(self, trained_on: Counter[str], rows: int) -> dict[str, Any]:
        """All that can be seen with no labels abroad. `trained_on` counts the labels of `rows`."""
        model, pool = self._model, self.pool
        now = model.predictions(
            pool.examples, self._features, model.logits(self._features), top_k=1
        )
        languages = by_language(model.task, pool.langs, self.notes["first_predictions"], now)
        warn_of_lost_languages(
            languages, {label: 100 * n / rows for label, n in trained_on.items()}
        )
        return {"rows": len(pool.examples), "left_out": dict(pool.left_out), "languages": languages}


def _drawn(rows: Sequence[Features], count: int, random: np.random.Generator) -> list[Features]:
    """Each as often as any other, give or take one."""
    order = np.resize(random.permutation(len(rows)), count if rows else 0)
    return [rows[at] for at in order.tolist()]
