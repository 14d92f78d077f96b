"""Predict for many texts at once with a static student, and pass its doubtful rows on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from cosy.arrays import Floats
from cosy.blocks import Block
from cosy.nn.outputs import head_name
from cosy.runtime.static_backend import Reading, StaticBackend
from cosy.static.tasks import decoder_of
from cosy.tasks.examples import Example, Examples, Outcome, Prediction
from cosy.tasks.task import Task
from cosy.text.cleaning.offsets import CleanText
from cosy.text.features import Features
from cosy.text.tokens import Frame, Tokens

ANSWERED_BY, STUDENT, FALLBACK = "answered_by", "student", "fallback"

_EMPTY = np.zeros(0, np.int32)
_NO_FRAME, _NO_TOKENS = Frame(_EMPTY, _EMPTY, (0,)), Tokens(_EMPTY, _EMPTY, _EMPTY)


class Texts(NamedTuple):
    """Holds all that a student reads of some rows. Their examples are made only on demand."""

    ids: Sequence[object]
    texts: Sequence[str]
    example: Callable[[int], Example[Any]]

    @classmethod
    def of(cls, examples: Sequence[Example[Any]]) -> Self:
        ids, texts = [row.id for row in examples], [" ".join(row.texts) for row in examples]
        return cls(ids, texts, examples.__getitem__)


@dataclass(frozen=True)
class Answers:
    """Holds a student's reading of some rows. `head` is that of a task with no targets."""

    task: Task[Any]
    head: str
    backend: StaticBackend
    reading: Reading

    @cached_property
    def trust(self) -> Floats:
        return self.backend.trust(self.reading.distances)

    @cached_property
    def familiarity(self) -> Floats:
        return self.backend.familiarity(self.reading.distances)

    @cached_property
    def logits(self) -> Floats:
        values = self.reading.values[:, self.backend.outputs_of(self.head)]
        return decoder_of(self.task).adjusted(values, self.trust)

    @cached_property
    def targets(self) -> dict[str, "Answers"]:
        return {
            column: Answers(task, head_name(column), self.backend, self.reading)
            for column, task in self.task.targets.items()
        }

    @property
    def parts(self) -> list["Answers"]:
        return list(self.targets.values()) or [self]

    def certainty(self) -> Floats:
        return decoder_of(self.task).certainty(self.logits, self.familiarity) * self.trust

    def doubtful(self) -> list[int]:
        """Return the rows that a fallback model should answer."""
        needed = self.backend.fallback_below
        are_low = [part.certainty() < needed[part.head] for part in self.parts]
        return np.flatnonzero(np.any([self.trust == 0, *are_low], axis=0)).tolist()

    def predictions(self, top_k: int | None, *, with_scores: bool = True) -> Block:
        if self.targets:
            columns: dict[str, Sequence[Any]] = {
                column: list(part.predictions(top_k, with_scores=with_scores))
                for column, part in self.targets.items()
            }
        else:
            columns = decoder_of(self.task).columns(self.logits, top_k, with_scores=with_scores)
            columns["familiarity"] = self.familiarity.tolist()
        return Block(columns, len(self.trust))

    def outcome(self, example: Example[Any], index: int) -> Outcome[Any]:
        if self.targets:
            parts = {column: part.outcome(example, index) for column, part in self.targets.items()}
            return Outcome(example, next(iter(parts.values())).features, {}, parts)
        outputs = {"logits": [self.logits[index]], "familiarity": [self.familiarity[index]]}
        source, is_cut = CleanText(example.texts[-1]), index in self.reading.truncated
        return Outcome(
            example, [Features(index, _NO_FRAME, None, source, _NO_TOKENS, is_cut)], outputs
        )


def static_predictions(
    answers: Answers,
    rows: Texts,
    top_k: int | None,
    fallback: Callable[[Examples], Iterator[Prediction]] | None,
    *,
    with_scores: bool,
) -> Sequence[Prediction]:
    """Return the predictions as a block, unless some row's differs in its keys."""
    columns = {"id": rows.ids, **answers.predictions(top_k, with_scores=with_scores).columns}
    columns |= {ANSWERED_BY: [STUDENT] * len(rows.ids)} if fallback else {}
    if not (fallback or answers.reading.truncated):
        return Block(columns, len(rows.ids))
    predictions = list(Block(columns, len(rows.ids)))
    for index in answers.reading.truncated:
        predictions[index]["truncated"] = True
    if fallback:
        doubtful = answers.doubtful()
        for index, answer in zip(
            doubtful, fallback(list(map(rows.example, doubtful))), strict=True
        ):
            predictions[index] = answer | {ANSWERED_BY: FALLBACK}
    return predictions


def fallback_shares(examples: Examples, predictions: Sequence[Prediction]) -> dict[str, float]:
    """Return the percentage of each language's rows that the fallback answered."""
    by_language = defaultdict(list)
    for example, prediction in zip(examples, predictions, strict=True):
        by_language[example.lang].append(prediction[ANSWERED_BY] == FALLBACK)
    return {lang: 100 * fmean(answered) for lang, answered in by_language.items()}
