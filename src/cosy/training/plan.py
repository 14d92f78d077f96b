"""Everything that a run needs before its first step."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from cosy import progress
from cosy.config.settings import Settings
from cosy.errors import CosyError
from cosy.nn.hardware import Hardware
from cosy.nn.head import FittableHead
from cosy.processes import current_group
from cosy.research.extra_loss import import_loss
from cosy.runtime.model import Model
from cosy.runtime.predictor import Predictor
from cosy.runtime.torch_backend import TorchBackend
from cosy.sampling import fixed_sample, folds
from cosy.tasks.base import Task
from cosy.text.features import Features
from cosy.training.baselines import meta_stage, with_phrase_masking
from cosy.training.defaults import MOST_FITTED_ROWS, reads_single_texts, with_defaults
from cosy.training.duplicates import groups_by_meaning
from cosy.training.familiarity import learn_familiarity
from cosy.training.fine_tuned import copy_head, matching_head
from cosy.training.fitting import MakeStage, trained_weights
from cosy.training.linear_start import FOLDS, LinearStart, start_fusion_at_identity
from cosy.training.schedule import Schedule
from cosy.training.self_training import pool_covers_the_labels, self_training_is_safe
from cosy.training.splits import Splits
from cosy.training.stage import Stage
from cosy.training.start import (
    earlier_scores,
    has_new_syntax_layers,
    inherit_weights,
    starting_checkpoint,
    starting_encoders,
    starting_parser,
)
from cosy.training.student import Student
from cosy.training.supervised import Supervised
from cosy.training.validation import CrossValidation, OnDevRows, Validation
from cosy.training.workload import workload

_ROWS_TO_FIT, _ROWS_TO_FIT_PER_LABEL = 4000, 50
_POOL_ROWS_TO_SURVEY = 600


class Start(NamedTuple):
    """The linear model that a run starts from."""

    score: float
    weights: dict[str, Tensor]


@dataclass(frozen=True)
class Plan:
    model: Model
    backend: TorchBackend
    stage: Stage[Any]
    validation: Validation | None
    start: Start | None
    losses: Counter[str]  # what was cut or could not be reached
    student: Student | None
    stages: list[MakeStage]
    learn_familiarity: Callable[[], None]

    @classmethod
    def make(
        cls, task: Task[Any], splits: Splits, language: str, teacher: Predictor | None = None
    ) -> Self:
        """Also decides each of the task's settings that was left open."""
        given, machine = task.settings, task.settings.machine
        hardware = Hardware.choose(machine.device, machine.precision, machine.tokens_per_pass)
        if splits.pool and (given.loss.meta or splits.passages):
            raise CosyError("--unlabelled cannot join --meta or --phrases. Leave out one.")
        if given.loss.meta:
            _check_meta(given, hardware, splits)
        extra_loss = import_loss(given.loss.extra_loss) if given.loss.extra_loss else None
        parsing = starting_parser(given)
        backend, kept = _starting_backend(task, splits, hardware)
        model = Model(task=task, backend=backend, parsing=parsing, train_language=language)
        supervised = Supervised(backend, task.settings, extra_loss)

        featurizer = model.featurizer(store=True)
        # A file of parses has none for a label's name.
        has_names = task.settings.data.label_names and not featurizer.parses_whole_texts
        examples = splits.train + (task.name_examples(language) if has_names else [])
        features = task.featurize(examples, featurizer, training=True)
        for loss, count in (+featurizer.losses).items():
            progress.note(f"{loss}: {count:,} of {len(splits.train):,}.")
        dev = OnDevRows(model, splits.dev) if splits.dev else None
        stage: Stage[Any] = Stage(
            objective=supervised,
            items=features,
            lengths=[len(row) for row in features],
            schedule=Schedule.of(task.settings.training),
            head=backend.network.head,
            labels=[task.stratum(examples[row.example]) for row in features],
            dev_score=dev,
            dev_metric=task.dev_metric,
        )
        if splits.passages:
            stage = with_phrase_masking(stage, supervised, splits.passages, parsing)
        if given.loss.meta:
            stage = meta_stage(stage, supervised, examples)
        elif stage.steps * stage.schedule.batch_size > 1.5 * len(features) * current_group().size:
            # Worth it only if a process meets a row more than once.
            rows = [*features, *(dev.features if dev else ())]
            backend.keep_frozen_states(rows, machine.frozen_cache_mb << 20)
        if given.training.fusion_start == "identity" and has_new_syntax_layers(given):
            start_fusion_at_identity(backend, features)
        validation, start = _fit_head(model, backend, splits, features, kept, dev)
        stages: list[MakeStage] = [lambda: stage] if features and not teacher else []
        student = None
        scores = (validation.start_scores if validation else None) or earlier_scores(given)
        model.training["start_scores"] = scores
        if splits.pool and (teacher or _self_trains(model, splits, scores)):
            is_new = bool(stages) and not given.training.init
            work = workload(task, stage, splits.pool, backend.tokenizer, has_first_stage=is_new)
            student = Student(
                model, stage, splits.pool, work, labelled_rows=splits.train, teacher=teacher
            )
            stages += student.stages()
        known = (
            [row for row in dev.features if splits.dev[row.example].gold in task.labels]
            if dev
            else []
        )
        finish = partial(learn_familiarity, model, features, known)
        return cls(
            model, backend, stage, validation, start, +featurizer.losses, student, stages, finish
        )


def _starting_backend(
    task: Task[Any], splits: Splits, hardware: Hardware
) -> tuple[TorchBackend, list[int] | None]:
    """Also return the outputs that the head already knows, or None for a new head."""
    rows = splits.train or (splits.pool.examples if splits.pool else [])
    if task.settings.model.second_encoder and not reads_single_texts(task, rows):
        raise CosyError(
            "Two encoders are for the labels or score of a single text. Give --encoder one name."
        )
    encoder, second = starting_encoders(task.settings)
    encoder.max_tokens = min(encoder.max_tokens, (second or encoder).max_tokens)
    checkpoint = starting_checkpoint(task.settings)
    kept_head = matching_head(task, checkpoint) if checkpoint else None
    if kept_head and kept_head.head.pooling:
        encoder.pooling = kept_head.head.pooling
        task.settings = task.settings.changed(pooling="published")
    task.settings = with_defaults(task, encoder, rows, hardware)
    settings = task.settings.training
    encoder.freeze(settings.frozen_layers or 0, embeddings=settings.frozen_embeddings)
    torch.manual_seed(settings.seed)
    backend = TorchBackend.build(task, encoder, hardware, second)
    if task.settings.machine.gradient_checkpointing:
        encoder.recompute_activations()
    if kept_head:
        return backend, copy_head(kept_head, backend.network, task)
    return backend, inherit_weights(backend.network, task)


def _self_trains(model: Model, splits: Splits, scores: Mapping[str, float] | None) -> bool:
    """`scores` are those of the model that the run starts from, on held-out rows."""
    task = model.task
    if (chosen := task.settings.training.self_training) is not None:
        return chosen
    if not self_training_is_safe(task, scores):
        return False
    if not task.has_classes:
        return True
    assert splits.pool
    predictions = model.predict_examples(splits.pool.examples[:_POOL_ROWS_TO_SURVEY])
    trained = Counter(map(str, [row.gold for row in splits.train] or task.labels))
    return pool_covers_the_labels(trained, Counter(found["label"] for found in predictions))


def _fit_head(
    model: Model,
    backend: TorchBackend,
    splits: Splits,
    features: list[Features],
    kept: list[int] | None,
    validation: Validation | None,
) -> tuple[Validation | None, Start | None]:
    """`kept` are the labels that a saved model's head already knows."""
    task, head = model.task, backend.network.head
    has_new_labels = kept is None or len(kept) < len(task.labels)
    is_wanted = task.settings.training.head_start == "linear" and has_new_labels
    if not isinstance(head, FittableHead) or not (is_wanted or splits.cross_validates):
        return validation, None
    most = min(MOST_FITTED_ROWS, max(_ROWS_TO_FIT, _ROWS_TO_FIT_PER_LABEL * len(task.labels)))
    linear = LinearStart(
        backend, head, fixed_sample(features, None if splits.cross_validates else most)
    )
    if has_new_labels:
        linear.fit(kept or ())
    if splits.cross_validates:
        rows, strata = splits.train, [task.stratum(row) for row in splits.train]
        chosen = folds(
            groups_by_meaning(rows, strata, linear.embeddings[: len(rows)]), strata, FOLDS
        )
        if not _can_cross_validate(chosen, strata, by_label=task.has_classes):
            progress.note("There are too few rows of each label to estimate a score. Give --dev.")
        else:
            validation = CrossValidation(
                model, rows, features[: len(rows)], *linear.cross_fit(chosen)
            )
    loss = task.settings.loss
    # A run that was told to want something else may rightly score less than its start.
    if validation is None or loss.extra_loss or isinstance(loss.class_weights, dict):
        return validation, None
    return validation, Start(validation.start_score(), trained_weights(backend.network))


def _can_cross_validate(folds: list[int], strata: list[str], *, by_label: bool) -> bool:
    """Tell whether most rows have another of their label in another fold, to be learnt from."""
    labels = strata if by_label else [""] * len(strata)
    spread = Counter(label for label, _ in set(zip(labels, folds, strict=True)))
    return 2 * sum(spread[label] > 1 for label in labels) > len(labels)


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
