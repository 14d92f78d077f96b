"""Name the ways in which a prediction differs from the gold answer."""

from collections.abc import Iterable, Set
from typing import Literal, NamedTuple

Mark = tuple[int, int, str]  # a span's start, end and label


class Confusion(NamedTuple):
    """A missed label or span has no `predicted`, and an extra one has no `gold`."""

    kind: Literal["mislabelled", "missed", "extra", "mis-bounded"]
    gold: str | None
    predicted: str | None
    gold_span: Mark | None = None
    predicted_span: Mark | None = None


def label_confusions(gold: Set[str], predicted: Set[str]) -> list[Confusion]:
    """Count a label as taken for another only if that is the row's sole mistake."""
    missed, extra = sorted(gold - predicted), sorted(predicted - gold)
    if len(missed) == len(extra) == 1:
        return [Confusion("mislabelled", missed[0], extra[0])]
    return [
        *(Confusion("missed", label, None) for label in missed),
        *(Confusion("extra", None, label) for label in extra),
    ]


def span_confusions(gold: Iterable[Mark], predicted: Iterable[Mark]) -> list[Confusion]:
    """Pair each wrong gold span with one that overlaps it, preferring its own label."""
    ours, theirs = set(gold), set(predicted)
    extra, confusions = sorted(theirs - ours), []
    for span in sorted(ours - theirs):
        start, end, label = span
        if not (touching := [other for other in extra if other[0] < end and start < other[1]]):
            confusions.append(Confusion("missed", label, None, span))
            continue
        *_, other = max((o[2] == label, min(end, o[1]) - max(start, o[0]), o) for o in touching)
        extra.remove(other)
        kind: Literal["mis-bounded", "mislabelled"]
        kind = "mis-bounded" if other[2] == label else "mislabelled"
        confusions.append(Confusion(kind, label, other[2], span, other))
    return confusions + [Confusion("extra", None, span[2], None, span) for span in extra]
