"""Turn texts into the features of an encoder's inputs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self

from cosy.arrays import Bools, Ints
from cosy.text.cleaning.cleaner import Cleaner
from cosy.text.cleaning.offsets import CleanText
from cosy.text.tokens import Frame, Tokenizer, Tokens

if TYPE_CHECKING:
    from cosy.syntax.alignment import TokenSyntax

NO_HEAD, NO_WORD = -1, -2  # distinct, so that a root never matches a token with no word

MAX_CHARACTERS = 1_000_000  # of a row's text that is read, with its markup

_MAX_CHARACTERS_PER_TOKEN = 100


class TruncatedText(NamedTuple):
    """This stands for the first `size` tokens of a text."""

    text: str
    size: int
    lang: str


@dataclass(frozen=True, slots=True)
class Segment:
    """A segment holds a text's tokens, with their syntax if the model uses any."""

    tokens: Tokens
    syntax: "TokenSyntax | None"

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(self.tokens[part], None if self.syntax is None else self.syntax[part])


@dataclass(frozen=True, slots=True)
class Features:
    """This is one input of the encoder. An example has one, or one for each window."""

    example: int
    frame: Frame
    syntax: "TokenSyntax | None"
    source: CleanText  # the last text, which a span may point into
    source_tokens: Tokens  # with offsets into `source.text`
    truncated: bool = False
    target: Any = None  # in training; its type is the task's own
    weight: float = 1.0
    choices: Bools | None = None  # the tokens that a span may point at
    second_ids: Ints | None = None  # the same texts, framed for a second encoder

    def __len__(self) -> int:
        return len(self.frame.ids)

    @property
    def last_text(self) -> Tokens:
        """Return the last text's tokens, with offsets into the caller's own string."""
        return self.source.original_tokens(self.source_tokens)

    @property
    def last_text_slice(self) -> slice:
        return slice(first := self.frame.offsets[-1], first + len(self.source_tokens))


class Annotator(Protocol):
    """An annotator supplies the syntax of tokens. `cosy.syntax.component.Syntax` is one."""

    @property
    def needs_whole_texts(self) -> bool: ...

    def annotate(
        self, texts: Sequence[TruncatedText], tokens: Mapping[str, Tokens]
    ) -> "list[TokenSyntax]": ...


@dataclass(frozen=True)
class Featurizer:
    """A featurizer tokenizes and parses each distinct text once, and counts truncations."""

    tokenizer: Tokenizer
    syntax: Annotator | None = None
    truncation_counts: Counter[str] = field(default_factory=Counter)
    is_bi_encoder: bool = False
    second_tokenizer: Tokenizer | None = None
    clean: bool | Literal["characters"] = False

    @property
    def cleaner(self) -> Cleaner:
        # A file of parses is looked up by the texts as they were given.
        needs_originals = self.syntax and self.syntax.needs_whole_texts
        return Cleaner(False if needs_originals else self.clean, self.tokenizer.lexicon)

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, self.tokenizer.tokenize(distinct), strict=True))

    def segments(
        self, tokens: dict[str, Tokens], texts: Iterable[TruncatedText]
    ) -> dict[TruncatedText, Segment]:
        keys = list(dict.fromkeys(texts))
        syntaxes = self.syntax.annotate(keys, tokens) if self.syntax else [None] * len(keys)
        return {
            key: Segment(tokens[key.text][: key.size], syntax)
            for key, syntax in zip(keys, syntaxes, strict=True)
        }

    def featurize_texts(
        self, rows: Sequence[Sequence[str]], langs: Sequence[str], max_length: int
    ) -> list[Features]:
        """Return one input for each row of one or two texts, truncated to `max_length`."""
        # A generous limit on characters saves tokenizing the whole of a huge text.
        needs_whole = self.syntax and self.syntax.needs_whole_texts
        limit = None if needs_whole else max_length * _MAX_CHARACTERS_PER_TOKEN
        cleaner, distinct = self.cleaner, dict.fromkeys(text for texts in rows for text in texts)
        visible = {text: cleaner.visible(text[: limit and MAX_CHARACTERS]) for text in distinct}
        sources = {text: cleaner.respelled(clean.head(limit)) for text, clean in visible.items()}
        originals, rows = rows, [[sources[text].text for text in texts] for texts in rows]
        tokens = self.tokenize(text for texts in rows for text in texts)
        count, kept = self.tokenizer.special_count, []
        for texts, lang in zip(rows, langs, strict=True):
            specials = len(texts) * count(1) if self.is_bi_encoder else count(len(texts))
            sizes = _truncated_lengths([len(tokens[text]) for text in texts], max_length - specials)
            kept.append([TruncatedText(*sized, lang) for sized in zip(texts, sizes, strict=True)])
        segments = self.segments(tokens, (key for keys in kept for key in keys))
        inputs = []
        for index, keys in enumerate(kept):
            truncated = any(key.size < len(tokens[key.text]) for key in keys)
            truncated |= any(len(visible[t].text) > (limit or inf) for t in originals[index])
            self.truncation_counts[f"Rows cut to max_length={max_length}"] += truncated
            parts, source = [segments[key] for key in keys], sources[originals[index][-1]]
            inputs.append(self.features(index, parts, source, truncated=truncated))
        if self.second_tokenizer is None:
            return inputs
        second_inputs = Featurizer(self.second_tokenizer).featurize_texts(rows, langs, max_length)
        return [
            replace(row, second_ids=second.frame.ids)
            for row, second in zip(inputs, second_inputs, strict=True)
        ]

    def features(
        self, example: int, parts: Sequence[Segment], source: CleanText, *, truncated: bool
    ) -> Features:
        make_frame = self.tokenizer.frame_separately if self.is_bi_encoder else self.tokenizer.frame
        frame = make_frame(*(part.tokens.ids for part in parts))
        syntaxes = [part.syntax for part in parts if part.syntax is not None]
        syntax = syntaxes[0].framed(frame, syntaxes) if syntaxes else None
        return Features(example, frame, syntax, source, parts[-1].tokens, truncated)


def _truncated_lengths(lengths: list[int], budget: int) -> list[int]:
    """Return how many tokens of each text to keep. In a pair, the longer is truncated first."""
    if len(lengths) == 1:
        return [min(lengths[0], budget)]
    second = min(lengths[1], max(budget // 2, budget - lengths[0]))
    return [min(lengths[0], budget - second), second]
