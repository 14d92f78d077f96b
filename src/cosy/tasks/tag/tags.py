"""Spans as a tag for each token: outside, or for each label in turn its beginning and inside."""

from collections.abc import Iterable, Mapping

import numpy as np

from cosy.arrays import Floats, Ints
from cosy.tasks.tag.spans import Span
from cosy.text.tokens import Tokens

NO_TARGET = -1
OUTSIDE = 0
BEGINNINGS, INSIDES = slice(1, None, 2), slice(2, None, 2)


def tag_names(labels: Iterable[str]) -> list[str]:
    return ["O", *(f"{place}-{label}" for label in labels for place in "BI")]


def kind_of(tags: Ints) -> Ints:
    """0 for outside, and then each label in turn."""
    return (tags + 1) // 2


def kind_probabilities(of_tags: Floats) -> Floats:
    """From `[tokens, tags]` to `[tokens, kinds]`."""
    return np.column_stack([of_tags[:, OUTSIDE], of_tags[:, BEGINNINGS] + of_tags[:, INSIDES]])


def token_tags(tokens: Tokens, spans: Iterable[Span], label_ids: Mapping[str, int]) -> Ints:
    """A token that is only a space has no target."""
    tags = np.full(len(tokens), NO_TARGET, np.int32)
    visible = np.flatnonzero(tokens.ends > tokens.starts)
    tags[visible] = OUTSIDE
    starts, ends = tokens.starts[visible], tokens.ends[visible]
    for start, end, label in spans:
        own = visible[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)]
        tags[own] = 2 + 2 * label_ids[label]
        tags[own[:1]] -= 1
    return tags
