"""Embed the rows to audit with frozen encoders."""

from collections.abc import Sequence

import numpy as np

from cosy import progress
from cosy.arrays import Floats, l2_normalize
from cosy.config.encoders import AUTO, LABSE, MPNET, full_names, short_name, unknown_languages
from cosy.nn.hardware import Hardware
from cosy.runtime.embeddings import encode_frozen
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Examples
from cosy.text.language_guess import fill_missing_languages
from cosy.training.origin import open_encoder

_ROWS_TO_GUESS = 2000
_MAX_UNKNOWN_SHARE = 0.05


def choose_encoders(name: str, rows: Examples) -> list[str]:
    """Two encoders find more wrong labels than either, if both know the rows' languages."""
    if name != AUTO:
        return full_names(name)
    sample = fixed_sample(rows, _ROWS_TO_GUESS)
    langs = fill_missing_languages([row.lang for row in sample], [row.texts[0] for row in sample])
    unknown = set(unknown_languages(MPNET, langs))
    is_known = sum(lang in unknown for lang in langs) <= _MAX_UNKNOWN_SHARE * len(langs)
    names = [LABSE, MPNET] if is_known else [LABSE]
    progress.note(f"The encoder is {'+'.join(map(short_name, names))}.")
    return names


def embed(encoders: Sequence[str], rows: Examples, hardware: Hardware) -> Floats:
    """Return `[rows, texts, width]` centred unit vectors. A missing second text gets zeros."""
    texts = list(dict.fromkeys(text for row in rows for text in row.texts))
    # The encoders are opened one after the other, so that only one is ever in memory.
    parts = [encode_frozen(open_encoder(name), texts, hardware) for name in encoders]
    index_of, count = {text: i for i, text in enumerate(texts)}, max(len(r.texts) for r in rows)
    indices = [[*map(index_of.__getitem__, row.texts), -1][:count] for row in rows]
    return np.take(np.pad(joined(parts), ((0, 1), (0, 0))), indices, axis=0)


def joined(parts: Sequence[Floats]) -> Floats:
    """Join several encoders' `[texts, width]` embeddings, giving each the same weight."""
    return l2_normalize(np.hstack([l2_normalize(part - part.mean(axis=0)) for part in parts]))


def row_features(embeddings: Floats) -> Floats:
    """Return a unit vector for each row. That of a pair also says how its texts relate."""
    if embeddings.shape[1] == 1:
        return embeddings[:, 0]
    first, second = embeddings[:, 0], embeddings[:, 1]
    cosine = (first * second).sum(axis=1, keepdims=True)
    blocks = (first, second, np.abs(first - second), cosine)
    centred = (block - block.mean(axis=0) for block in blocks)
    scaled = np.hstack(
        [block / (np.sqrt((block**2).sum(axis=1).mean()) + 1e-9) for block in centred]
    )
    return np.asarray(scaled / np.sqrt(len(blocks)), np.float32)
