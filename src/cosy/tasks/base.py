"""What a task must provide."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from cosy.arrays import Floats
from cosy.config.groups import Group
from cosy.config.settings import Settings
from cosy.errors import CosyError, listed
from cosy.tasks.examples import Example, Gold
from cosy.tasks.reading import Reading
from cosy.text.features import Features, Featurizer

if TYPE_CHECKING:
    from cosy.nn.head import Head

Prediction: TypeAlias = dict[str, Any]


class Task(Reading[Gold]):
    """Rows to examples, examples to features, logits to predictions, and those to scores."""

    own_settings: ClassVar[type[Group] | None] = None
    hub_tag: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    main_metric: ClassVar[str]
    answer_keys: ClassVar[tuple[str, ...]]  # what of a prediction is its answer, however sure
    has_classes: ClassVar[bool] = False
    default_max_length: ClassVar[int] = 256
    default_label_smoothing: ClassVar[float] = 0.0

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        if self.dev_metric not in self.metrics:
            raise CosyError(
                f"{self.name} has no dev_metric {self.dev_metric!r}. "
                f"Choose from {listed(self.metrics)}."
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
    def make_head(self, width: int) -> "Head[Any]":
        """Its module is imported here and no sooner, since an export runs without torch."""

    def state(self) -> dict[str, Any]:
        """What training found besides the labels and the weights, as JSON."""
        return {}

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        self.labels = tuple(labels)

    def name_examples(self, lang: str) -> list[Example[Gold]]:
        """The names of what it answers as more examples, for a run with few."""
        return []

    def guess(self, examples: Sequence[Example[Gold]]) -> Prediction | None:
        """The best answer to give them all without reading them, which any model must beat."""
        return None

    def featurize(
        self, examples: Sequence[Example[Gold]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        """At least one for each example, in order. In training each has a target for the head."""
        texts, langs = [e.texts for e in examples], [e.lang for e in examples]
        rows = featurizer.whole_inputs(texts, langs, self.max_length)
        return (
            [replace(row, target=examples[row.example].gold) for row in rows] if training else rows
        )

    def calibrate(self, examples: Sequence[Example[Gold]], logits: Sequence[Floats]) -> None:
        """Learn from dev rows how far to trust the logits, if the task can."""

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

    def abstain(self, prediction: Prediction) -> Prediction:
        """The same with its answer left empty, for being too unsure."""
        return prediction | dict.fromkeys(self.answer_keys)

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
        """Each of `metrics`, as a percentage."""

    def counts(self, example: Example[Gold], prediction: Prediction) -> tuple[float, ...]:
        """What a row adds to the sums from which `score_of_counts` gets the main metric.

        Intervals need these. By default the metric is a mean, and the one count is the row's score.
        """
        return (self.score([example], [prediction])[self.main_metric],)

    @staticmethod
    def score_of_counts(means: Floats) -> Floats:
        """`[..., counts]`, each averaged over some rows, to the main metric, `[...]`."""
        return means[..., 0]

    def details(
        self, examples: Sequence[Example[Gold]], predictions: Sequence[Prediction], per_label: bool
    ) -> dict[str, Any]:
        """Further entries for a report, over all languages."""
        return {}
