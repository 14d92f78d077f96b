"""From texts to the features of one input."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from cosy.arrays import Bools, Ints
from cosy.text.tokens import Frame, Tokenizer, Tokens

if TYPE_CHECKING:
    from cosy.syntax.alignment import TokenSyntax

NO_HEAD, NO_WORD = -1, -2  # distinct, so that a root never matches a token with no word

_MOST_CHARACTERS_PER_TOKEN = 100


class TruncatedText(NamedTuple):
    """The first `size` tokens of a text."""

    text: str
    size: int
    lang: str


@dataclass(frozen=True, slots=True)
class Segment:
    """A text's tokens, with their syntax if the model uses any."""

    tokens: Tokens
    syntax: "TokenSyntax | None"

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(self.tokens[part], None if self.syntax is None else self.syntax[part])


@dataclass(frozen=True, slots=True)
class Features:
    """One input of the encoder. An example has one, or one for each window."""

    example: int
    frame: Frame
    syntax: "TokenSyntax | None"
    last_text: Tokens
    truncated: bool = False
    target: Any = None  # in training; its type is the task's own
    weight: float = 1.0
    choices: Bools | None = None  # the tokens that a span may point at
    second_ids: Ints | None = None  # the same texts, framed for a second encoder

    def __len__(self) -> int:
        return len(self.frame.ids)

    @property
    def last_text_places(self) -> slice:
        return slice(first := self.frame.offsets[-1], first + len(self.last_text))


class Annotator(Protocol):
    """Supplies the syntax of tokens. `cosy.syntax.component.Syntax` is the implementation."""

    @property
    def needs_whole_texts(self) -> bool: ...

    def annotate(
        self, texts: Sequence[TruncatedText], tokens: Mapping[str, Tokens]
    ) -> "list[TokenSyntax]": ...


@dataclass(frozen=True)
class Featurizer:
    """Tokenizes and parses each distinct text once, and counts what is lost on the way."""

    tokenizer: Tokenizer
    syntax: Annotator | None = None
    truncation_counts: Counter[str] = field(default_factory=Counter)
    frames_apart: bool = False
    second_tokenizer: Tokenizer | None = None

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, self.tokenizer.tokenize(distinct), strict=True))

    def start_of(self, text: str, tokens: int) -> str:
        """More than that many tokens can hold, so that a huge text is never tokenized whole."""
        needs_whole = self.syntax and self.syntax.needs_whole_texts
        return text if needs_whole else text[: tokens * _MOST_CHARACTERS_PER_TOKEN]

    def segments(
        self, tokens: dict[str, Tokens], openings: Iterable[TruncatedText]
    ) -> dict[TruncatedText, Segment]:
        keys = list(dict.fromkeys(openings))
        syntaxes = self.syntax.annotate(keys, tokens) if self.syntax else [None] * len(keys)
        return {
            key: Segment(tokens[key.text][: key.size], syntax)
            for key, syntax in zip(keys, syntaxes, strict=True)
        }

    def whole_inputs(
        self, rows: Sequence[Sequence[str]], langs: Sequence[str], max_length: int
    ) -> list[Features]:
        """One input for each row of one or two texts, which are cut to fit."""
        wholes, rows = rows, [[self.start_of(text, max_length) for text in own] for own in rows]
        tokens = self.tokenize(text for texts in rows for text in texts)
        kept = []
        for texts, lang in zip(rows, langs, strict=True):
            room = max_length - self._special_count(len(texts))
            sizes = _fitted([len(tokens[text]) for text in texts], room)
            kept.append([TruncatedText(*sized, lang) for sized in zip(texts, sizes, strict=True)])
        segments = self.segments(tokens, (key for keys in kept for key in keys))
        inputs = []
        for index, keys in enumerate(kept):
            truncated = any(key.size < len(tokens[key.text]) for key in keys)
            truncated |= list(wholes[index]) != rows[index]
            self.truncation_counts[f"Rows cut to max_length={max_length}"] += truncated
            inputs.append(self.features(index, [segments[k] for k in keys], truncated=truncated))
        if self.second_tokenizer is None:
            return inputs
        seconds = Featurizer(self.second_tokenizer).whole_inputs(wholes, langs, max_length)
        return [
            replace(row, second_ids=second.frame.ids)
            for row, second in zip(inputs, seconds, strict=True)
        ]

    def _special_count(self, texts: int) -> int:
        count = self.tokenizer.special_count
        return texts * count(1) if self.frames_apart else count(texts)

    def features(self, example: int, parts: Sequence[Segment], *, truncated: bool) -> Features:
        make_frame = self.tokenizer.frame_separately if self.frames_apart else self.tokenizer.frame
        frame = make_frame(*(part.tokens.ids for part in parts))
        syntaxes = [part.syntax for part in parts if part.syntax is not None]
        syntax = syntaxes[0].framed(frame, syntaxes) if syntaxes else None
        return Features(example, frame, syntax, parts[-1].tokens, truncated)


def _fitted(lengths: list[int], room: int) -> list[int]:
    """How many tokens of each text to keep. In a pair, the longer text gives way first."""
    if len(lengths) == 1:
        return [min(lengths[0], room)]
    second = min(lengths[1], max(room // 2, room - lengths[0]))
    return [min(lengths[0], room - second), second]
