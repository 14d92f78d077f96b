"""Define a task: a row schema, a head with its decoder, metrics, and a fitted state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from cosy.config.defaults import TaskDefaults
from cosy.config.groups import Group
from cosy.config.settings import Settings
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Example, Gold, Outcome
from cosy.tasks.metrics import Metrics
from cosy.tasks.min_scores import MinScores
from cosy.tasks.schema import Schema
from cosy.tasks.state import TaskState
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.head import Head
    from cosy.nn.pooling import Pooling


@dataclass(frozen=True)
class Task(Generic[Gold]):
    """A task never changes. Training replaces it with one that has other settings or state."""

    settings: Settings
    state: TaskState
    # By target. They are not in the state, which training and distilling pass on to other weights.
    min_scores: Mapping[str | None, MinScores] = field(default_factory=dict)

    schema_type: ClassVar[type[Schema[Any]]]
    decoder_type: ClassVar[type[Decoder[Any]]]
    metrics_type: ClassVar[type[Metrics[Any]]]
    initial_state: ClassVar[TaskState] = TaskState()
    settings_group: ClassVar[type[Group] | None] = None  # its fields are saved by name
    unused_settings: ClassVar[tuple[str, ...]] = ("class_weights", "pairs_apart")
    defaults: ClassVar[TaskDefaults] = TaskDefaults()
    hub_tag: ClassVar[str]
    has_classes: ClassVar[bool] = False  # each row has exactly one label
    gains_from_self_training: ClassVar[bool] = False  # as measured in docs/results.md

    @cached_property
    def schema(self) -> Schema[Gold]:
        return self.schema_type(self.state, self.settings)

    @cached_property
    def decoder(self) -> Decoder[Gold]:
        return self.decoder_type(self.state, self.settings)

    @cached_property
    def metrics(self) -> Metrics[Gold]:
        return self.metrics_type(self.state, self.settings)

    @property
    def name(self) -> str:
        return self.settings.model.task

    @property
    def labels(self) -> tuple[str, ...]:
        return self.state.labels

    @property
    def dev_metric(self) -> str:
        return self.settings.training.dev_metric or self.metrics.main

    @property
    def max_length(self) -> int:
        return self.settings.model.max_length or self.defaults.max_length

    @cached_property
    def targets(self) -> Mapping[str, "Task[Any]"]:
        """Return the task of each column, if this task has several targets."""
        return {}

    @property
    def parts(self) -> Mapping[str | None, "Task[Any]"]:
        """Return each task that has a head, by its target. A single task has no target."""
        return {**self.targets} or {None: self}  # type: ignore[dict-item]

    def make_head(self, pooling: "Pooling") -> "Head[Any]":
        """Build the head. Import its module only here, since an export runs without torch."""
        raise NotImplementedError

    def logit_names(self, labels: Sequence[str]) -> list[str]:
        """Name the rows of `head.linear`, so that a model with other labels can keep some."""
        return list(labels)

    def featurize(
        self, examples: Sequence[Example[Gold]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        """Return at least one encoder input for each example, with its target when training."""
        texts, langs = [e.texts for e in examples], [e.lang for e in examples]
        rows = featurizer.featurize_texts(texts, langs, self.max_length)
        return [replace(r, target=examples[r.example].gold) for r in rows] if training else rows

    def with_pseudo_label(self, rows: Sequence[Features], label: Any) -> list[Features]:
        """Give one example's inputs the targets that a pseudo-label implies."""
        return [replace(row, target=label) for row in rows]

    def confident(self, labelled: Sequence[Outcome[Gold]], langs: Sequence[str]) -> list[Features]:
        """Select the pseudo-labelled inputs that self-training should learn from."""
        return [row for outcome in labelled for row in outcome.features]
