"""Tokens and their tags, in IOB1, IOB2, BIOES, BILOU or BMES, as a text and its spans."""

import re
from collections.abc import Iterator, Sequence

import regex

from cosy.text.tokens import UNSPACED

_TAG = re.compile(r"([BIESMLU])[-_](.+)")
_NEEDS_NO_SPACE = regex.compile(rf"{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uffef]")


def joined(tokens: Sequence[str]) -> str:
    """With spaces between them, except in a script that has none."""
    parts: list[str] = []
    for token in filter(None, tokens):
        touches = parts and _NEEDS_NO_SPACE.match(parts[-1][-1]) and _NEEDS_NO_SPACE.match(token)
        parts.append(token if touches or not parts else f" {token}")
    return "".join(parts)


def places_in(text: str, tokens: Sequence[str]) -> list[tuple[int, int]] | None:
    """Of each token, if they spell that text."""
    places, end = [], 0
    for token in map(str.strip, tokens):
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        places.append((start, end := start + len(token)))
    return None if text[end:].strip() else places


def tagged_runs(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each span's first and last token, and its label. One rule reads every scheme.

    A tag with no prefix goes on as an `I-` does.
    """
    first, label = 0, None
    for at, tag in enumerate([*tags, "O"]):
        found = _TAG.fullmatch(tag)
        place, name = found.groups() if found else ("I", None if tag == "O" else tag)
        if label is not None and (name != label or place in "BSU"):
            yield first, at - 1, label
            label = None
        if label is None:
            first, label = at, name
        if label is not None and place in "ESLU":
            yield first, at, label
            label = None
