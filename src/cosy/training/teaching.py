"""Stages that learn from the labelled rows and from what a teacher makes of unlabelled ones.

The teacher is the run's own model as the stage before left it, or in distilling another model.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from cosy import progress
from cosy.arrays import Floats, softmax
from cosy.nn.head import FittableHead
from cosy.tasks.classify.neighbours import smoothed
from cosy.tasks.examples import outcomes
from cosy.text.features import Features
from cosy.training.co_teacher import CoTeacher
from cosy.training.pool import Pool
from cosy.training.pool_report import by_language, warn_of_lost_languages
from cosy.training.run import Run
from cosy.training.self_training import should_self_train
from cosy.training.stage import Stage
from cosy.training.token_masking import with_mask_tokens
from cosy.training.workload import ROUNDS, workload

TEMPERATURE = 0.5
MASKED_SHARE = 0.15
_CLASSIFIER_RATE = 0.4  # of the first stage's; at the full rate it grows overconfident
_MOST_VISITS = 4  # to one unlabelled row, so that a few do not outweigh the labelled rows


def plan_pseudo_labelling(run: Run) -> None:
    if run.splits.pool and (run.teacher or should_self_train(run, run.splits.pool)):
        student = Student(run, run.splits.pool)
        progress.note(f"The model also learns from {len(student.pool.examples):,} unlabelled rows.")
        run.stages += [partial(student.stage, number) for number in range(student.rounds)]
        run.after_fitting.append(student.record)


class Student:
    def __init__(self, run: Run, pool: Pool) -> None:
        self._run, self._model = run, run.model
        is_new = bool(run.stages) and not run.settings.training.init
        work = workload(
            run.task, run.supervised, pool, run.backend.tokenizer, has_first_stage=is_new
        )
        # Another model's answers do not improve as the student does, so it is asked once.
        self.rounds = 1 if run.teacher else ROUNDS
        self._rows_a_round = max(2, work.rows // self.rounds)
        self.pool = pool.parted(work.pool_rows)[0]
        self._features = run.model.featurize(self.pool.examples)
        self._co_teacher = None
        if not run.teacher:
            self._co_teacher = CoTeacher.of(
                run.task, run.splits.train, self.pool, run.backend.hardware
            )

    def stage(self, number: int) -> Stage[Features]:
        stage, rows, taught = self._run.supervised, self._rows_a_round, self._taught()
        random = np.random.default_rng(stage.schedule.seed + number)
        share = rows // 2 if stage.items else rows
        unlabelled = _drawn(taught, min(share, _MOST_VISITS * len(taught) // self.rounds), random)
        labelled = _drawn(stage.items, rows - share, random)
        tokenizer = self._model.backend.tokenizer
        items = labelled + [
            with_mask_tokens(row, tokenizer, MASKED_SHARE, random) for row in unlabelled
        ]
        rate = stage.schedule.learning_rate
        if not self._run.teacher and self._model.task.has_classes:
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
        teacher, task, examples = (
            self._run.teacher or self._model,
            self._model.task,
            self.pool.examples,
        )
        is_own = teacher is self._model
        self._run.backend.network.eval()
        features = self._features if is_own else teacher.featurize(examples)
        if is_own and task.has_classes:
            first, logits = self._own_and_improved_logits()
        else:
            first = logits = teacher.logits(features)
        if "first_predictions" not in self._run.notes:
            answered = teacher.predictions(examples, features, {"logits": first}, top_k=1)
            self._run.notes["first_predictions"] = answered
        answers = outcomes(examples, features, {"logits": logits})
        labels = [teacher.task.decoder.pseudo_label(answer, TEMPERATURE) for answer in answers]
        own_logits = logits if is_own else [np.zeros(0)] * len(self._features)
        own_rows = outcomes(examples, self._features, {"logits": own_logits})
        taught = [
            own._replace(features=task.with_pseudo_label(own.features, label))
            for own, label in zip(own_rows, labels, strict=True)
        ]
        if is_own:
            return task.confident(taught, self.pool.langs)
        return [row for own in taught for row in own.features]

    @torch.no_grad()
    def _own_and_improved_logits(self) -> tuple[Sequence[Floats], Sequence[Floats]]:
        """Improve a classifier's logits by the co-teacher's, and by each row's neighbours."""
        backend = self._run.backend
        head, embeddings = backend.network.head, backend.encode(self._features)
        assert isinstance(head, FittableHead)
        own = head.from_pooled(backend.hardware.tensor(embeddings)).cpu().numpy()
        probabilities = softmax(self._co_teacher.mixed_with(own) if self._co_teacher else own)
        improved = smoothed(probabilities, embeddings, self.pool.langs)
        return list(own), list(np.log(improved + 1e-12))

    def record(self) -> None:
        """Record how the predictions for each language changed, and warn of a collapse."""
        run, model, pool, rows = self._run, self._model, self.pool, self._run.splits.train
        now = model.predictions(pool.examples, self._features, model.outputs(self._features), 1)
        languages = by_language(model.task, pool.langs, run.notes["first_predictions"], now)
        counts = Counter(label for row in rows for label in model.task.schema.labels_of(row))
        warn_of_lost_languages(
            languages, {label: 100 * n / len(rows) for label, n in counts.items()}
        )
        record = {
            "rows": len(pool.examples),
            "left_out": dict(pool.left_out),
            "languages": languages,
        }
        model.training["unlabelled"] = record


def _drawn(rows: Sequence[Features], count: int, random: np.random.Generator) -> list[Features]:
    """Each as often as any other, give or take one."""
    order = np.resize(random.permutation(len(rows)), count if rows else 0)
    return [rows[at] for at in order.tolist()]
