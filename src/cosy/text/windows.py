"""Slide windows over a text that is too long for the encoder, and map spans to tokens."""

import numpy as np

from cosy.text.tokens import Tokens


def windows(tokens: int, size: int, stride: int, longest_span: int) -> list[slice]:
    """Return windows of `size` tokens that cover the text, and overlap even if they are small."""
    stride = min(stride, max(1, size // 2, size - longest_span))
    starts = range(0, max(0, tokens - size) + stride, stride)
    return [slice(start, start + size) for start in starts]


def overlapping_tokens(tokens: Tokens, start: int, end: int) -> tuple[int, int] | None:
    """Return the first and last token that overlap the character span, if any do."""
    overlaps = (tokens.ends > start) & (tokens.starts < end) & (tokens.ends > tokens.starts)
    indices = np.flatnonzero(overlaps)
    return (int(indices[0]), int(indices[-1])) if len(indices) else None
