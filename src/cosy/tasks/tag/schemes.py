"""Convert tokens and their IOB1, IOB2, BIOES, BILOU or BMES tags to a text and its spans."""

import re
from collections.abc import Iterator, Sequence

import regex

from cosy.text.tokens import UNSPACED

_TAG = re.compile(r"([BIESMLU])[-_](.+)")
_NEEDS_NO_SPACE = regex.compile(rf"{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uffef]")


def join_tokens(tokens: Sequence[str]) -> str:
    """Join tokens with spaces, except in a script that has none."""
    parts: list[str] = []
    for token in filter(None, tokens):
        touches = parts and _NEEDS_NO_SPACE.match(parts[-1][-1]) and _NEEDS_NO_SPACE.match(token)
        parts.append(token if touches or not parts else f" {token}")
    return "".join(parts)


def token_offsets(text: str, tokens: Sequence[str]) -> list[tuple[int, int]] | None:
    """Return each token's character span, or None if the tokens do not spell the text."""
    offsets, end = [], 0
    for token in map(str.strip, tokens):
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        offsets.append((start, end := start + len(token)))
    return None if text[end:].strip() else offsets


def spans_from_tags(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yield each span's first token, last token and label. A tag with no prefix acts as `I-`."""
    first, label = 0, None
    for index, tag in enumerate([*tags, "O"]):
        match = _TAG.fullmatch(tag)
        prefix, name = match.groups() if match else ("I", None if tag == "O" else tag)
        if label is not None and (name != label or prefix in "BSU"):
            yield first, index - 1, label
            label = None
        if label is None:
            first, label = index, name
        if label is not None and prefix in "ESLU":
            yield first, index, label
            label = None
