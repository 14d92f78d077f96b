"""What a task must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeAlias

from cosy import progress
from cosy.arrays import Floats
from cosy.data.examples import Example, Gold
from cosy.data.rows import Row
from cosy.data.sampling import fixed_sample
from cosy.data.sources import Source
from cosy.errors import CosyError, listed
from cosy.settings import Settings
from cosy.tasks.features import Features, Featurizer

Prediction: TypeAlias = dict[str, Any]


def answer_of(prediction: Prediction) -> tuple[object, ...]:
    """What was predicted, however surely."""
    return tuple(prediction.get(key) for key in ("label", "start", "end"))


class Task(ABC, Generic[Gold]):
    """Rows to examples, examples to features, logits to predictions, and those to scores."""

    head: ClassVar[str]
    hub_tag: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    main_metric: ClassVar[str]
    default_max_length: ClassVar[int]
    default_label_smoothing: ClassVar[float] = 0.0

    labels: tuple[str, ...] = ()

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        if self.dev_metric not in self.metrics:
            raise CosyError(
                f"{settings.task} has no dev_metric {self.dev_metric!r}. "
                f"Choose from {listed(self.metrics)}."
            )
        if settings.class_weights and self.head != "label":
            raise CosyError(f"{settings.task} has no classes. Leave out class_weights.")

    @property
    def dev_metric(self) -> str:
        """What picks the best epoch."""
        return self.settings.dev_metric or self.main_metric

    @property
    def max_length(self) -> int:
        return self.settings.max_length or self.default_max_length

    @abstractmethod
    def texts(self, row: Row) -> tuple[str, ...]: ...

    @abstractmethod
    def gold(self, row: Row, *, training: bool) -> Gold | None:
        """None for a row that has no gold answer."""

    @abstractmethod
    def learn_outputs(self, examples: Sequence[Example[Gold]]) -> None:
        """Take from the training examples what the model can answer, such as its labels."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What `learn_outputs` found besides the labels, as JSON."""

    @abstractmethod
    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None: ...

    @abstractmethod
    def stratum(self, example: Example[Gold]) -> str:
        """The kind of example that a held-out sample must keep in proportion."""

    @abstractmethod
    def featurize(
        self, examples: Sequence[Example[Gold]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        """At least one for each example, in order."""

    @abstractmethod
    def decode(
        self,
        example: Example[Gold],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction: ...

    @abstractmethod
    def withheld(self, prediction: Prediction) -> Prediction:
        """The same with its answer left empty, for being too unsure."""

    @abstractmethod
    def chance(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        """The probability that one input's logits give to that prediction."""

    @abstractmethod
    def framed_texts(self, example: Example[Gold]) -> dict[str, str]:
        """Its texts by name, in the order in which the encoder gets them."""

    def deciding_input(
        self, prediction: Prediction, rows: Sequence[Features], logits: Sequence[Floats]
    ) -> Features:
        """Of an example's inputs, the one that its prediction came from."""
        return rows[0]

    def calibrate(self, examples: Sequence[Example[Gold]], logits: Sequence[Floats]) -> None:
        """Learn from dev rows how far to trust the logits, if the task can."""

    @abstractmethod
    def score(
        self, examples: Sequence[Example[Gold]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        """Each of `metrics`, as a percentage."""

    def details(
        self, examples: Sequence[Example[Gold]], predictions: Sequence[Prediction], per_label: bool
    ) -> dict[str, Any]:
        """Further entries for a report, over all languages."""
        return {}

    def example(self, row: Row, gold: Gold | None = None) -> Example[Gold]:
        return Example(row.id, row.lang, row.place, self.texts(row), gold)

    def read_labelled(
        self, sources: Sequence[Source], limit: int | None, *, training: bool = False
    ) -> list[Example[Gold]]:
        """Check every row, then keep `limit` from each source."""
        examples = []
        for source in sources:
            examples += fixed_sample(self.read_source(source, training=training), limit)
            progress.warn_of(source.name, source.remarks)
        return examples

    def read_source(self, source: Source, *, training: bool) -> list[Example[Gold]]:
        """The labelled rows. What was skipped or repaired goes into the source's remarks."""
        found = [self.example(row, self.gold(row, training=training)) for row in source.rows]
        labelled = [example for example in found if example.gold is not None]
        if not labelled:
            lack = "has no labelled rows" if found else "has no rows"
            raise CosyError(f"{source.name} {lack}. Check the data, or leave it out.")
        if skipped := len(found) - len(labelled):
            source.remarks["rows skipped for having no label"] += skipped
        source.remarks.update(remark for example in labelled for remark in self.remarks(example))
        return labelled

    def remarks(self, example: Example[Gold]) -> list[str]:
        """What a user would want counted about a labelled row."""
        is_blank = any(not text or text.isspace() for text in example.texts)
        return ["rows kept with an empty text"] if is_blank else []
