"""Parser, network and task together: examples in, predictions and scores out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from cosy import progress
from cosy.arrays import Floats
from cosy.batching import in_chunks, map_within_budget
from cosy.processes import current_group
from cosy.runtime.report import Report, build_report
from cosy.syntax.parser.service import ParsingService
from cosy.tasks.base import Prediction, Task, outcomes
from cosy.tasks.examples import Example
from cosy.text.features import Features, Featurizer
from cosy.text.hand_over import CHARACTERS_PER_CHUNK, handing_over
from cosy.text.tokens import Tokenizer


class Backend(Protocol):
    """What runs the network: torch, or ONNX Runtime."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def second_tokenizer(self) -> Tokenizer | None: ...

    @property
    def tokens_per_pass(self) -> int: ...

    def predict(self, rows: Sequence[Features]) -> list[Floats]:
        """Each row's logits. Where they are by token, those of padding never vary."""


@dataclass(kw_only=True, eq=False, repr=False)
class Predictor:
    """It reads no file and writes none. The fields from `trained_with` on are only records."""

    task: Task[Any]
    backend: Backend
    parsing: ParsingService | None
    train_language: str
    columns: dict[str, str] = field(default_factory=dict)  # the training data's own names
    trained_with: dict[str, Any] = field(default_factory=dict)  # every setting
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Report] = field(default_factory=dict)
    card: str | None = None  # as it was when the model was opened
    folder: Path | None = None  # where its user may since have edited that

    @property
    def labels(self) -> list[str]:
        return list(self.task.labels)

    def stream(
        self, examples: Iterable[Example[Any]], top_k: int | None, *, store: bool
    ) -> Iterator[Prediction]:
        most = CHARACTERS_PER_CHUNK if self.parsing and current_group().size == 1 else None
        for chunk in in_chunks(
            examples, lambda row: sum(map(len, row.texts)), most_characters=most
        ):
            with handing_over():
                features = self.task.featurize(chunk, self.featurizer(store=store), training=False)
                logits = self.logits(features)
            yield from self.predictions(chunk, features, logits, top_k)

    def score(self, examples: Sequence[Example[Any]], *, per_label: bool = False) -> Report:
        predictions = self.predict_examples(examples)
        return build_report(self.task, examples, predictions, self.train_language, per_label)

    def predict_examples(self, examples: Sequence[Example[Any]]) -> list[Prediction]:
        """Each has only the scores that its confidence needs, so many labels take little memory."""
        predictions = []
        with progress.bar("Predicting", len(examples)) as advance, progress.hidden():
            for prediction in self.stream(examples, self.task.scores_for_confidence, store=True):
                predictions.append(prediction)
                advance(1)
        return predictions

    def featurizer(self, *, store: bool) -> Featurizer:
        """`store` says whether new parses go into the cache."""
        plain = Featurizer(
            self.backend.tokenizer, None, second_tokenizer=self.backend.second_tokenizer
        )
        if self.parsing is None:
            return plain
        parse = partial(self.parsing.parse, store=store)
        return replace(plain, parse=parse, parses_whole_texts=self.parsing.parser.needs_whole_texts)

    def predictions(
        self,
        examples: Sequence[Example[Any]],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None = None,
    ) -> list[Prediction]:
        predictions = []
        for example, rows, own in outcomes(examples, features, logits):
            cut = {"truncated": True} if any(row.truncated for row in rows) else {}
            predictions.append(
                {"id": example.id, **self.task.decode(example, rows, own, top_k), **cut}
            )
        return predictions

    def logits(self, features: Sequence[Features]) -> list[Floats]:
        return current_group().split_work(self._own_logits, features)

    def _own_logits(self, features: Sequence[Features]) -> list[Floats]:
        backend = self.backend
        return map_within_budget(backend.predict, features, backend.tokens_per_pass, "Predicting")
