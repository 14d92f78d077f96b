"""Runs the built-in parser of an export. Nothing here needs torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cosy.arrays import Floats, Ints, length_mask, padded
from cosy.nn.onnx_session import OnnxSession, load_tokenizer
from cosy.syntax.parser.builtin import BuiltinParser
from cosy.syntax.parser.description import ParserFiles
from cosy.syntax.parser.letters import LetterBatch
from cosy.text.tokens import Tokenizer

TOKENIZER = "tokenizer.json"


def graph_paths(folder: Path) -> list[Path]:
    """Return the paths of the three graphs. The first lies beside the weights that it shares."""
    return [folder.parent / "trunk.onnx", folder / "words.onnx", folder / "relations.onnx"]


class OnnxParser(BuiltinParser):
    def __init__(self, folder: Path, pad_id: int, variant: str) -> None:
        """`variant` sets the cached parses of a quantised or cut export apart."""
        holder = folder if (folder / TOKENIZER).exists() else folder.parent
        scorer = _OnnxScorer(folder, pad_id, load_tokenizer(holder / TOKENIZER))
        super().__init__(ParserFiles.read(folder), lambda: scorer)
        self._variant = variant

    @property
    def identity(self) -> str:
        return super().identity + self._variant


class _OnnxScorer:
    def __init__(self, folder: Path, pad_id: int, tokenizer: Tokenizer) -> None:
        self._pad_id, self.tokenizer = pad_id, tokenizer
        first, *rest = graph_paths(folder)
        first = first if first.exists() else folder / "letters.onnx"  # in formats 1 and 2
        self._letters, self._words, self._relations = map(OnnxSession, [first, *rest])

    def read(self, windows: Sequence[Ints], letters: LetterBatch) -> tuple[Any, Floats]:
        ids, mask = padded(windows, self._pad_id), length_mask([len(ids) for ids in windows])
        places = [np.flatnonzero(mask)] if "places" in self._letters.input_names else []
        *states, boundaries = self._letters(
            ids, mask, letters.ids, letters.shapes, letters.tokens, letters.mask, *places
        )
        return (*states, letters.tokens), boundaries

    def score_words(
        self, reading: Any, firsts: Sequence[Ints], lasts: Sequence[Ints]
    ) -> tuple[Any, Floats, Floats]:
        mask = length_mask([len(first) for first in firsts])
        words, tags, arcs = self._words(*reading, padded(firsts), padded(lasts), mask)
        return words, tags, arcs

    def score_relations(self, words: Any, heads: Sequence[Ints]) -> Floats:
        return self._relations(words, padded(heads))[0]
