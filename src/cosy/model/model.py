"""A trained model: raw text in, predictions and scores out."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from cosy.arrays import Floats
from cosy.data.batching import in_chunks, map_within_budget
from cosy.data.examples import Example
from cosy.data.rows import Row
from cosy.data.sources import Data, Reader
from cosy.errors import CosyError, check_positive
from cosy.model.remote import upload
from cosy.model.report import Report, build_report
from cosy.parsers.service import ParsingService
from cosy.syntax.tokens import Tokenizer
from cosy.tasks.base import Prediction, Task
from cosy.tasks.features import Features, Featurizer
from cosy.team import current_team


class Predictor(Protocol):
    """`cosy.nn.network.Network`, or the same network in another runtime."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def tokens_per_pass(self) -> int: ...

    def predict(self, rows: Sequence[Features]) -> list[Floats]: ...


@dataclass(kw_only=True, eq=False, repr=False)
class Model:
    """Made by `cosy.train` and `cosy.load`. Several threads may use one model at once.

    `predict`, `evaluate`, `save_pretrained`, `push_to_hub`, `labels` and `scores` are stable.
    """

    task: Task[Any]
    network: Predictor
    parsing: ParsingService | None
    train_language: str
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Report] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return list(self.task.labels)

    def predict(
        self,
        rows: Data,
        *,
        top_k: int | None = None,
        min_score: float = 0.0,
        cache: bool = False,
        lang: str | None = None,
        column: Mapping[str, str] | None = None,
    ) -> list[Prediction]:
        """One prediction for each row, in order. `rows` may also be a file, or a list of texts.

        `top_k` keeps that many `scores`, or for QA adds that many best `answers`.
        Below `min_score`, the label is None or the answer empty.
        `cache` lets new parses be written to the cache on disk.
        """
        check_positive("top_k", top_k)
        inputs = Reader(lang=lang, column=column or {}).inputs(rows)
        return list(self.stream(inputs, top_k, min_score, store=cache))

    def evaluate(
        self,
        data: Data,
        *,
        limit: int | None = None,
        per_label: bool = False,
        lang: str | None = None,
        column: Mapping[str, str] | None = None,
    ) -> Report:
        """Scores by language, as `cosy evaluate --json` prints them."""
        check_positive("limit", limit)
        sources = Reader(lang=lang, column=column or {}).sources(data)
        return self.score(self.task.read_labelled(sources, limit), per_label=per_label)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the model where `cosy.load` can open it. Any model already there is replaced."""
        from cosy.model import storage

        storage.save(self, Path(folder).expanduser())

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: str | None = None,
        commit_message: str | None = None,
    ) -> str:
        """Upload the model and its card to `owner/name`, and return its address."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return upload(Path(folder), repo_id, private, token, commit_message)

    def stream(
        self, rows: Iterable[Row], top_k: int | None, min_score: float, *, store: bool
    ) -> Iterator[Prediction]:
        if not 0 <= min_score <= 1:
            raise CosyError(f"min_score is {min_score}, but must be a probability, from 0 to 1.")
        examples = map(self.task.example, rows)
        for chunk in in_chunks(examples, lambda example: sum(map(len, example.texts))):
            features = self.task.featurize(chunk, self.featurizer(store=store), training=False)
            for found in self.predictions(chunk, features, self.logits(features), top_k):
                yield self.task.withheld(found) if found["score"] < min_score else found

    def score(self, examples: Sequence[Example[Any]], *, per_label: bool = False) -> Report:
        predictions = self.predict_examples(examples)
        return build_report(self.task, examples, predictions, self.train_language, per_label)

    def predict_examples(self, examples: Sequence[Example[Any]]) -> list[Prediction]:
        features = self.task.featurize(examples, self.featurizer(store=True), training=False)
        return self.predictions(examples, features, self.logits(features))

    def featurizer(self, *, store: bool) -> Featurizer:
        """`store` says whether new parses go into the cache."""
        if self.parsing is None:
            return Featurizer(self.network.tokenizer, None)
        parse = partial(self.parsing.parse, store=store)
        return Featurizer(self.network.tokenizer, parse, self.parsing.parser.needs_whole_texts)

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
        return current_team().share_out(self._own_logits, features)

    def _own_logits(self, features: Sequence[Features]) -> list[Floats]:
        network = self.network
        return map_within_budget(network.predict, features, network.tokens_per_pass, "Predicting")

    def __repr__(self) -> str:
        settings = self.task.settings
        return f"<cosy.Model: {settings.task}, {settings.method}, {settings.encoder}>"
