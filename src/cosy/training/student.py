"""A stage that learns from the labelled rows and from what a teacher makes of unlabelled ones.

The teacher is the run's own model as the stage before left it, or in distilling another model.
"""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from cosy.batching import map_within_budget
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.base import Prediction, outcomes
from cosy.text.features import Features
from cosy.training.fitting import trained_weights
from cosy.training.objectives.other_languages import LanguageStates, swapped
from cosy.training.objectives.supervised import Supervised
from cosy.training.objectives.token_masking import TokenMasking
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
        features = model.task.featurize(
            self.pool.examples, model.featurizer(store=True), training=False
        )
        langs = list(dict.fromkeys([model.train_language.replace("und", "en"), *self.pool.langs]))
        self._features = [
            replace(row, language=langs.index(self.pool.langs[row.example])) for row in features
        ]
        self._teachers_predictions: list[Prediction] = []
        self.x = x = json.loads(os.environ.get("COSY_X", "{}"))
        backend = torch_backend(model)
        self._start = trained_weights(backend.network) if x.get("fresh", 1) else None
        every, depth = [*labelled.items, *self._features], backend.network.encoder.depth
        self._layer = model.task.settings.training.frozen_layers or 0
        if x.get("shift") or x.get("center"):
            self._states = LanguageStates(backend, every, self._layer)
        self._lexicons = (
            LanguageStates(backend, every, 2 * depth // 3).lexicons() if x.get("swap") else []
        )

    def stage(self) -> Stage[Features]:
        model, stage, x = self._model, self._labelled, self.x
        backend = torch_backend(model)
        budget = model.task.settings.machine.frozen_cache_mb << 20
        backend.keep_frozen_states([*self._features, *stage.items], budget)
        taught = self._taught()
        if self._start:
            backend.network.load_state_dict(self._start, strict=False)
        random = np.random.default_rng(stage.schedule.seed)
        share = self._rows // 2 if stage.items else self._rows
        unlabelled = _drawn(taught, min(share, _MOST_VISITS * len(taught)), random)
        labelled = _drawn(stage.items, self._rows - share, random)
        if self._lexicons:
            labelled = [
                row
                if random.random() < 0.3
                else swapped(
                    row, self._lexicons[random.integers(len(self._lexicons))], x["swap"], random
                )
                for row in labelled
            ]
        if x.get("tmask"):
            unlabelled = [
                replace(
                    row,
                    frame=replace(
                        row.frame,
                        ids=np.where(
                            (random.random(len(row)) < x["tmask"])
                            & ~backend.tokenizer.is_special(row.frame.ids),
                            backend.tokenizer.mask_id,
                            row.frame.ids,
                        ).astype(np.int32),
                    ),
                )
                for row in unlabelled
            ]
        objective = stage.objective
        assert isinstance(objective, Supervised)
        if x.get("smask") and not objective.noises:
            objective.noises = [TokenMasking(backend, share=x["smask"], layer=self._layer).draw]
        if x.get("shift"):
            objective.noises = [partial(self._states.moved, share=x["shift"]), *objective.noises]
        items = labelled + unlabelled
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
        if self.x.get("center") and teacher is self._model:
            backend = torch_backend(teacher)

            @torch.no_grad()
            def work(rows: Sequence[Features]) -> list[Any]:
                network, inputs = backend.network, backend.inputs(rows)
                with backend.hardware.autocast():
                    hidden = network.encode(inputs, [self._states.moved(rows, 1, home=True)])
                    return list(
                        network.logits(network.features(hidden, inputs)[0], inputs.choices)
                        .cpu()
                        .numpy()
                    )

            logits = map_within_budget(work, features, backend.tokens_per_pass, "Predicting")
        if self.x.get("bias") and teacher.task.name == "tag":
            logits = [own - self.x["bias"] * np.eye(own.shape[1])[0] for own in logits]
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


def _drawn(rows: Sequence[Features], count: int, random: np.random.Generator) -> list[Features]:
    """Each as often as any other, give or take one."""
    return [rows[at] for at in np.resize(random.permutation(len(rows)), count if rows else 0)]
