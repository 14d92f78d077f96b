"""Remove the part of sentence embeddings that says which language they are in."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats

_MIN_ROWS_TO_CENTRE = 30


def centred_by_language(embeddings: Floats, langs: Sequence[str]) -> Floats:
    """Subtract each language's mean, or the overall mean if the language has few rows."""
    centred: Floats = embeddings - embeddings.mean(axis=0)
    for in_language in (np.equal(langs, lang) for lang in set(langs)):
        if in_language.sum() >= _MIN_ROWS_TO_CENTRE:
            centred[in_language] -= centred[in_language].mean(axis=0)
    return centred
