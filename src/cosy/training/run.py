"""Define `Run`, the working state that planners share, and build its untrained model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, wraps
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
from cosy.nn.head import Head
from cosy.nn.outputs import head_name
from cosy.runtime.embeddings import encode_frozen
from cosy.runtime.model import Model
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import most_common_language
from cosy.runtime.torch_backend import TorchBackend
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Example, Examples
from cosy.tasks.task import Task
from cosy.text.features import Features
from cosy.training.fine_tuned import copy_head, matching_heads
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

    # A joint run has a run for each target, with its own model and rows. The lists are shared.
    targets: list["Run"] = field(default_factory=list)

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

    @property
    def head(self) -> Head[Any]:
        return self.backend.network.head_named(self.model.head)

    @property
    def parts(self) -> list["Run"]:
        """Return the run of each target, or else this one."""
        return self.targets or [self]

    def collect_targets(self) -> None:
        """Give the joint model what has been fitted for each of its targets."""
        if states := {run.model.target: run.task.state for run in self.targets}:
            self.model.task = replace(self.task, state=self.task.state.changed(targets=states))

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
        fine_tuned = matching_heads(task, Path(init)) if init and not saved else {}
        if head_pooling := next((kept.head.pooling for kept in fine_tuned.values()), None):
            encoder.pooling = head_pooling
        rows = splits.train or (splits.pool.examples if splits.pool else [])
        rows = rows or [Example(0, "", "", (label,)) for label in splits.descriptions]
        measure = partial(_explained_variance, encoder, rows, hardware)
        summary = EncoderSummary(
            depth=encoder.depth,
            width=encoder.width,
            max_tokens=min(encoder.max_tokens, (second or encoder).max_tokens),
            text_prefix=encoder.text_prefix,
            has_own_pooling=not encoder.pooling.is_mean,
            has_pooled_head=bool(head_pooling),
            explained_variance=measure if encoder.profile.packs and not task.targets else None,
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
            kept = {
                target: copy_head(
                    head, backend.network.head_named(head_name(target)), task.parts[target]
                )
                for target, head in fine_tuned.items()
            }
            licence = published_licence(encoder_folder(init or choices.model.encoder))
        language = splits.train_language or most_common_language(splits.train)
        model = Model(task=task, backend=backend, syntax=syntax, train_language=language)
        model.training["encoder_licence"] = licence
        run = cls(
            model=model,
            backend=backend,
            splits=splits,
            choices=choices,
            objective=Supervised(backend, task.settings),
            saved=saved,
            kept_logits=kept.get(None),
            teacher=teacher,
            cache_parses=cache_parses,
        )
        run.targets = [
            replace(
                run,
                model=model.for_target(column),
                splits=splits.for_target(column),
                kept_logits=kept.get(column),
                teacher=teacher and teacher.for_target(column),
            )
            for column in task.targets
        ]
        return run


def for_each_target(planner: Callable[[Run], None]) -> Callable[[Run], None]:
    """Make a planner of one task plan each target of a joint run in turn."""

    @wraps(planner)
    def plan(run: Run) -> None:
        for part in run.parts:
            planner(part)

    return plan


def _explained_variance(encoder: Encoder, pairs: Examples, hardware: Hardware) -> float:
    sample = fixed_sample(pairs, _PAIRS_TO_CORRELATE)
    first, second = (encode_frozen(encoder, [e.texts[i] for e in sample], hardware) for i in (0, 1))
    values = np.array([(first * second).sum(axis=1), [e.gold for e in sample]], float)
    with np.errstate(all="ignore"):  # either may be constant
        return float(np.corrcoef(values)[0, 1] ** 2)
