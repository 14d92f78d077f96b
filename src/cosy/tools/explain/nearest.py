"""Find the training rows that are most like a row."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Floats, l2_normalize
from cosy.batching import in_chunks
from cosy.runtime.predictor import Predictor
from cosy.tasks.examples import Example, Examples
from cosy.text.cleaning.cleaner import visible_text

_COUNT = 3
_NGRAM, _MAX_CHARACTERS = 3, 2000


def has_torch_network(model: Predictor) -> bool:
    """Tell whether the model has embeddings and layers to look into, without importing torch."""
    return hasattr(model.backend, "hardware")


class TrainingRows:
    """This compares rows by their embeddings.

    An export has none, so it compares shared n-grams and the labels' logits, which cross languages.
    """

    def __init__(self, model: Predictor, examples: Examples) -> None:
        self._model, self._examples = model, examples
        self._labellers = [part for part in model.parts if part.task.defaults.predicts == "labels"]
        vectors = self._vectors(examples)
        self._centre = vectors.mean(axis=0) if len(examples) > _COUNT else 0.0
        self._unit = l2_normalize(vectors - self._centre)

    @property
    def measure(self) -> str:
        if has_torch_network(self._model):
            return "the model's embeddings"
        return "shared n-grams and the model's scores" if self._labellers else "shared n-grams"

    def nearest(self, example: Example[Any]) -> list[dict[str, Any]]:
        similarity = self._unit @ l2_normalize(self._vectors([example]) - self._centre)[0]
        if not has_torch_network(self._model):
            similarity = (similarity + self._overlap(example)) / (1 + bool(self._labellers))
        schema, rows = self._model.task.schema, []
        for index in np.argsort(-similarity, kind="stable")[:_COUNT]:
            row, value = self._examples[index], round(float(similarity[index]), 4)
            texts = dict(zip(schema.columns.texts[0], row.texts, strict=False))
            where = {"place": PurePath(row.place).name, "similarity": value}
            rows += [texts | schema.gold_cells(row) | where] * (value > 0)
        return rows

    def _vectors(self, examples: Examples) -> Floats:
        if has_torch_network(self._model):
            from cosy.runtime.embeddings import encode_examples

            return encode_examples(self._model, examples)
        columns = [np.zeros((len(examples), 0))]
        with progress.bar("Predicting", len(examples) * len(self._labellers)) as advance:
            for part in self._labellers:
                logits = []
                for chunk in in_chunks(examples, lambda row: sum(map(len, row.texts))):
                    with progress.hidden():
                        logits += [row.logits[0] for row in part.outcomes(chunk, store=False)]
                    advance(len(chunk))
                columns.append(np.stack(logits))
        return np.hstack(columns)

    @cached_property
    def _rows_by_ngram(self) -> tuple[dict[str, list[int]], Floats]:
        """Return the rows that have each n-gram, and how many distinct ones each row has."""
        rows, sizes = defaultdict(list), []
        for index, example in enumerate(self._examples):
            sizes.append(len(ngrams := set(_ngrams(example))))
            for ngram in ngrams:
                rows[ngram].append(index)
        return dict(rows), np.array(sizes, float)

    def _overlap(self, example: Example[Any]) -> Floats:
        """Return the cosine between the example's set of n-grams and each training row's."""
        (rows, sizes), ngrams = self._rows_by_ngram, set(_ngrams(example))
        counts = Counter(index for ngram in ngrams for index in rows.get(ngram, ()))
        shared = np.array([counts[index] for index in range(len(sizes))])
        return np.asarray(shared / np.sqrt(np.maximum(1, sizes * len(ngrams))))


def _ngrams(example: Example[Any]) -> Iterator[str]:
    for text in example.texts:
        for word in visible_text(text).text[:_MAX_CHARACTERS].casefold().split():
            yield from (f" {word} "[start : start + _NGRAM] for start in range(len(word)))
