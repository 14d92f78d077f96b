"""The best spans across a passage's windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats, log_softmax
from cosy.text.features import Features

# A window that does not hold the answer points at its first token.
NO_ANSWER = 0


class Span(NamedTuple):
    """Characters of the passage. The empty span at 0 says that there is no answer."""

    start: int
    end: int
    score: float


def best_spans(
    features: Sequence[Features],
    logits: Sequence[Floats],
    *,
    count: int,
    longest: int,
    allow_none: bool,
) -> list[Span]:
    """Best first, each once, scored by P(start) · P(end) in the window that likes it most.

    No answer is scored by the window that is surest of having one.
    """
    scores: dict[tuple[int, int], float] = {}
    none_score = 1.0
    for window, window_logits in zip(features, logits, strict=True):
        probabilities = np.exp(log_softmax(window_logits))
        none_score = min(none_score, float(probabilities[NO_ANSWER].prod()))
        passage = window.last_text
        starts, ends = probabilities[window.last_text_places].T
        visible = passage.ends > passage.starts
        firsts, extents = np.nonzero(np.ones((len(passage), longest), bool))
        lasts = firsts + extents
        allowed = (lasts < len(passage)) & visible[firsts] & visible.take(lasts, mode="clip")
        firsts, lasts = firsts[allowed], lasts[allowed]
        products = starts[firsts] * ends[lasts]
        # Several tokens can share one character, so different token spans may be one answer.
        found: dict[tuple[int, int], float] = {}
        for at in np.argsort(-products, kind="stable"):
            characters = int(passage.starts[firsts[at]]), int(passage.ends[lasts[at]])
            found.setdefault(characters, float(products[at]))
            if len(found) == count:
                break
        scores |= {key: max(score, scores.get(key, 0.0)) for key, score in found.items()}
    if allow_none or not scores:
        scores[0, 0] = none_score
    ranked = sorted(scores.items(), key=lambda entry: -entry[1])[:count]
    return [Span(start, end, score) for (start, end), score in ranked]
