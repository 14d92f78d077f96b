"""Encode spans as BIO tags: first `O`, and then `B-` and `I-` for each label in turn."""

from collections.abc import Iterable, Mapping

import numpy as np

from cosy.arrays import Floats, Ints
from cosy.tasks.tag.spans import Span
from cosy.text.tokens import Tokens

NO_TARGET = -1
OUTSIDE = 0
BEGINNINGS, INSIDES = slice(1, None, 2), slice(2, None, 2)


def tag_names(labels: Iterable[str]) -> list[str]:
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def class_ids(tags: Ints) -> Ints:
    """Map tags to classes, which merge `B-` and `I-`: 0 is outside, then each label in turn."""
    return (tags + 1) // 2


def class_probabilities(by_tag: Floats) -> Floats:
    """Sum `[tokens, tags]` probabilities into `[tokens, classes]`."""
    return np.column_stack([by_tag[:, OUTSIDE], by_tag[:, BEGINNINGS] + by_tag[:, INSIDES]])


def token_tags(tokens: Tokens, spans: Iterable[Span], label_ids: Mapping[str, int]) -> Ints:
    """Return each token's tag. A token that is only a space has no target."""
    tags = np.full(len(tokens), NO_TARGET, np.int32)
    visible = np.flatnonzero(tokens.ends > tokens.starts)
    tags[visible] = OUTSIDE
    starts, ends = tokens.starts[visible], tokens.ends[visible]
    for start, end, label in spans:
        covered = visible[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)]
        tags[covered] = 2 + 2 * label_ids[label]
        tags[covered[:1]] -= 1
    return tags
