"""Several ways to turn one tagger's logits into spans, to show what words and trees are worth."""

from dataclasses import replace

import numpy as np

from cosy.parser.opening import open_parser
from cosy.parser.service import ParsingService
from cosy.tasks.base import outcomes
from cosy.tasks.registry import make_reader
from cosy.tasks.tag.tagged import Tagged
from cosy.tasks.tag.tags import OUTSIDE, kind_probabilities
from cosy.tasks.tag.words import Words
from cosy.text.features import Featurizer

SUBTREE_PRIOR = 2.0  # in nats


def all_readings(model, rows: list[dict]) -> dict[str, list[dict]]:
    task, has_syntax = model.task, model.parsing is not None
    parsing = model.parsing or ParsingService(open_parser("builtin"))
    examples = [task.example(row) for row in make_reader().inputs(rows)]
    parsed = task.featurize(
        examples, Featurizer(model.backend.tokenizer, parsing.parse), training=False
    )
    features = parsed if has_syntax else [replace(row, syntax=None) for row in parsed]
    logits = model.logits(features)
    parses = parsing.parse([e.texts[0] for e in examples], [e.lang for e in examples])
    readings: dict[str, list[dict]] = {}
    for own, parse in zip(outcomes(examples, parsed, logits), parses, strict=True):
        tagged = Tagged.join(own.features, own.logits)
        text, count = own.example.texts[0], len(tagged.starts)
        words = task.words(text, tagged)
        by_words = task.likeliest(tagged, words)
        if has_syntax:
            found = {"{}, subtrees": towards_subtrees(by_words, tagged, words, parse.table["head"])}
        else:
            subwords = Words(np.arange(count), np.zeros(count, bool))
            found = {
                "{}, subwords": task.likeliest(tagged, subwords),
                "{}, parser's words": by_words,
            }
        for name, spans in found.items():
            placed = [span._asdict() for span in task.placed(text, tagged, spans)]
            readings.setdefault(name, []).append({"spans": placed})
    return readings | {"{}": model.predictions(examples, features, logits, top_k=1)}


def towards_subtrees(spans: list, tagged: Tagged, words: Words, heads: np.ndarray) -> list:
    """Each end of a span may move by a word, if the words then hang together under one head."""
    kinds = np.log(kind_probabilities(tagged.probabilities) + 1e-9)
    odds = kinds[:, 1:] - kinds[:, [OUTSIDE]]
    bounds = [*words.firsts.tolist(), len(kinds)]

    def worth(first: int, end: int, label: int) -> float:
        own = {word for word in tagged.words[bounds[first] : bounds[end]].tolist() if word >= 0}
        is_subtree = sum(heads[word] not in own for word in own) <= 1
        evidence = sum(odds[bounds[at] : bounds[at + 1], label].mean() for at in range(first, end))
        return evidence + SUBTREE_PRIOR * is_subtree

    moved, floor = [], 0
    for span, following in zip(spans, [*spans[1:], None], strict=False):
        first, end = bounds.index(span.first), bounds.index(span.last + 1)
        ceiling = bounds.index(following.first) if following else len(bounds) - 1
        near = [(a, b) for a in range(first - 1, first + 2) for b in range(end - 1, end + 2)]
        first, floor = max(
            ((a, b) for a, b in near if floor <= a < b <= ceiling),
            key=lambda pair: worth(*pair, span.label),
        )
        moved.append(span._replace(first=bounds[first], last=bounds[floor] - 1))
    return moved
