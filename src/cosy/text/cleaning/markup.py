"""Replace HTML with the text that a reader sees.

Python's own parser is used because it reports positions, which offsets into the original need.
"""

import html
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from itertools import groupby

import regex

from cosy.text.cleaning.offsets import CleanText, Edit

_PARAGRAPHS = {
    "p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "td", "th", "ul", "ol", "li", "blockquote",
    "pre", "hr", "body", "html", "section", "article", "header", "footer",
}  # fmt: skip
_LINES = {"div", "tr", "dt", "dd", "center"}
_INLINE = {"span", "a", "b", "i", "u", "em", "strong", "font", "small", "sub", "sup"}
_HIDDEN = {"style", "script", "title", "xml", "template"}
# A closing tag or a line break tells HTML from text such as `<anna@example.com>` or `a < b`.
_LAYOUT = regex.compile(rf"(?i)</({'|'.join(_PARAGRAPHS | _LINES)})\s*>")
_TAG = regex.compile(rf"(?i)</({'|'.join(_INLINE | _HIDDEN)})\s*>|<br\s*/?>|<p>")
_ENTITY = regex.compile(r"&(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_SPACE = regex.compile(r"[ \t\r\n]+")


def strip_markup(clean: CleanText, *, marks_quotes: bool = False) -> CleanText:
    """Remove the tags and decode the entities. `marks_quotes` puts `>` before quoted lines."""
    if "<" in clean.text and (
        (has_layout := _LAYOUT.search(clean.text)) or _TAG.search(clean.text)
    ):
        edits = _edits(clean.text, reflows=bool(has_layout), marks_quotes=marks_quotes)
        visible = clean.edited(edits)
        clean = visible if visible.text.strip() else clean
    return clean.sub(_ENTITY, html.unescape) if "&" in clean.text else clean


def _edits(text: str, *, reflows: bool, marks_quotes: bool) -> Iterator[Edit]:
    """Replace each run of markup with the line breaks that it stands for."""
    scanner = _Scanner(text)
    pieces = zip(scanner.kinds, scanner.starts, scanner.starts[1:], strict=False)
    depths = {"blockquote": 0, "pre": 0}
    for is_text, run in groupby(pieces, key=lambda piece: piece[0] == "text"):
        kinds, starts, ends = zip(*run, strict=True)
        if is_text:
            spaces = _SPACE.finditer(text, starts[0], ends[-1])
            yield from ((*space.span(), " ") for space in spaces if reflows and not depths["pre"])
            continue
        for name in depths:
            depths[name] = max(0, depths[name] + kinds.count(name) - kinds.count(f"/{name}"))
        names = {kind.removeprefix("/") for kind in kinds}
        breaks = kinds.count("br") + (2 if names & _PARAGRAPHS else bool(names & _LINES))
        breaks += 0 if reflows else text.count("\n", starts[0], ends[-1])
        quote = "> " if marks_quotes and depths["blockquote"] else ""
        yield (
            starts[0],
            ends[-1],
            "\n" * min(2, breaks) + quote if breaks else " " * ("space" in names),
        )


class _Scanner(HTMLParser):
    """List the kind and the start of each piece. What cannot be parsed is left out of the list."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._lines = [0, *(newline.end() for newline in regex.finditer("\n", text))]
        self._hidden_by: str | None = None
        self.kinds: list[str] = []
        self.starts: list[int] = []
        with suppress(AssertionError):  # raised for a malformed `<![`
            self.feed(text)
        self._add("end")

    def _add(self, kind: str) -> None:
        line, column = self.getpos()
        start = self._lines[line - 1] + column
        if self.starts and self.starts[-1] == start:  # `<br/>` is reported as a start and an end
            return
        self.kinds.append(kind)
        self.starts.append(start)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden_by = self._hidden_by or (tag if tag in _HIDDEN else None)
        self._add(tag if tag not in {"text", "space"} else "")

    def handle_endtag(self, tag: str) -> None:
        self._hidden_by = None if tag == self._hidden_by else self._hidden_by
        self._add(f"/{tag}")

    def handle_data(self, data: str) -> None:
        self._add("" if self._hidden_by else "text" if data.strip() else "space")

    def handle_comment(self, data: str) -> None:
        self._add("")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]
