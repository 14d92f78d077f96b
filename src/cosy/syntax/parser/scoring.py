"""Compute a parser's F1 on raw text. A word counts only if its span is exactly right."""

from collections import Counter
from collections.abc import Hashable, Sequence

from cosy.syntax.parse import Parse
from cosy.text.features import NO_HEAD

MEASURES = ("sentences", "words", "upos", "uas", "las")


def score_parses(golds: Sequence[Parse], predictions: Sequence[Parse]) -> dict[str, float]:
    matched: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for gold, prediction in zip(golds, predictions, strict=True):
        for measure, true, predicted in zip(MEASURES, _sets(gold), _sets(prediction), strict=True):
            matched[measure] += len(true & predicted)
            total[measure] += len(true) + len(predicted)
    return {measure: 200 * matched[measure] / max(1, total[measure]) for measure in MEASURES}


def _sets(parse: Parse) -> list[set[Hashable]]:
    """Return the set of items to match for each of `MEASURES`."""
    table = parse.table
    spans = table[["start", "end"]].tolist()
    heads = [None if head == NO_HEAD else spans[head] for head in table["head"].tolist()]
    return [
        {(spans[sentence[0]][0], spans[sentence[-1]][1]) for sentence in parse.sentences},
        set(spans),
        set(zip(spans, table["tag"].tolist(), strict=True)),
        set(zip(spans, heads, strict=True)),
        set(zip(spans, heads, table["relation"].tolist(), strict=True)),
    ]
