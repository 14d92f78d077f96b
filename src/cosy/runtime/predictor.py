"""Join a task, a network and any syntax to turn examples into predictions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.batching import in_chunks, map_within_budget
from cosy.nn.outputs import head_name
from cosy.processes import current_group
from cosy.runtime.report import Report, build_report
from cosy.runtime.selection import Selector, passages
from cosy.runtime.shared_passes import SharedPasses
from cosy.runtime.static_backend import StaticBackend
from cosy.runtime.static_predictions import Answers, Texts, static_predictions
from cosy.static.tasks import decoder_of
from cosy.tasks.examples import Example, Examples, Outcome, Outputs, Prediction, outcomes
from cosy.tasks.task import Task
from cosy.text.features import Features, Featurizer
from cosy.text.known_languages import KnownLanguages
from cosy.text.tokens import Tokenizer

if TYPE_CHECKING:
    from cosy.syntax.component import Syntax

HeadOutputs = dict[str, dict[str, Floats]]  # by head, and then by name


class Backend(Protocol):
    """A backend runs the network, with torch or with ONNX Runtime. A static one refuses to."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def second_tokenizer(self) -> Tokenizer | None: ...

    @property
    def tokens_per_pass(self) -> int: ...

    def predict(self, rows: Sequence[Features]) -> HeadOutputs:
        """Return each head's named `[batch, ...]` outputs. Padding gets constant values."""


@dataclass(kw_only=True, eq=False, repr=False)
class Predictor:
    """A predictor touches no files. The fields from `trained_with` on are only records."""

    task: Task[Any]
    backend: Backend
    syntax: "Syntax | None"
    train_language: str
    columns: dict[str, str] = field(default_factory=dict)  # the column names of the training data
    target: str | None = None  # if this is one target of a larger model
    shared: SharedPasses[HeadOutputs] | None = None  # with that model's other targets
    fallback: "Predictor | None" = None  # answers the rows that a static student is unsure of
    trained_with: dict[str, Any] = field(default_factory=dict)  # every setting
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Report] = field(default_factory=dict)
    card: str | None = None  # as it was when the model was opened
    folder: Path | None = None  # where its user may since have edited the card
    checksums: dict[str, str] = field(default_factory=dict)  # of its files in that folder

    @property
    def labels(self) -> list[str]:
        return list(self.task.labels)

    @property
    def head(self) -> str:
        return head_name(self.target)

    @property
    def is_static(self) -> bool:
        return isinstance(self.backend, StaticBackend)

    @property
    def known_languages(self) -> KnownLanguages | None:
        settings, taught = self.task.settings.model, [*self.task.state.training_languages]
        taught += self.training.get("languages", ())
        taught += self.training.get("teacher", {}).get("languages", ())
        return KnownLanguages.of([settings.encoder, settings.second_encoder], taught)

    def for_target(self, column: str) -> Self:
        """Return the model of one target alone, which shares this one's network."""
        task, fallback = (
            self.task.targets[column],
            self.fallback and self.fallback.for_target(column),
        )
        return replace(self, task=task, target=column, fallback=fallback, training={}, scores={})

    @property
    def parts(self) -> list[Self]:
        """Return the model of each target, or else this one."""
        return list(map(self.for_target, self.task.targets)) or [self]

    def stream(
        self, examples: Iterable[Example[Any]], top_k: int | None, *, store: bool
    ) -> Iterator[Prediction]:
        syntax = self.syntax if current_group().size == 1 else None
        limit = syntax.characters_per_chunk if syntax else None
        for chunk in in_chunks(examples, lambda e: sum(map(len, e.texts)), most_characters=limit):
            if self.is_static:
                yield from self.predict_texts(Texts.of(chunk), top_k, store=store)
            else:
                known, decoder = self.known_languages, self.task.decoder
                for row in self.outcomes(chunk, store=store):
                    prediction = self._decoded(row, top_k)
                    name = known and known.unknown(row.example.lang, row.example.texts)
                    yield decoder.in_unknown_language(prediction, name) if name else prediction

    def predict_texts(
        self, rows: Texts, top_k: int | None, *, store: bool, with_scores: bool = True
    ) -> Iterable[Prediction]:
        """Predict for one chunk. Without `with_scores`, a static student saves making them."""
        if not (self.is_static and rows.ids):
            return self.stream(map(rows.example, range(len(rows.ids))), top_k, store=store)
        fallback = (
            partial(self.fallback.stream, top_k=top_k, store=store) if self.fallback else None
        )
        answers = self.answers(rows.texts)
        return static_predictions(answers, rows, top_k, fallback, with_scores=with_scores)

    def probabilities(self, rows: Texts) -> Floats:
        """Return the `[rows, labels]` scores of one chunk."""
        if not (self.is_static and rows.ids):
            return self._scores(map(rows.example, range(len(rows.ids))))
        answers = self.answers(rows.texts)
        table = decoder_of(self.task).probabilities(answers.logits)
        if self.fallback and (doubtful := answers.doubtful()):
            order = list(map(self.fallback.labels.index, self.labels))
            table[doubtful] = self.fallback._scores(map(rows.example, doubtful))[:, order]
        return table

    def _scores(self, examples: Iterable[Example[Any]]) -> Floats:
        labels, predictions = self.labels, self.stream(examples, None, store=False)
        scores = (list(map(prediction["scores"].get, labels)) for prediction in predictions)
        return np.fromiter(scores, np.dtype((float, (len(labels),))))

    def answers(self, texts: Sequence[str]) -> Answers:
        """Return a static student's own reading of the texts."""
        assert isinstance(self.backend, StaticBackend)
        return Answers(self.task, self.head, self.backend, self.backend.read(texts))

    def outcomes(self, examples: Examples, *, store: bool) -> list[Outcome[Any]]:
        """Run the network. Each target reads as it would alone, and equal inputs share a pass.

        A static student's outcomes have no tokens, and are its own even if it has a fallback.
        """
        if self.is_static:
            answers = self.answers(Texts.of(examples).texts)
            return [answers.outcome(example, index) for index, example in enumerate(examples)]
        if not self.task.targets:
            return outcomes(examples, *self._read(examples, store=store))
        shared = SharedPasses[HeadOutputs](self.backend.tokenizer)
        model = replace(self, shared=shared)
        if self.syntax:
            model.syntax = replace(self.syntax, parse=partial(shared.parses, self.syntax.parse))
        by_target = [part.outcomes(examples, store=store) for part in model.parts]
        return [
            Outcome(
                example,
                [row for part in parts for row in part.features],
                outputs={},
                targets=dict(zip(self.task.targets, parts, strict=True)),
            )
            for example, *parts in zip(examples, *by_target, strict=True)
        ]

    def _read(self, examples: Examples, *, store: bool) -> tuple[list[Features], Outputs]:
        """Return the examples' inputs and outputs. A long text's passages count as one input."""
        if not self.selects_sentences:
            return (features := self.featurize(examples, store=store)), self.outputs(features)
        by_example, are_cut = self.passages(examples, store=store)
        features = self.featurize([row for rows in by_example for row in rows], store=store)
        outputs, firsts, start = self.outputs(features), [], 0
        pooled: dict[str, list[Floats]] = {name: [] for name in outputs}
        for index, (rows, is_cut) in enumerate(zip(by_example, are_cut, strict=True)):
            part = slice(start, start := start + len(rows))
            is_cut = is_cut or (len(rows) == 1 and features[part.start].truncated)
            firsts.append(replace(features[part.start], example=index, truncated=is_cut))
            for name, values in outputs.items():
                pool = partial(self.task.decoder.pool_passages, lengths=[*map(len, features[part])])
                pooled[name].append(
                    pool(np.stack(values[part])) if rows[1:] else values[part.start]
                )
        return firsts, pooled

    @property
    def selects_sentences(self) -> bool:
        return bool(self.task.state.usual_sentences) and self.featurizer().cleaner.level is True

    def selector(self, *, store: bool = True) -> Selector:
        def score(sentences: Examples) -> list[tuple[float, int]]:
            features = self.featurize(sentences, store=store)
            relevance = map(float, self.outputs(features).get("relevance", ()))
            return list(zip(relevance, (len(row.source_tokens) for row in features), strict=True))

        return Selector(score, self.task.state.usual_sentences)

    def passages(self, examples: Examples, *, store: bool) -> tuple[list[Examples], list[bool]]:
        """Return the passages to read of each example, and whether its end was left unread."""
        if not self.selects_sentences:
            return [[example] for example in examples], [False] * len(examples)
        selected, tokenizer = self.selector(store=store).select(examples), self.backend.tokenizer
        by_example = [passages(row.example, tokenizer, self.task.max_length) for row in selected]
        return by_example, [row.truncated for row in selected]

    def score(self, examples: Sequence[Example[Any]], *, per_label: bool = False) -> Report:
        predictions = self.predict_examples(examples)
        return build_report(self.task, examples, predictions, self.train_language, per_label)

    def predict_examples(self, examples: Sequence[Example[Any]]) -> list[Prediction]:
        """Predict with only the scores that confidence needs, so many labels take little memory."""
        predictions, top_k = [], self.task.decoder.top_k_for_confidence
        with progress.bar("Predicting", len(examples)) as advance, progress.hidden():
            for prediction in self.stream(examples, top_k, store=True):
                predictions.append(prediction)
                advance(1)
        return predictions

    def featurizer(self, *, store: bool = True) -> Featurizer:
        """Return a featurizer, which with `store` writes new parses to the cache."""
        backend, syntax = self.backend, self.syntax
        syntax = syntax.without_cache_writes() if syntax and not store else syntax
        return Featurizer(
            backend.tokenizer,
            syntax,
            second_tokenizer=backend.second_tokenizer,
            clean=self.task.settings.model.clean,
        )

    def featurize(self, examples: Sequence[Example[Any]], *, store: bool = True) -> list[Features]:
        return self.task.featurize(examples, self.featurizer(store=store), training=False)

    def outputs(self, features: Sequence[Features]) -> Outputs:
        budget = self.backend.tokens_per_pass
        work = partial(map_within_budget, self._forward, budget=budget, title="Predicting")
        run = partial(current_group().split_work, work)
        by_row = self.shared.results(features, run) if self.shared else run(features)
        rows = [heads[self.head] for heads in by_row]
        return {name: [row[name] for row in rows] for name in (rows[0] if rows else ["logits"])}

    def _forward(self, batch: Sequence[Features]) -> list[HeadOutputs]:
        heads = self.backend.predict(batch).items()
        return [
            {head: {name: rows[index] for name, rows in outputs.items()} for head, outputs in heads}
            for index in range(len(batch))
        ]

    def logits(self, features: Sequence[Features]) -> Sequence[Floats]:
        return self.outputs(features)["logits"]

    def predictions(
        self,
        examples: Sequence[Example[Any]],
        features: Sequence[Features],
        outputs: Outputs,
        top_k: int | None = None,
    ) -> list[Prediction]:
        return [self._decoded(row, top_k) for row in outcomes(examples, features, outputs)]

    def _decoded(self, outcome: Outcome[Any], top_k: int | None) -> Prediction:
        prediction = {"id": outcome.example.id, **self.task.decoder.decode(outcome, top_k)}
        is_cut = any(row.truncated for row in outcome.features)
        return prediction | {"truncated": True} if is_cut else prediction
