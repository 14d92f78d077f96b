"""Parser, network and task together: examples in, predictions and scores out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from cosy.arrays import Floats
from cosy.batching import in_chunks, map_within_budget
from cosy.errors import CosyError
from cosy.parser.service import ParsingService
from cosy.processes import current_group
from cosy.runtime.report import Report, build_report
from cosy.tasks.base import Prediction, Task
from cosy.tasks.examples import Example
from cosy.text.features import Features, Featurizer
from cosy.text.tokens import Tokenizer


class Backend(Protocol):
    """What runs the network: torch, or ONNX Runtime."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def tokens_per_pass(self) -> int: ...

    def predict(self, rows: Sequence[Features]) -> list[Floats]:
        """Each row's logits. Padding, where logits are by token, is minus infinity."""


@dataclass(kw_only=True, eq=False, repr=False)
class Predictor:
    """It reads no file and writes none. The last three fields are records, which change nothing."""

    task: Task[Any]
    backend: Backend
    parsing: ParsingService | None
    train_language: str
    columns: dict[str, str] = field(default_factory=dict)  # the training data's own names
    trained_with: dict[str, Any] = field(default_factory=dict)  # every setting
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Report] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return list(self.task.labels)

    def stream(
        self, examples: Iterable[Example[Any]], top_k: int | None, min_score: float, *, store: bool
    ) -> Iterator[Prediction]:
        if not 0 <= min_score <= 1:
            raise CosyError(f"min_score is {min_score}, but must be a probability, from 0 to 1.")
        for chunk in in_chunks(examples, lambda example: sum(map(len, example.texts))):
            features = self.task.featurize(chunk, self.featurizer(store=store), training=False)
            for found in self.predictions(chunk, features, self.logits(features), top_k):
                yield self.task.abstain(found) if found.get("score", 1) < min_score else found

    def score(self, examples: Sequence[Example[Any]], *, per_label: bool = False) -> Report:
        predictions = self.predict_examples(examples)
        return build_report(self.task, examples, predictions, self.train_language, per_label)

    def predict_examples(self, examples: Sequence[Example[Any]]) -> list[Prediction]:
        features = self.task.featurize(examples, self.featurizer(store=True), training=False)
        return self.predictions(examples, features, self.logits(features))

    def featurizer(self, *, store: bool) -> Featurizer:
        """`store` says whether new parses go into the cache."""
        if self.parsing is None:
            return Featurizer(self.backend.tokenizer, None)
        parse = partial(self.parsing.parse, store=store)
        return Featurizer(self.backend.tokenizer, parse, self.parsing.parser.needs_whole_texts)

    def predictions(
        self,
        examples: Sequence[Example[Any]],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None = None,
    ) -> list[Prediction]:
        owned = defaultdict(list)
        for index, row in enumerate(features):
            owned[row.example].append(index)
        predictions = []
        for position, example in enumerate(examples):
            rows = [features[index] for index in owned[position]]
            result = self.task.decode(example, rows, [logits[at] for at in owned[position]], top_k)
            cut = {"truncated": True} if any(row.truncated for row in rows) else {}
            predictions.append({"id": example.id, **result, **cut})
        return predictions

    def logits(self, features: Sequence[Features]) -> list[Floats]:
        return current_group().split_work(self._own_logits, features)

    def _own_logits(self, features: Sequence[Features]) -> list[Floats]:
        backend = self.backend
        return map_within_budget(backend.predict, features, backend.tokens_per_pass, "Predicting")
