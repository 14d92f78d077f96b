"""Map the embeddings of one or two encoders into a space where the language hardly shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from cosy.arrays import Floats, Ints, l2_normalize
from cosy.config.encoders import KNOWN_ENCODERS, unknown_languages
from cosy.tools.discover.neighbours import nearest

_WIDTH = 192
_UNKNOWN_LANGUAGE_WEIGHT = 0.5
_NEIGHBOURS = 10
_MIN_ROWS = 10  # the offset of a rarer language would only move its rows into some topic
_PRIOR_PAIRS = 50  # an L2 penalty, so that a language with few rows moves little

Embeddings = dict[str, Floats]  # `[texts, width]`, by the encoder's name


@dataclass(frozen=True)
class TopicSpace:
    """Subtracts each language's offset, joins the encoders, and keeps the principal components."""

    languages: list[str]
    origins: Embeddings  # a row for each language, and a last one for any other
    components: Floats

    @classmethod
    def fit(cls, embeddings: Embeddings, langs: Sequence[str]) -> Self:
        languages = sorted(lang for lang, rows in Counter(langs).items() if rows >= _MIN_ROWS)
        origins = {
            name: np.tile(vectors.mean(axis=0), (len(languages) + 1, 1))
            for name, vectors in embeddings.items()
        }
        space = cls._with_origins(embeddings, langs, languages, origins)
        if len(languages) < 2:
            return space
        weights = _offset_weights(space.project(embeddings, langs), langs, languages)
        for name, vectors in embeddings.items():
            origins[name][:-1] += weights @ vectors
        return cls._with_origins(embeddings, langs, languages, origins)

    @classmethod
    def _with_origins(
        cls, embeddings: Embeddings, langs: Sequence[str], languages: list[str], origins: Embeddings
    ) -> Self:
        joined = _joined(embeddings, langs, languages, origins)
        *_, components = randomized_svd(
            joined, min(_WIDTH, *joined.shape), n_iter=2, random_state=0
        )
        return cls(languages, origins, components)

    def project(self, embeddings: Embeddings, langs: Sequence[str]) -> Floats:
        """Return `[texts, width]` unit vectors."""
        joined = _joined(embeddings, langs, self.languages, self.origins)
        return l2_normalize(joined @ self.components.T)


def _numbered(langs: Sequence[str], languages: list[str]) -> Ints:
    numbers = {lang: number for number, lang in enumerate(languages)}
    return np.array([numbers.get(lang, len(languages)) for lang in langs])


def _joined(
    embeddings: Embeddings, langs: Sequence[str], languages: list[str], origins: Embeddings
) -> Floats:
    rows, parts = _numbered(langs, languages), []
    for name, vectors in embeddings.items():
        parts.append(l2_normalize(vectors - origins[name][rows]))
        if name in KNOWN_ENCODERS:
            parts[-1][np.isin(langs, unknown_languages(name, langs))] *= _UNKNOWN_LANGUAGE_WEIGHT
    return l2_normalize(np.hstack(parts))


def _offset_weights(points: Floats, langs: Sequence[str], languages: list[str]) -> Floats:
    """Return the `[languages, texts]` weights that turn embeddings into each language's offset.

    Subtracting a language's mean would also erase its topic, if it has mainly one. So the offsets
    are fitted by ridge regression to the differences between mutual nearest neighbours in
    different languages, which are about the same thing.
    """
    groups = _numbered(langs, languages)
    neighbours = nearest(points, points, _NEIGHBOURS, groups)
    links = neighbours.as_matrix(np.isfinite(neighbours.similarities) * 1.0, len(points))
    mutual = links.multiply(links.T)
    one_hot = np.eye(len(languages) + 1, len(languages), dtype=np.float32)[groups]
    differences = (mutual.sum(axis=1)[:, None] * one_hot - mutual @ one_hot).T
    penalty = _PRIOR_PAIRS * np.eye(len(languages), dtype=np.float32)
    return np.linalg.solve(differences @ one_hot + penalty, differences)
