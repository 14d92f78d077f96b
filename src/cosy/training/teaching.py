"""Plan the stages of self-training and distillation, which mix labels with pseudo-labels.

The teacher is the model as the previous stage left it or, in distillation, another model.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cosy import progress
from cosy.config.defaults import default_epochs
from cosy.errors import listed
from cosy.tasks.task import Task
from cosy.text.features import Features
from cosy.training.merging import merge_inputs
from cosy.training.pool import Pool, rows_needed
from cosy.training.pseudo_labels import PseudoLabeller
from cosy.training.run import Run
from cosy.training.stage import Stage
from cosy.training.token_masking import with_mask_tokens
from cosy.training.workload import ROUNDS, workload

# The share of the way from chance to a macro-F1 of 100. A weaker model learns its own mistakes.
_MIN_SKILL = 0.6
_MAX_MISSING_SHARE = 0.25  # of the training rows, whose labels the pool may lack
_RARE_RATIO = 1 / 4  # a label is lacking below this fraction of its share in the training rows
_POOL_ROWS_TO_SURVEY = 600
MASKED_SHARE = 0.15
_CLASSIFIER_LR_FACTOR = 0.4  # at the full learning rate, a classifier grows overconfident
_MAX_VISITS = 4  # to one unlabelled row, so that a few do not outweigh the labelled rows


def plan_pseudo_labelling(run: Run) -> None:
    pools = [(part, part.splits.pool) for part in run.parts if part.splits.pool]
    if taught := [
        (part, pool) for part, pool in pools if run.teacher or _should_self_train(part, pool)
    ]:
        if not run.teacher and not run.choices.training.epochs:
            _undo_halved_epochs(run)
        student = Student(run, taught)
        progress.note(f"The model also learns from {len(student.pool.examples):,} unlabelled rows.")
        run.stages += [partial(student.stage, number) for number in range(student.rounds)]
        run.after_fitting.append(student.record)


def _undo_halved_epochs(run: Run) -> None:
    """Train the first stage in full, since self-training gains most from a closer fit."""
    schedule, rows = run.supervised.schedule, len(run.splits.train)
    epochs = (
        default_epochs(run.choices, run.task.defaults, rows, schedule.batch_size) if rows else 0
    )
    if epochs > schedule.epochs:
        run.supervised = replace(run.supervised, schedule=replace(schedule, epochs=epochs))
        run.model.task = replace(run.task, settings=run.settings.changed(epochs=epochs))


class Student:
    def __init__(self, run: Run, taught: Sequence[tuple[Run, Pool]]) -> None:
        """Take the run or the targets that learn from unlabelled rows, each with its pool."""
        self._run, (first, pool), tokenizer = run, taught[0], run.backend.tokenizer
        is_new = bool(run.stages) and not run.settings.training.init
        work = workload(first.task, run.supervised, pool, tokenizer, has_first_stage=is_new)
        # Another model's answers do not improve as the student does, so it is asked once.
        self.rounds = 1 if run.teacher else ROUNDS
        self._rows_per_round = max(2, work.rows // self.rounds)
        used = slice(work.pool_rows)
        self._labellers = [PseudoLabeller(part, own.subset(used)) for part, own in taught]
        self.pool = self._labellers[0].pool
        self._only_classifies = all(part.task.has_classes for part, _ in taught)

    def stage(self, number: int) -> Stage[Features]:
        run, total, pseudo_labelled = self._run, self._rows_per_round, self._pseudo_labelled()
        stage, tokenizer = run.supervised, run.backend.tokenizer
        random = np.random.default_rng(stage.schedule.seed + number)
        quota = total // 2 if stage.items else total
        count = min(quota, _MAX_VISITS * len(pseudo_labelled) // self.rounds)
        unlabelled = _draw_evenly(pseudo_labelled, count, random)
        labelled = _draw_evenly(stage.items, total - quota, random)
        masked = [with_mask_tokens(row, tokenizer, MASKED_SHARE, random) for row in unlabelled]
        factor = _CLASSIFIER_LR_FACTOR if self._only_classifies and not run.teacher else 1
        learning_rate = factor * stage.schedule.learning_rate
        return replace(
            stage,
            items=labelled + masked,
            lengths=[len(row) for row in labelled + masked],
            labels=["labelled"] * len(labelled) + ["unlabelled"] * len(masked),
            schedule=replace(stage.schedule, epochs=1, max_steps=None, learning_rate=learning_rate),
            dev_score=None,  # English dev rows would pick the weights that transfer least
        )

    def _pseudo_labelled(self) -> list[Features]:
        by_head = {labeller.head: labeller.labelled() for labeller in self._labellers}
        if self._run.targets:
            return merge_inputs(by_head, self._run.backend.tokenizer)
        return by_head[self._run.model.head]

    def record(self) -> None:
        """Record how the predictions changed. Of several targets, the first stands for all."""
        languages, *_ = [labeller.changes() for labeller in self._labellers]
        sizes = {"rows": len(self.pool.examples), "left_out": dict(self.pool.left_out)}
        self._run.model.training["unlabelled"] = sizes | {"languages": languages}


def _draw_evenly(
    rows: Sequence[Features], count: int, random: np.random.Generator
) -> list[Features]:
    """Draw `count` rows, each as often as any other to within one."""
    order = np.resize(random.permutation(len(rows)), count if rows else 0)
    return [rows[index] for index in order.tolist()]


def _should_self_train(run: Run, pool: Pool) -> bool:
    """Decide from the starting model's held-out scores and predictions, and say why if not."""
    if (chosen := run.settings.training.self_training) is not None:
        return chosen
    reason = _reason_against(run.task, run.model.training["start_scores"])
    needed = rows_needed(len(run.task.labels))
    if not reason and run.task.has_classes and len(pool.examples) < needed:
        reason = f"these labels need {needed:,} of them"
    if not reason and run.task.has_classes:
        predictions = run.model.predict_examples(pool.examples[:_POOL_ROWS_TO_SURVEY])
        trained = Counter(map(str, [row.gold for row in run.splits.train] or run.task.labels))
        missing = _missing_labels(trained, Counter(row["label"] for row in predictions))
        reason = f"they hold too few rows of {listed(missing, 4)}" if missing else None
    if reason:
        subject = f"The target {run.model.target!r}" if run.model.target else "The model"
        progress.note(
            f"{subject} does not learn from the unlabelled rows: {reason}. "
            "To try it anyway, pass --set self_training=true."
        )
    return not reason


def _missing_labels(trained: Counter[str], predicted: Counter[str]) -> list[str]:
    """Return the labels that the pool nearly lacks, if together they matter.

    A classifier that meets only some labels in a language learns that the language has no others.
    """
    shares = {label: count / trained.total() for label, count in trained.most_common()}
    cutoff = _RARE_RATIO * predicted.total()
    missing = [label for label, share in shares.items() if predicted[label] < cutoff * share]
    return missing if sum(shares[label] for label in missing) > _MAX_MISSING_SHARE else []


def _reason_against(task: Task[Any], scores: Mapping[str, float] | None) -> str | None:
    if not task.gains_from_self_training or len(task.schema.text_names()) > 1:
        return "self-training has shown no gain on this kind of task"
    if not task.has_classes:
        return None
    if not scores:
        return "with no score on held-out rows, nothing says that its pseudo-labels are right"
    chance = 100 / len(task.labels)
    needed = chance + _MIN_SKILL * (100 - chance)
    if scores["macro_f1"] < needed:
        return f"its macro-F1 is {scores['macro_f1']:.0f}, and self-training needs {needed:.0f}"
    return None
