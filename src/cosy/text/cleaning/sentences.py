"""Split a text into paragraphs or sentences, in any language."""

from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

import regex
import sentencex

Span = tuple[int, int]
# This takes a paragraph's lines and the index of one, and tells whether its writer ended it.
LineRule = Callable[[list[str], int], bool]

_BLANK_LINE = regex.compile(r"\n[^\S\n]*\n|\u2029")
_ORDINAL = regex.compile(r"(?r)(?<!\S)\d{1,2}\.\s*\Z")  # as in German dates
_ABBREVIATION = regex.compile(r"(?r)(?<!\S)\p{L}{1,3}\.\s*\Z")
_SHORTEST_WRAPPED, _LONGEST_WRAPPED = 50, 100  # the lines that mail programs wrap


def paragraph_spans(text: str) -> list[Span]:
    return _spans(text, [blank.end() for blank in _BLANK_LINE.finditer(text)])


def sentence_spans(text: str, is_hard_break: LineRule) -> list[Span]:
    """Return the start and end of each sentence. None crosses a blank line or a hard break."""
    ends = []
    for start, end in paragraph_spans(text):
        lines = text[start:end].rstrip().splitlines(keepends=True)
        line_ends = enumerate(accumulate(map(len, lines[:-1])))
        ends += [start + offset for index, offset in line_ends if is_hard_break(lines, index)]
        ends += [*(start + offset for offset in _sentence_ends(text[start:end])), end]
    return _spans(text, sorted(ends))


def ends_list_item(lines: list[str], index: int) -> bool:
    """Take only the short lines of a list for hard breaks, since a name may wrap anywhere."""
    line = lines[index].rstrip()
    return line.endswith(":") or (len(lines) > 2 and len(line.split()) <= 3 and len(line) < 40)


def ends_mail_line(lines: list[str], index: int) -> bool:
    return not _SHORTEST_WRAPPED <= len(lines[index]) <= _LONGEST_WRAPPED


def _sentence_ends(paragraph: str) -> Iterator[int]:
    # A lone surrogate cannot be encoded, and one `?` in its place keeps the offsets.
    sentences, end = sentencex.segment("en", paragraph.encode(errors="replace").decode()), 0
    for sentence, following in pairwise(sentences):
        end += len(sentence)
        is_tail = (
            following[:1].islower()
            and len(following.split()) == 1
            and following.rstrip()[-1] == "."
        )
        if not (is_tail and _ABBREVIATION.match(sentence)) and not _ORDINAL.match(sentence):
            yield end


def _spans(text: str, ends: list[int]) -> list[Span]:
    return [(a, b) for a, b in pairwise([0, *ends, len(text)]) if text[a:b].strip()]
