"""Decode the tags' probabilities into the likeliest spans, which are valid by construction."""

import numpy as np

from cosy.arrays import Floats
from cosy.tasks.tag.tags import BEGINNINGS, INSIDES, OUTSIDE, class_probabilities
from cosy.tasks.tag.words import Words

_SPLIT_COST = 6.0  # in nats, for a boundary between attached words
_EPSILON = 1e-9

# A span's first and last token, its label's index, and the logit that it is exactly right.
ScoredSpan = tuple[int, int, int, float]


def best_spans(probabilities: Floats, words: Words, repeat_costs: Floats) -> list[ScoredSpan]:
    """Decode `[tokens, tags]` probabilities. A word's class probabilities are its tokens' mean."""
    by_token = class_probabilities(probabilities)
    bounds = np.append(words.firsts, len(probabilities))
    classes = np.add.reduceat(by_token, words.firsts) / np.diff(bounds)[:, None] + _EPSILON
    inside = probabilities[:, INSIDES][words.firsts].sum(axis=1) + _EPSILON
    beginning = probabilities[:, BEGINNINGS][words.firsts].sum(axis=1) + _EPSILON
    continues = inside / (inside + beginning)

    spans = []
    repeating = np.diag(np.append(0, repeat_costs))
    for first, end, class_id in _likeliest_path(np.log(classes), continues, words, repeating):
        follows = classes[end, class_id] * continues[end] if end < len(classes) else 0.0
        whole = classes[first:end, class_id].min() * continues[first + 1 : end].min(initial=1)
        score = np.clip(whole * (1 - follows), _EPSILON, 1 - _EPSILON)
        logit = float(np.log(score / (1 - score)))
        spans.append((int(bounds[first]), int(bounds[end]) - 1, class_id - 1, logit))
    return spans


def _likeliest_path(
    classes: Floats, continues: Floats, words: Words, costs: Floats
) -> list[tuple[int, int, int]]:
    """Run Viterbi, and return each span's first word, the word after its last, and its class.

    `costs` is `[classes, classes]`: the cost of starting the second directly after the first.
    """
    count, width = classes.shape
    is_span = np.arange(width) != OUTSIDE
    staying = classes + np.log(continues)[:, None] * is_span
    opening = classes + np.log1p(-continues)[:, None] * is_span
    opening -= _SPLIT_COST * words.is_attached[:, None]
    opens = np.ones((count, width), bool)
    backpointers = np.zeros((count, width), int)
    scores = opening[0]
    for word in range(1, count):
        before = scores[:, None] - costs
        backpointers[word] = before.argmax(axis=0)
        stayed, opened = scores + staying[word], before.max(axis=0) + opening[word]
        opens[word] = opened > stayed
        scores = np.maximum(stayed, opened)

    spans, class_id, end = [], int(scores.argmax()), count
    for word in reversed(range(count)):
        if opens[word, class_id]:
            spans += [(word, end, class_id)] * (class_id != OUTSIDE)
            class_id, end = int(backpointers[word, class_id]), word
    return spans[::-1]
