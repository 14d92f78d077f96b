"""From the tags' probabilities to the likeliest spans, which are valid by construction."""

from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats
from cosy.tasks.tag.tags import BEGINNINGS, INSIDES, OUTSIDE, kind_probabilities
from cosy.tasks.tag.words import Words

_COST_OF_DIVIDING = 6.0  # attached words, in nats
_TINY = 1e-9


class Found(NamedTuple):
    """A span's first and last token, its label's index, and the logit of its being just so."""

    first: int
    last: int
    label: int
    logit: float


def best_spans(probabilities: Floats, words: Words, costs_of_repeating: Floats) -> list[Found]:
    """From `[tokens, tags]`. A word's kind is its tokens' mean: outside, or a label."""
    beginnings, insides = probabilities[:, BEGINNINGS], probabilities[:, INSIDES]
    by_token = kind_probabilities(probabilities)
    bounds = np.append(words.firsts, len(probabilities))
    kinds = np.add.reduceat(by_token, words.firsts) / np.diff(bounds)[:, None] + _TINY
    inside, beginning = (side[words.firsts].sum(axis=1) + _TINY for side in (insides, beginnings))
    goes_on = inside / (inside + beginning)

    found = []
    repeating = np.diag(np.append(0, costs_of_repeating))
    for first, end, kind in _likeliest_path(np.log(kinds), goes_on, words, repeating):
        follows = kinds[end, kind] * goes_on[end] if end < len(kinds) else 0.0
        whole = kinds[first:end, kind].min() * goes_on[first + 1 : end].min(initial=1)
        sure = np.clip(whole * (1 - follows), _TINY, 1 - _TINY)
        logit = float(np.log(sure / (1 - sure)))
        found.append(Found(int(bounds[first]), int(bounds[end]) - 1, kind - 1, logit))
    return found


def _likeliest_path(
    kinds: Floats, goes_on: Floats, words: Words, costs: Floats
) -> list[tuple[int, int, int]]:
    """Viterbi's algorithm. Each span's first word, the word after its last, and its kind.

    `costs` is `[kinds, kinds]`, of opening the second straight after the first.
    """
    count, width = kinds.shape
    is_span = np.arange(width) != OUTSIDE
    staying = kinds + np.log(goes_on)[:, None] * is_span
    opening = kinds + np.log1p(-goes_on)[:, None] * is_span
    opening -= _COST_OF_DIVIDING * words.is_attached[:, None]
    opens = np.ones((count, width), bool)
    best_before = np.zeros((count, width), int)
    scores = opening[0]
    for word in range(1, count):
        before = scores[:, None] - costs
        best_before[word] = before.argmax(axis=0)
        stayed, opened = scores + staying[word], before.max(axis=0) + opening[word]
        opens[word] = opened > stayed
        scores = np.maximum(stayed, opened)

    spans, kind, end = [], int(scores.argmax()), count
    for word in reversed(range(count)):
        if opens[word, kind]:
            spans += [(word, end, kind)] * (kind != OUTSIDE)
            kind, end = int(best_before[word, kind]), word
    return spans[::-1]
