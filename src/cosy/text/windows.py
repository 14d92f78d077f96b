"""Windows over a text that is too long for the encoder, and the tokens of a span."""

import numpy as np

from cosy.text.tokens import Tokens


def windows(tokens: int, room: int, stride: int, longest_span: int) -> list[slice]:
    """Every token lies in some window, and neighbours overlap even where room is short."""
    stride = min(stride, max(1, room // 2, room - longest_span))
    return [slice(at, at + room) for at in range(0, max(0, tokens - room) + stride, stride)]


def covering(tokens: Tokens, start: int, end: int) -> tuple[int, int] | None:
    """The first and last token that overlap those characters."""
    overlaps = (tokens.ends > start) & (tokens.starts < end) & (tokens.ends > tokens.starts)
    found = np.flatnonzero(overlaps)
    return (int(found[0]), int(found[-1])) if len(found) else None
