"""Look up precomputed parses in a CoNLL-U file by their text."""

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
_PREFIX_LENGTH = 8
_QUOTED_CHARACTERS = 80


class FileParser(Parser):
    """A text must consist of the file's sentences, with any white space in and between them.

    The file contains the user's texts, so it is not copied into a saved model.
    """

    needs_whole_texts = True

    def __init__(self, path: Path) -> None:
        self._path = path
        # These tables count their spans in visible characters, so white space may differ.
        self._tables: dict[str, WordTable] = {}
        self._lengths_by_prefix: dict[str, set[int]] = defaultdict(set)
        digest = hashlib.sha256()
        for sentence in read_treebank(read_lines(path), str(path)):
            visible, offsets = _visible(sentence.text)
            table = sentence.table.copy()
            for bound in ("start", "end"):
                table[bound] = np.searchsorted(offsets, table[bound])
            if visible and self._tables.setdefault(visible, table) is table:
                self._lengths_by_prefix[visible[:_PREFIX_LENGTH]].add(len(visible))
                digest.update(visible.encode() + table.tobytes())
        self._identity = f"conllu-{digest.hexdigest()[:16]}"

    @property
    def identity(self) -> str:
        return self._identity

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return [self._parse(text) for text in texts]

    def _parse(self, text: str) -> Parse:
        visible, offsets = _visible(text)
        starts = self._sentence_starts(visible)
        if len(visible) not in starts:
            rest = text[offsets[max(starts)] :]
            raise CosyError(
                f"{self._path} has no parse of {rest[:_QUOTED_CHARACTERS]!r}"
                f"{'...' * (len(rest) > _QUOTED_CHARACTERS)}. Add it, or use --parser builtin."
            )
        sentences, end = [], len(visible)
        while end:
            start = starts[end]
            table = self._tables[visible[start:end]].copy()
            table["start"] = offsets.take(start + table["start"], mode="clip")
            table["end"] = np.maximum(table["start"], offsets[start + table["end"] - 1] + 1)
            sentences.append(table)
            end = start
        return Parse.from_sentences(text, sentences[::-1])

    def _sentence_starts(self, visible: str) -> dict[int, int]:
        """Map each offset at which a sequence of known sentences ends to its last one's start."""
        starts, queue = {0: 0}, [0]
        for start in queue:  # a breadth-first search, so the fewest sentences win
            for size in range(1, min(_PREFIX_LENGTH, len(visible) - start) + 1):
                for length in self._lengths_by_prefix.get(visible[start : start + size], ()):
                    end = start + length
                    is_new = end <= len(visible) and end not in starts
                    if is_new and visible[start:end] in self._tables:
                        starts[end] = start
                        queue.append(end)
        return starts


def _visible(text: str) -> tuple[str, Ints]:
    """Return the text's visible characters, and the offset of each."""
    offsets = [match.start() for match in _VISIBLE.finditer(text)]
    return "".join(text[offset] for offset in offsets), np.array(offsets, np.int64)
