"""Fit a table of n-grams by ridge regression. Only this step needs torch, for sparse products."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from cosy.arrays import Floats, Ints
from cosy.static.folding import Cleaning, Codes, Folder, Joined
from cosy.static.ngrams import ORDERS, Vocabulary
from cosy.static.table import NgramTable, length_scales

_MAX_WIDTH = 125
_MAX_BYTES = 25_000_000
_MAX_NGRAMS = 500_000
_IDF_POWER = 1.5
_L2 = 0.5  # on rows of about unit norm
_MAX_STEPS, _TOLERANCE = 100, 0.01
_USUAL_PERCENTILE = 95
_PRIOR_ESCAPES = 0.5
_UNKNOWN_RELEVANCE = -1.0  # a sentence is boilerplate until its n-grams say otherwise


@dataclass(frozen=True)
class Lesson:
    """Holds texts, and the `[texts, outputs]` values to predict for them."""

    texts: Sequence[str]
    targets: Floats

    def subset(self, indices: Ints) -> Self:
        return type(self)([self.texts[i] for i in indices], self.targets[indices])


def fit_table(labelled: Lesson, sentences: Lesson | None, cleaning: Cleaning) -> NgramTable:
    """Fit the logits of the labelled texts, and the relevance of the sentences."""
    everything = list(dict.fromkeys([*labelled.texts, *(sentences.texts if sentences else ())]))
    folder, bias = Folder.fitted(cleaning, everything), labelled.targets.mean(axis=0)
    targets, projection = _low_rank(labelled.targets - bias)
    limit = min(_MAX_NGRAMS, _MAX_BYTES // (targets.shape[1] + 7))
    vocabulary = Vocabulary.fitted(known := folder(Joined.of(everything)), limit)
    known_ids, size = vocabulary.ids(known), len(vocabulary)
    idf = np.log1p(len(everything) / _counts(known_ids, size)[:size]) ** _IDF_POWER
    idf = np.append(idf, 0)
    idf /= np.sqrt(ORDERS * np.mean(np.square(idf)[known_ids])) + 1e-9
    symbols = folder(Joined.of(labelled.texts))
    usual = int(np.percentile(symbols.lengths, _USUAL_PERCENTILE))

    def weights(text: Joined, values: Floats) -> Floats:
        design = _Design(vocabulary.ids(text), text.lengths, idf, usual)
        return _ridge(design, values) * idf[:, None].astype(np.float32)

    relevance = np.zeros((size + 1, 1), np.float32)
    if sentences:
        text = folder(Joined.of(sentences.texts))
        relevance = weights(text, sentences.targets - _UNKNOWN_RELEVANCE)
    rows = _with_prefixes(np.hstack([weights(symbols, targets), relevance]), known_ids)
    rows = np.hstack([rows, _surprises(known_ids, known.lengths, size)])
    scales = np.maximum(np.abs(rows).max(axis=0), 1e-9) / 127
    quantised = np.pad(np.rint(rows / scales).astype(np.int8), [(0, 1), (0, 0)])
    biases = np.append(bias, _UNKNOWN_RELEVANCE).astype(np.float32)
    return NgramTable(folder, vocabulary, quantised, scales, projection, biases, usual)


def _counts(ids: Codes, size: int) -> Ints:
    return np.bincount(ids.ravel(), minlength=size + 1)


def _low_rank(targets: Floats) -> tuple[Floats, Floats | None]:
    """Keep the principal components of many outputs. Ridge regression commutes with that."""
    if targets.shape[1] <= _MAX_WIDTH:
        return targets, None
    components = np.linalg.eigh(targets.T @ targets)[1][:, -_MAX_WIDTH:].astype(np.float32)
    return targets @ components, components.T


def _with_prefixes(weights: Floats, ids: Codes) -> Floats:
    """Add each n-gram's prefixes to it. They start at the same position wherever it occurs."""
    rows = np.zeros_like(weights)
    for order in range(ORDERS):
        distinct, positions = np.unique(ids[order], return_index=True)
        rows[distinct] = sum(weights[prefixes[positions]] for prefixes in ids[: order + 1])
    rows[-1] = 0
    return rows


def _surprises(ids: Codes, lengths: Ints, size: int) -> Floats:
    """Return each n-gram's surprise as the longest match, and the usual one for its first letter.

    The surprise is -log P(no longer n-gram is known). An unknown trigram is common in Chinese and
    rare in German, so the usual surprise is that of the texts in which the letter occurs.
    """
    ids = ids[:, :-1]
    longest, counts = ids.min(axis=0), _counts(ids, size)
    counts[-1] = ids.shape[1]
    surprises = np.log((counts + _PRIOR_ESCAPES) / (_counts(longest, size) + _PRIOR_ESCAPES))
    means = np.add.reduceat(surprises[longest], lengths.cumsum() - lengths) / lengths
    by_letter = np.bincount(ids[0], means.repeat(lengths), size + 1) / counts.clip(min=1)
    by_letter[-1] = 0  # nothing is usual for an unknown letter
    usual = np.zeros(size + 1)
    usual[longest] = by_letter[ids[0]]
    return np.column_stack([surprises, usual]).astype(np.float32)


class _Design:
    """This is the sparse `[texts, ngrams + 1]` matrix of weighted counts."""

    def __init__(self, ids: Codes, lengths: Ints, idf: Floats, usual_length: int) -> None:
        width, texts = len(idf), np.repeat(np.arange(len(lengths)), lengths)
        pairs, counts = np.unique(texts * width + ids[:, :-1], return_counts=True)
        texts, ngrams = np.divmod(pairs, width)
        values = counts * idf[ngrams] * length_scales(lengths, usual_length)[texts]
        self._by_text = _bags(texts, ngrams, values, len(lengths))
        order = np.argsort(ngrams, kind="stable")
        self._by_ngram = _bags(ngrams[order], texts[order], values[order], width)

    def times(self, weights: Tensor) -> Tensor:
        return _product(self._by_text, weights)

    def transposed_times(self, duals: Tensor) -> Tensor:
        return _product(self._by_ngram, duals)


def _bags(rows: Ints, columns: Ints, values: Floats, count: int) -> list[Tensor]:
    arrays = columns, np.searchsorted(rows, np.arange(count)), values.astype(np.float32)
    return [torch.from_numpy(array) for array in arrays]


def _product(bags: list[Tensor], dense: Tensor) -> Tensor:
    columns, offsets, values = bags
    return embedding_bag(columns, dense, offsets, mode="sum", per_sample_weights=values)


def _ridge(design: _Design, targets: Floats) -> Floats:
    """Solve the dual problem by conjugate gradients, for every output at once."""
    residual = torch.tensor(targets, dtype=torch.float32)
    duals, direction = torch.zeros_like(residual), residual.clone()
    norms = first_norms = residual.square().sum(dim=0)
    for _ in range(_MAX_STEPS):
        if norms.sum() <= _TOLERANCE**2 * first_norms.sum():
            break
        image = design.times(design.transposed_times(direction)) + _L2 * direction
        step = norms / (direction * image).sum(dim=0).clamp(min=1e-20)
        duals += step * direction
        residual -= step * image
        norms, previous = residual.square().sum(dim=0), norms
        direction = residual + norms / previous.clamp(min=1e-20) * direction
    return design.transposed_times(duals).numpy()
