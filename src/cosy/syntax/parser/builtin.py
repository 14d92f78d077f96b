"""Parse raw text in any language into words and trees with the built-in parser."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cosy.batching import run_pass, within_budget
from cosy.syntax.parse import Parse, WordTable
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.decoding import Scorer, attach, find_sentences
from cosy.syntax.parser.description import ParserFiles
from cosy.syntax.parser.letters import LetterBatch, Letters, find_letters
from cosy.text.tokens import Frame, Tokens

_TOKENS_PER_PASS = 1536
# One unknown token can stand for any number of letters, so a window caps those too.
_LETTERS_PER_TOKEN = 8


@dataclass
class _Text:
    """Tracks a text that is being parsed from left to right."""

    tokens: Tokens
    letters: Letters
    letters_done: int = 0
    sentences: list[WordTable] = field(default_factory=list)

    @property
    def is_done(self) -> bool:
        return self.letters_done == len(self.letters)

    def next_window(self, max_tokens: int) -> Letters:
        token_indices = self.letters.tokens
        end = int(np.searchsorted(token_indices, token_indices[self.letters_done] + max_tokens))
        end = min(end, self.letters_done + max_tokens * _LETTERS_PER_TOKEN)
        return self.letters[self.letters_done : end]


class BuiltinParser(Parser):
    """Parses a long text one window at a time.

    The sentence that a window cuts is read again at the start of the next. A sentence
    that fills a whole window is split there, at a word.
    """

    def __init__(self, files: ParserFiles, load_scorer: Callable[[], Scorer]) -> None:
        self._files = files
        self._alphabet = files.description.alphabet
        self._load_scorer = load_scorer
        self._scorer: Scorer | None = None
        self._loading = threading.Lock()
        self.on_loading: Callable[[Any], object] = lambda scorer: None

    @property
    def identity(self) -> str:
        return self._files.identity

    @property
    def saved_identity(self) -> str:
        return self._files.public.identity

    def save(self, folder: Path) -> None:
        self._files.public.write(folder)

    @property
    def scorer(self) -> Scorer:
        """Load the network on first use, since a run whose parses are cached never needs it."""
        with self._loading:
            if self._scorer is None:
                self._scorer = self._load_scorer()
                self.on_loading(self._scorer)
            return self._scorer

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        scorer = self.scorer
        states = [
            _Text(tokens, find_letters(text, tokens, self._alphabet))
            for text, tokens in zip(texts, scorer.tokenizer.tokenize(texts), strict=True)
        ]
        unfinished = states
        while unfinished := [state for state in unfinished if not state.is_done]:
            windows = [state.next_window(self._files.description.window) for state in unfinished]
            frames = [
                scorer.tokenizer.frame(state.tokens.ids[window.tokens[0] : window.tokens[-1] + 1])
                for state, window in zip(unfinished, windows, strict=True)
            ]
            for group in within_budget([len(frame.ids) for frame in frames], _TOKENS_PER_PASS):
                batch = [(unfinished[i], windows[i], frames[i]) for i in group]
                run_pass(_parse_windows, scorer, batch)
        return [
            Parse.from_sentences(text, state.sentences)
            for text, state in zip(texts, states, strict=True)
        ]


def _parse_windows(scorer: Scorer, batch: list[tuple[_Text, Letters, Frame]]) -> None:
    states, windows, frames = zip(*batch, strict=True)
    longest = max(len(frame.ids) for frame in frames)
    shifts = [
        row * longest + frame.offsets[0] - window.tokens[0]
        for row, (window, frame) in enumerate(zip(windows, frames, strict=True))
    ]
    letters = LetterBatch.join(windows, shifts)
    reading, logits = scorer.read([frame.ids for frame in frames], letters)

    owners, sentences = [], []
    for state, window, offset in zip(states, windows, letters.offsets, strict=True):
        complete = find_sentences(window, offset, logits)
        if state.letters_done + len(window) < len(state.letters):
            complete = complete[:-1] or [complete[0].without_last_word()]
        state.letters_done += int(complete[-1].last[-1]) + 1
        owners += [state] * len(complete)
        sentences += complete
    for state, table in zip(owners, attach(scorer, reading, sentences), strict=True):
        state.sentences.append(table)
