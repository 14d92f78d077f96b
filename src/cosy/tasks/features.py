"""What the network is given: features for one input, and a batch of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from cosy.arrays import Bools, Floats, Ints, length_mask, padded
from cosy.syntax.alignment import TokenSyntax, align, framed
from cosy.syntax.graph import Edges, relation_graph
from cosy.syntax.inventory import NO_TAG
from cosy.syntax.parse import Parse
from cosy.syntax.tokens import Frame, Tokenizer, Tokens

ParseTexts = Callable[[Sequence[str], Sequence[str]], list[Parse]]  # texts, and their languages


class Opening(NamedTuple):
    """The first `size` tokens of a text."""

    text: str
    size: int
    lang: str


@dataclass(frozen=True, slots=True)
class Segment:
    """A text's tokens, with their syntax if the model uses any."""

    tokens: Tokens
    syntax: TokenSyntax | None

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(self.tokens[part], None if self.syntax is None else self.syntax[part])


@dataclass(frozen=True, slots=True)
class Features:
    """One input of the encoder. An example has one, or one for each window."""

    example: int
    frame: Frame
    syntax: TokenSyntax | None
    last_text: Tokens
    truncated: bool = False
    target: tuple[int, ...] = ()
    weight: float = 1.0
    choices: Bools | None = None  # the tokens that a span may point at

    def __len__(self) -> int:
        return len(self.frame.ids)

    @property
    def last_text_places(self) -> slice:
        return slice(first := self.frame.offsets[-1], first + len(self.last_text))


@dataclass(frozen=True)
class Featurizer:
    """Tokenizes and parses each distinct text once, and counts what is lost on the way."""

    tokenizer: Tokenizer
    parse: ParseTexts | None
    parses_whole_texts: bool = False
    losses: Counter[str] = field(default_factory=Counter)

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, self.tokenizer.tokenize(distinct), strict=True))

    def segments(
        self, tokens: dict[str, Tokens], openings: Iterable[Opening]
    ) -> dict[Opening, Segment]:
        """Only the part of a text that is kept is parsed, if the parser allows."""
        kept = {key: tokens[key.text][: key.size] for key in dict.fromkeys(openings)}
        if self.parse is None:
            return {key: Segment(part, None) for key, part in kept.items()}
        langs = [key.lang for key in kept]
        if self.parses_whole_texts:
            wholes = self.parse([key.text for key in kept], langs)
            return {
                key: Segment(tokens[key.text], align(whole, tokens[key.text]))[: key.size]
                for key, whole in zip(kept, wholes, strict=True)
            }
        texts = [
            text if size >= len(tokens[text]) else text[: part.ends.max(initial=0)]
            for (text, size, _), part in kept.items()
        ]
        return {
            key: Segment(part, align(parse, part))
            for (key, part), parse in zip(kept.items(), self.parse(texts, langs), strict=True)
        }

    def features(self, example: int, parts: Sequence[Segment], *, truncated: bool) -> Features:
        frame = self.tokenizer.frame(*(part.tokens.ids for part in parts))
        syntaxes = [part.syntax for part in parts if part.syntax is not None]
        syntax = framed(frame, syntaxes) if syntaxes else None
        return Features(example, frame, syntax, parts[-1].tokens, truncated)


@dataclass(frozen=True, slots=True)
class Batch:
    """Padded to its longest row. The arrays are `[batch, tokens]` unless noted."""

    ids: Ints
    type_ids: Ints
    mask: Bools
    choices: Bools
    targets: Ints  # [batch, parts of a target]
    weights: Floats  # [batch]
    tags: Ints | None
    edges: Edges | None
    rows: Sequence[Features]

    @classmethod
    def of(cls, rows: Sequence[Features], pad_id: int) -> Self:
        mask = length_mask([len(row) for row in rows])
        choices = [row.choices for row in rows if row.choices is not None]
        syntaxes = [row.syntax for row in rows if row.syntax is not None]
        return cls(
            padded([row.frame.ids for row in rows], pad_id),
            padded([row.frame.type_ids for row in rows]),
            mask,
            padded(choices).astype(bool) if choices else mask,
            np.array([row.target for row in rows], np.int64),
            np.array([row.weight for row in rows], np.float32),
            padded([syntax.tags for syntax in syntaxes], NO_TAG) if syntaxes else None,
            relation_graph(syntaxes) if syntaxes else None,
            rows,
        )

    @property
    def has_pair(self) -> bool:
        return any(len(row.frame.offsets) == 2 for row in self.rows)
