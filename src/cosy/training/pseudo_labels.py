"""Label the pool for one task, by the model as it now is or, in distillation, by another."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from cosy.arrays import Floats, softmax
from cosy.nn.head import FittableHead
from cosy.tasks.classify.neighbours import knn_smoothed
from cosy.tasks.examples import outcomes
from cosy.text.features import Features
from cosy.training.co_teacher import CoTeacher
from cosy.training.pool import Pool
from cosy.training.pool_report import changes_by_language, warn_of_failing_languages
from cosy.training.run import Run

TEMPERATURE = 0.5


class PseudoLabeller:
    def __init__(self, run: Run, pool: Pool) -> None:
        self._run, self._model, self.pool, self.head = run, run.model, pool, run.model.head
        self._features = run.model.featurize(pool.examples)
        self._first_predictions = f"first_predictions of {self.head}"  # a key of the run's notes
        self._co_teacher = None
        if not run.teacher:
            self._co_teacher = CoTeacher.of(run.task, run.splits.train, pool, run.backend.hardware)

    def labelled(self) -> list[Features]:
        teacher, task = self._run.teacher or self._model, self._model.task
        examples, is_self_training = self.pool.examples, teacher is self._model
        self._run.backend.network.eval()
        features = self._features if is_self_training else teacher.featurize(examples)
        if is_self_training and task.has_classes:
            raw, logits = self._raw_and_refined_logits()
        else:
            raw = logits = teacher.logits(features)
        if self._first_predictions not in self._run.notes:
            predictions = teacher.predictions(examples, features, {"logits": raw}, top_k=1)
            self._run.notes[self._first_predictions] = predictions
        answers = outcomes(examples, features, {"logits": logits})
        labels = [teacher.task.decoder.pseudo_label(answer, TEMPERATURE) for answer in answers]
        student_logits = logits if is_self_training else [np.zeros(0)] * len(self._features)
        student_outcomes = outcomes(examples, self._features, {"logits": student_logits})
        labelled = [
            outcome._replace(features=task.with_pseudo_label(outcome.features, label))
            for outcome, label in zip(student_outcomes, labels, strict=True)
        ]
        if is_self_training:
            return task.confident(labelled, self.pool.langs)
        return [row for outcome in labelled for row in outcome.features]

    @torch.no_grad()
    def _raw_and_refined_logits(self) -> tuple[Sequence[Floats], Sequence[Floats]]:
        """Return the logits before and after refining them by the co-teacher and neighbours."""
        backend = self._run.backend
        head, embeddings = self._run.head, backend.encode(self._features, self.head)
        assert isinstance(head, FittableHead)
        logits = head.from_pooled(backend.hardware.tensor(embeddings)).cpu().numpy()
        mixed = self._co_teacher.mixed_with(logits) if self._co_teacher else logits
        refined = knn_smoothed(softmax(mixed), embeddings, self.pool.langs)
        return list(logits), list(np.log(refined + 1e-12))

    def changes(self) -> dict[str, dict[str, Any]]:
        """Return how the predictions for each language changed, and warn of a collapse."""
        run, model, pool, rows = self._run, self._model, self.pool, self._run.splits.train
        now = model.predictions(pool.examples, self._features, model.outputs(self._features), 1)
        languages = changes_by_language(
            model.task, pool.langs, run.notes[self._first_predictions], now
        )
        counts = Counter(label for row in rows for label in model.task.schema.labels_of(row))
        shares = {label: 100 * count / len(rows) for label, count in counts.items()}
        warn_of_failing_languages(languages, shares)
        return languages
