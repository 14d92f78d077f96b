"""Define `Run`, the working state that planners share, and build its untrained model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from cosy import progress
from cosy.config.defaults import EncoderSummary, configure
from cosy.config.settings import Settings
from cosy.hub import encoder_folder, published_licence
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.runtime.embeddings import encode_frozen
from cosy.runtime.model import Model
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import most_common_language
from cosy.runtime.torch_backend import TorchBackend
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Examples
from cosy.tasks.task import Task
from cosy.text.features import Features
from cosy.training.fine_tuned import copy_head, matching_head
from cosy.training.origin import SavedModel, pretrained_encoders
from cosy.training.splits import Splits, summarise
from cosy.training.stage import Epoch, Stage
from cosy.training.stages import MakeStage
from cosy.training.supervised import Supervised

_PAIRS_TO_CORRELATE = 200


@dataclass(kw_only=True)
class Run:
    """Holds the state that each planner reads. A planner adds to `stages` and `after_fitting`."""

    model: Model
    backend: TorchBackend
    splits: Splits
    choices: Settings  # as they were before `configure`
    objective: Supervised
    saved: SavedModel | None
    kept_logits: list[int] | None  # the indices whose weights come from an inherited head
    teacher: Predictor | None
    cache_parses: bool

    stages: list[MakeStage] = field(default_factory=list)
    after_fitting: list[Callable[[], None]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)  # the stages' data, saved in checkpoints
    history: list[Epoch] = field(default_factory=list)  # of the last stage, once it has run

    # `plan_supervised` sets these. The examples include any label names.
    examples: Examples = field(init=False)
    features: list[Features] = field(init=False)
    dev_features: list[Features] = field(default_factory=list)
    supervised: Stage[Any] = field(init=False)

    @property
    def task(self) -> Task[Any]:
        return self.model.task

    @property
    def settings(self) -> Settings:
        return self.model.task.settings

    @classmethod
    def start(
        cls, splits: Splits, task: Task[Any], teacher: Predictor | None, *, cache_parses: bool
    ) -> Self:
        """Open the encoder, decide the open settings, and initialise the weights."""
        choices, machine, syntax = task.settings, task.settings.machine, None
        hardware = Hardware.choose(machine.device, machine.precision, machine.tokens_per_pass)
        if choices.model.syntax:
            from cosy.syntax.component import Syntax

            syntax = Syntax.open(choices.model, machine, cached=cache_parses)
        saved, init = SavedModel.of(choices), choices.training.init
        encoder, second = saved.encoders() if saved else pretrained_encoders(choices)
        fine_tuned = matching_head(task, Path(init)) if init and not saved else None
        if head_pooling := fine_tuned and fine_tuned.head.pooling:
            encoder.pooling = head_pooling
        rows = splits.train or (splits.pool.examples if splits.pool else [])
        measure = partial(_explained_variance, encoder, rows, hardware)
        summary = EncoderSummary(
            depth=encoder.depth,
            width=encoder.width,
            max_tokens=min(encoder.max_tokens, (second or encoder).max_tokens),
            text_prefix=encoder.text_prefix,
            has_own_pooling=not encoder.pooling.is_mean,
            has_pooled_head=bool(head_pooling),
            explained_variance=measure if encoder.profile.packs else None,
        )
        task = replace(task, settings=configure(choices, summarise(task, rows), summary))
        if task.settings.model.pairs_apart and choices.model.pairs_apart is None:
            progress.note("The scores follow the texts' similarity, so the model is a bi-encoder.")

        training = task.settings.training
        encoder.freeze(training.frozen_layers or 0, embeddings=training.frozen_embeddings)
        torch.manual_seed(training.seed)
        backend = TorchBackend.build(task, encoder, hardware, second)
        if machine.gradient_checkpointing:
            encoder.enable_gradient_checkpointing()
        if saved:
            kept = saved.load_into(backend.network, task)
            licence = saved.manifest.training.get("encoder_licence")
        else:
            kept = copy_head(fine_tuned, backend.network, task) if fine_tuned else None
            licence = published_licence(encoder_folder(init or choices.model.encoder))
        language = splits.train_language or most_common_language(splits.train)
        model = Model(task=task, backend=backend, syntax=syntax, train_language=language)
        model.training["encoder_licence"] = licence
        return cls(
            model=model,
            backend=backend,
            splits=splits,
            choices=choices,
            objective=Supervised(backend, task.settings),
            saved=saved,
            kept_logits=kept,
            teacher=teacher,
            cache_parses=cache_parses,
        )


def _explained_variance(encoder: Encoder, pairs: Examples, hardware: Hardware) -> float:
    sample = fixed_sample(pairs, _PAIRS_TO_CORRELATE)
    first, second = (encode_frozen(encoder, [e.texts[i] for e in sample], hardware) for i in (0, 1))
    values = np.array([(first * second).sum(axis=1), [e.gold for e in sample]], float)
    with np.errstate(all="ignore"):  # either may be constant
        return float(np.corrcoef(values)[0, 1] ** 2)
