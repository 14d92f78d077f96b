"""What a task must provide."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeAlias

import numpy as np

from cosy.arrays import Floats
from cosy.config.groups import Group
from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.tasks.examples import Example, Gold
from cosy.tasks.reading import Reading
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.head import Head
    from cosy.nn.pooling import Pooling

Prediction: TypeAlias = dict[str, Any]


class Outcome(NamedTuple, Generic[Gold]):
    """An example, its inputs, and the logits of each."""

    example: Example[Gold]
    features: Sequence[Features]
    logits: Sequence[Floats]


def outcomes(
    examples: Sequence[Example[Gold]], features: Sequence[Features], logits: Sequence[Floats]
) -> list[Outcome[Gold]]:
    owned: list[list[int]] = [[] for _ in examples]
    for index, row in enumerate(features):
        owned[row.example].append(index)
    return [
        Outcome(example, [features[at] for at in own], [logits[at] for at in own])
        for example, own in zip(examples, owned, strict=True)
    ]


class Task(Reading[Gold]):
    """Rows to examples, examples to features, logits to predictions, and those to scores."""

    own_settings: ClassVar[type[Group] | None] = None
    hub_tag: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    main_metric: ClassVar[str]
    error_metrics: ClassVar[tuple[str, ...]] = ()  # in the data's units, and lower is better
    answer_keys: ClassVar[tuple[str, ...]]  # what of a prediction is its answer, however sure
    has_classes: ClassVar[bool] = False
    labels_whole_rows: ClassVar[bool] = False
    may_read_apart: ClassVar[bool] = False  # its head compares the two texts of a pair
    calibration_changes_answers: ClassVar[bool] = False
    gains_from_self_training: ClassVar[bool] = False  # as measured; see docs/results.md
    # The part of `state` that fits one network alone.
    uncalibrated: ClassVar[Mapping[str, Any]] = {}
    scores_for_confidence: ClassVar[int | None] = 2  # the best so many; None is all
    default_epoch_factor: ClassVar[float] = 1.0
    default_max_length: ClassVar[int] = 256
    default_label_smoothing: ClassVar[float] = 0.0

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        choices = [metric for metric in self.metrics if metric not in self.error_metrics]
        if self.dev_metric not in choices:
            raise CosyError(
                f"{self.name} has no dev_metric {self.dev_metric!r}. Choose from {listed(choices)}."
            )
        if settings.loss.class_weights and not self.has_classes:
            raise CosyError(f"{self.name} has no classes. Leave out class_weights.")

    @property
    def dev_metric(self) -> str:
        """What picks the best epoch."""
        return self.settings.training.dev_metric or self.main_metric

    @property
    def max_length(self) -> int:
        return self.settings.model.max_length or self.default_max_length

    # Training

    @abstractmethod
    def make_head(self, pooling: "Pooling") -> "Head[Any]":
        """`pooling` has the width of the features, and makes one vector of them if that is wanted.

        The head's module is imported here and no sooner, since an export runs without torch.
        """

    def output_names(self, labels: Sequence[str]) -> list[str]:
        """Of the rows of `head.linear`, so that a model with other labels can keep some."""
        return list(labels)

    def state(self) -> dict[str, Any]:
        """What training found besides the labels and the weights, as JSON."""
        return {}

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        self.labels = tuple(labels)

    def answer_as(self, teacher: Self) -> None:
        """Take its labels and scale. How far to trust the logits is learnt anew."""
        self.restore(teacher.labels, {**teacher.state(), **self.uncalibrated})

    def name_examples(self, lang: str) -> list[Example[Gold]]:
        """The names of what it answers as more examples, for a run with few."""
        return []

    def guess(self, examples: Sequence[Example[Gold]]) -> Prediction | None:
        """The best answer to give them all without reading them, which any model must beat."""
        return None

    def blind_score(self, examples: Sequence[Example[Gold]]) -> float | None:
        """The main metric that can be had without reading the rows."""
        if (guess := self.guess(examples)) is None:
            return None
        return self.score(examples, [guess] * len(examples))[self.main_metric]

    def featurize(
        self, examples: Sequence[Example[Gold]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        """At least one for each example, in order. In training each has a target for the head."""
        texts, langs = [e.texts for e in examples], [e.lang for e in examples]
        rows = featurizer.whole_inputs(texts, langs, self.max_length)
        return (
            [replace(row, target=examples[row.example].gold) for row in rows] if training else rows
        )

    def calibrate(self, outcomes: Sequence[Outcome[Gold]]) -> None:
        """Learn from dev rows how far to trust the logits, if the task can."""

    # Learning from a teacher

    def pseudo_label(self, outcome: Outcome[Gold], temperature: float) -> Any:
        """What a student should learn of an example. It must not depend on the tokenizer."""
        raise CosyError(f"A {self.name} model cannot learn from unlabelled text.")

    def with_pseudo_label(self, rows: Sequence[Features], label: Any) -> list[Features]:
        """An example's inputs, as for predicting, with their targets."""
        return [replace(row, target=label) for row in rows]

    def trusted(self, taught: Sequence[Outcome[Gold]], langs: Sequence[str]) -> list[Features]:
        """What a model should learn, of inputs whose targets are its own pseudo-labels."""
        return [row for outcome in taught for row in outcome.features]

    def labels_in(self, prediction: Prediction) -> list[str]:
        """The kinds of answer that it holds, whose shares can be compared between languages."""
        return []

    # Predicting

    @abstractmethod
    def decode(
        self,
        example: Example[Gold],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction: ...

    def answer(self, prediction: Prediction) -> tuple[object, ...]:
        return tuple(prediction[key] for key in self.answer_keys)

    def no_prediction(self) -> Prediction:
        """For a row that cannot be read."""
        return self.abstain({**dict.fromkeys(self.answer_keys), "score": 0.0})

    def confidence(self, prediction: Prediction) -> float:
        """From 0 to 1."""
        return float(prediction.get("score", 1.0))

    def doubt(self, prediction: Prediction) -> float:
        """How much a label for this row might teach, from 0 to 1."""
        return 1 - self.confidence(prediction)

    def as_gold(self, prediction: Prediction) -> Gold:
        raise CosyError(f"The answers of a {self.name} model cannot be written as a sheet.")

    def gold_cells(self, example: Example[Gold]) -> dict[str, object]:
        """Its answer by column, as a sheet holds it and `gold` reads it back."""
        return {"label": example.gold}

    def are_right(
        self, examples: Sequence[Example[Gold]], predictions: Sequence[Prediction]
    ) -> list[bool]:
        rows = zip(examples, predictions, strict=True)
        return [self.as_gold(prediction) == example.gold for example, prediction in rows]

    def agree(self, one: Prediction, other: Prediction) -> bool:
        return self.answer(one) == self.answer(other)

    def abstain(self, prediction: Prediction) -> Prediction:
        """The same with its answer left empty, for being too unsure."""
        return prediction | dict.fromkeys(self.answer_keys)

    def at_least(self, prediction: Prediction, min_score: float) -> Prediction:
        """The same, without what is less likely than that."""
        return self.abstain(prediction) if prediction.get("score", 1) < min_score else prediction

    def headline(self, prediction: Prediction) -> str:
        """Its answer in a few words."""
        return ", ".join(map(str, self.answer(prediction)))

    def marks(self, prediction: Prediction) -> list[tuple[int, int, str]]:
        """The parts of the last text that it points at, in order, each with any label."""
        return []

    def outputs(self, logits: Floats) -> Floats:
        """One input's logits on the scale that a user sees, on which an export is compared."""
        return logits

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        """What one input's logits give to that prediction. `cosy explain` shows how it moves."""
        raise CosyError(f"A {self.name} model has no probabilities to explain.")

    def framed_texts(self, example: Example[Gold]) -> dict[str, str]:
        """Its texts by name, in the order in which the encoder gets them."""
        return dict(zip(self.columns.texts[0], example.texts, strict=False))

    def deciding_input(
        self, prediction: Prediction, rows: Sequence[Features], logits: Sequence[Floats]
    ) -> Features:
        """Of an example's inputs, the one that its prediction came from."""
        return rows[0]

    # Scoring

    @abstractmethod
    def score(
        self, examples: Sequence[Example[Gold]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        """Each of `metrics`, as a percentage unless it is an error."""

    def counts(self, example: Example[Gold], prediction: Prediction) -> tuple[float, ...]:
        """What a row adds to the sums from which `score_of_counts` gets the main metric.

        Intervals need these. By default the metric is a mean, and the one count is the row's score.
        """
        return (self.score([example], [prediction])[self.main_metric],)

    def counts_by_row(
        self, examples: Sequence[Example[Gold]], predictions: Sequence[Prediction]
    ) -> Floats:
        """`[rows, counts]` for one language. A score by ranks needs to see all its rows."""
        return np.array(list(map(self.counts, examples, predictions)), float)

    @staticmethod
    def score_of_counts(means: Floats) -> Floats:
        """`[..., counts]`, each averaged over some rows, to the main metric, `[...]`."""
        return means[..., 0]

    def details(
        self, examples: Sequence[Example[Gold]], predictions: Sequence[Prediction], per_label: bool
    ) -> dict[str, Any]:
        """Further entries for a report, over all languages."""
        return {}
