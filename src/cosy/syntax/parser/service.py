"""Parse each distinct text once, through the cache, and keep the texts that fail to parse."""

import reprlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from cosy import progress
from cosy.batching import within_budget
from cosy.errors import CosyError, first_line
from cosy.io.read.languages import UNDETERMINED, standard_code
from cosy.processes import current_group
from cosy.syntax.parse import Parse
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.cache import ParseCache, cache_folder
from cosy.syntax.parser.faults import parse_or_skip
from cosy.syntax.parser.opening import open_parser

# The cache is written after each chunk, so an interrupted run keeps what it has parsed.
_CHARACTERS_PER_CHUNK = 100_000

_last_used: dict[str, Parser] = {}


class ParsingService:
    def __init__(self, parser: Parser, *, cached: bool = True) -> None:
        self.parser = parser
        self._cache = ParseCache(cache_folder() if cached else None)

    def parse(
        self, texts: Sequence[str], langs: Sequence[str], *, store: bool = True
    ) -> list[Parse]:
        """Parse the texts. A text that the parser fails on gets a parse with no words."""
        parsers = [self.parser.for_language(lang) for lang in langs]
        by_parser: dict[Parser, list[str]] = defaultdict(list)
        for parser, text in dict.fromkeys(zip(parsers, texts, strict=True)):
            by_parser[parser].append(text)
        parses = {}
        for parser, distinct in by_parser.items():
            work = partial(self._parse_distinct, parser, store=store)
            for parse in current_group().split_work(work, distinct):
                parses[parser, parse.text] = parse
        return [parses[key] for key in zip(parsers, texts, strict=True)]

    def _parse_distinct(self, parser: Parser, distinct: Sequence[str], store: bool) -> list[Parse]:
        parses = self._cache.get(parser.identity, distinct)
        missing = [text for text in distinct if text not in parses]
        lengths = [len(text) for text in missing]
        errors: list[Exception] = []
        with progress.bar("Parsing", sum(lengths)) as advance:
            for chunk in within_budget(lengths, _CHARACTERS_PER_CHUNK):
                fresh = parse_or_skip(parser, [missing[index] for index in chunk], errors)
                if store:
                    self._cache.put(parser.identity, fresh)
                parses.update((parse.text, parse) for parse in fresh)
                advance(sum(lengths[index] for index in chunk))
        if errors:
            if len(errors) == len(missing) > 1:
                raise CosyError(f"The parser failed on every text: {first_line(errors[0])}")
            progress.warn(
                f"Texts kept with no syntax because the parser failed: {len(errors):,} "
                f"({first_line(errors[0])})."
            )
        return [parses.get(text) or Parse.empty(text) for text in distinct]


def parse(
    texts: Iterable[str] | str, *, parser: str | Path = "builtin", lang: str | None = None
) -> list[Parse]:
    """Return a dependency parse of each text, in any language. A single string is one text.

    `parser` is builtin, stanza, a folder from `cosy parser train`, or a CoNLL-U file.
    Only stanza needs `lang`.
    """
    texts = [texts] if isinstance(texts, str) else list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise CosyError(f"texts[{index}] is {reprlib.repr(text)}, but must be a string.")
    langs = [standard_code(lang) if lang else UNDETERMINED] * len(texts)
    return ParsingService(_reused_parser(str(parser))).parse(texts, langs)


def _reused_parser(name: str) -> Parser:
    """Return the previous call's parser, unless the name or its files have changed."""
    parser = open_parser(name)
    reused = _last_used.get(parser.identity, parser)
    _last_used.clear()
    _last_used[parser.identity] = reused
    return reused
