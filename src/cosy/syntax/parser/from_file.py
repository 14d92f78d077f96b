"""Parses made elsewhere, read from a CoNLL-U file and matched by their text."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import regex

from cosy.arrays import Ints
from cosy.errors import CosyError
from cosy.io.read.lines import read_lines
from cosy.syntax.parse import Parse, WordTable
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.treebank import read_treebank

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Cf}]")
_OPENING = 8
_QUOTED_CHARACTERS = 80


class FileParser(Parser):
    """A text is one or more of the file's sentences, with any white space in and between them.

    The file holds the user's texts, so a model saves no copy.
    """

    needs_whole_texts = True

    def __init__(self, path: Path) -> None:
        self._path = path
        # Words are held with their spans counted in visible characters.
        self._tables: dict[str, WordTable] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        digest = hashlib.sha256()
        for sentence in read_treebank(read_lines(path), str(path)):
            visible, places = _visible(sentence.text)
            table = sentence.table.copy()
            for bound in ("start", "end"):
                table[bound] = np.searchsorted(places, table[bound])
            if visible and self._tables.setdefault(visible, table) is table:
                self._lengths[visible[:_OPENING]].add(len(visible))
                digest.update(visible.encode() + table.tobytes())
        self._identity = f"conllu-{digest.hexdigest()[:16]}"

    @property
    def identity(self) -> str:
        return self._identity

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return [self._parse(text) for text in texts]

    def _parse(self, text: str) -> Parse:
        visible, places = _visible(text)
        began = self._sentence_starts(visible)
        if len(visible) not in began:
            rest = text[places[max(began)] :]
            raise CosyError(
                f"{self._path} has no parse of {rest[:_QUOTED_CHARACTERS]!r}"
                f"{'...' * (len(rest) > _QUOTED_CHARACTERS)}. Add it, or use --parser builtin."
            )
        sentences, end = [], len(visible)
        while end:
            start = began[end]
            table = self._tables[visible[start:end]].copy()
            table["start"] = places.take(start + table["start"], mode="clip")
            table["end"] = np.maximum(table["start"], places[start + table["end"] - 1] + 1)
            sentences.append(table)
            end = start
        return Parse.from_sentences(text, sentences[::-1])

    def _sentence_starts(self, visible: str) -> dict[int, int]:
        """For each place that a run of sentences reaches, where the last of them began."""
        began, reached = {0: 0}, [0]
        for start in reached:  # grows as it goes, so the fewest sentences win
            for size in range(1, min(_OPENING, len(visible) - start) + 1):
                for length in self._lengths.get(visible[start : start + size], ()):
                    end = start + length
                    is_new = end <= len(visible) and end not in began
                    if is_new and visible[start:end] in self._tables:
                        began[end] = start
                        reached.append(end)
        return began


def _visible(text: str) -> tuple[str, Ints]:
    """The characters that can be seen, and the place of each."""
    places = [match.start() for match in _VISIBLE.finditer(text)]
    return "".join(text[place] for place in places), np.array(places, np.int64)
