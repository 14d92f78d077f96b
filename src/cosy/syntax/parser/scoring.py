"""A parser's F1 from raw text. A word counts only if its span is exactly right."""

from collections import Counter
from collections.abc import Hashable, Sequence

from cosy.syntax.parse import NO_HEAD, Parse

MEASURES = ("sentences", "words", "upos", "uas", "las")


def score_parses(golds: Sequence[Parse], predictions: Sequence[Parse]) -> dict[str, float]:
    matched: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for gold, prediction in zip(golds, predictions, strict=True):
        for measure, wanted, found in zip(MEASURES, _facts(gold), _facts(prediction), strict=True):
            matched[measure] += len(wanted & found)
            total[measure] += len(wanted) + len(found)
    return {measure: 200 * matched[measure] / max(1, total[measure]) for measure in MEASURES}


def _facts(parse: Parse) -> list[set[Hashable]]:
    """What the parse claims, for each of `MEASURES`."""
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
