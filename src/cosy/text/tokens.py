"""Tokenize text for an encoder, with character offsets into the original string."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

import numpy as np
import regex
import tokenizers

from cosy.arrays import Bools, Ints
from cosy.errors import as_cosy_error
from cosy.text.lexicon import Lexicon

# These scripts use no spaces. Line-break class SA is Thai, Lao, Khmer and their neighbours.
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Tibetan}\p{Yi}\p{Line_Break=SA}]")
# No span ends between two of these letters. Korean is left out, as particles attach to names.
WORD_LETTER = regex.compile(rf"(?!{UNSPACED.pattern}|\p{{Hangul}})[\p{{L}}\p{{M}}\p{{N}}]")

_SURROGATE = re.compile("[\ud800-\udfff]")
_BLANK = regex.compile(r"[\s\p{Cc}\p{Cf}]")
_MARKS = regex.compile(r"\p{M}+")
_SPACE_PIECE = "▁"
_SPACE_BYTE = "Ġ"
_LETTER = regex.compile(r"\w")
_TEXTS_PER_CALL = 1024


@dataclass(frozen=True, slots=True)
class Tokens:
    """These are the tokens of one text, with no special tokens.

    A span has no white space or invisible character at either end. A piece that stands
    only for a space has an empty span at the start of the next piece.
    """

    ids: Ints
    starts: Ints
    ends: Ints

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, part: slice) -> Self:
        if part.indices(len(self)) == (0, len(self), 1):
            return self  # for a short text, three more views would be half as much memory again
        return type(self)(self.ids[part], self.starts[part], self.ends[part])


@dataclass(frozen=True, slots=True)
class Frame:
    """A frame is the encoder's input: one or two texts with special tokens, and their offsets."""

    ids: Ints
    type_ids: Ints
    offsets: tuple[int, ...]


class Tokenizer:
    """This fast tokenizer never truncates, pads, or reads text as a special token."""

    def __init__(self, definition: str, prefix: str = "") -> None:
        """Load a `tokenizer.json`. `prefix` begins every input, and counts as special tokens."""
        self._backend = tokenizers.Tokenizer.from_str(definition)
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True
        added = self._backend.get_added_tokens_decoder()
        special = {index: token.content for index, token in added.items() if token.special}
        unknown = [index for index, name in special.items() if "unk" in name.lower()]
        self._unknown_id = unknown[0] if unknown else 0
        self.mask_id = next((id_ for id_, name in special.items() if "mask" in name.lower()), None)
        self._special_ids = special.keys() - unknown
        self._space_id = self._backend.token_to_id(_SPACE_PIECE)
        self._subword_prefix = getattr(self._backend.model, "continuing_subword_prefix", None) or ""
        self._continuation_cache: dict[int, bool] = {}
        word_prefix = "" if self._subword_prefix else _SPACE_PIECE
        self.lexicon = Lexicon(self._backend, word_prefix, self._unknown_id)
        self._prefix = self._backend.encode(prefix.rstrip(), add_special_tokens=False).ids
        self._templates = {1: self._template(None), 2: self._template("a")}

    def _template(self, pair: str | None) -> list[tuple[int | None, int]]:
        """Return the (id, type id) of each special token in order, with None where a text goes."""
        encoding = self._backend.encode("a", pair)
        template: list[tuple[int | None, int]] = []
        seen = set()
        for index, type_id, text in zip(
            encoding.ids, encoding.type_ids, encoding.sequence_ids, strict=True
        ):
            if text == 0 and text not in seen:
                template += [(token, type_id) for token in self._prefix]
            if text is None or text not in seen:
                template.append((index if text is None else None, type_id))
                seen.add(text)
        return template

    def special_count(self, texts: int) -> int:
        """Return the number of special tokens that surround that many texts."""
        return len(self._templates[texts]) - texts

    def frame(self, *texts: Ints) -> Frame:
        remaining = iter(texts)
        ids: list[int] = []
        type_ids: list[int] = []
        offsets = []
        for special, type_id in self._templates[len(texts)]:
            if special is None:
                offsets.append(len(ids))
            part = next(remaining).tolist() if special is None else [special]
            ids += part
            type_ids += [type_id] * len(part)
        return Frame(np.array(ids, np.int32), np.array(type_ids, np.int8), tuple(offsets))

    def frame_separately(self, *texts: Ints) -> Frame:
        """Frame each text separately for a bi-encoder, and join them. Type ids number the texts."""
        frames = list(map(self.frame, texts))
        sizes = [len(frame.ids) for frame in frames]
        return Frame(
            np.concatenate([frame.ids for frame in frames]),
            np.repeat(np.arange(len(frames), dtype=np.int8), sizes),
            tuple(frame.offsets[0] + sum(sizes[:index]) for index, frame in enumerate(frames)),
        )

    def spelling(self, token: int) -> str:
        return self._backend.id_to_token(token) or ""

    def is_special(self, ids: Ints) -> Bools:
        return np.isin(ids, list(self._special_ids))

    def continues_word(self, ids: Ints) -> Bools:
        """Tell for each token whether it is a subword that continues the previous word."""
        cached, tokens = self._continuation_cache, ids.tolist()
        cached |= {token: self._continues_word(token) for token in tokens if token not in cached}
        return np.array([cached[token] for token in tokens], bool)

    def _continues_word(self, token: int) -> bool:
        spelling = self.spelling(token)
        if self._subword_prefix and not spelling.startswith(self._subword_prefix):
            return False
        first = spelling.removeprefix(self._subword_prefix)[:1]
        return first != _SPACE_BYTE and bool(_LETTER.match(first)) and not UNSPACED.match(first)

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        result: list[Tokens] = []
        for first in range(0, len(texts), _TEXTS_PER_CALL):
            # `tokenizers` refuses lone surrogates; one character for one keeps the offsets.
            chunk = [_SURROGATE.sub("\ufffd", t) for t in texts[first : first + _TEXTS_PER_CALL]]
            encodings = self._backend.encode_batch(chunk, add_special_tokens=False)
            result += map(self._tokens, chunk, encodings)
        return result

    def _tokens(self, text: str, encoding: tokenizers.Encoding) -> Tokens:
        blanks = {match.start() for match in _BLANK.finditer(text)}
        pieces = []
        for index, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            while start < end and start in blanks:
                start += 1
            while start < end and end - 1 in blanks:
                end -= 1
            if index in self._special_ids:
                # A Unigram vocabulary holds `</s>` as an ordinary piece too: spell it out.
                pieces += [(self._letter_id(text[i]), i, i + 1) for i in range(start, end)]
            else:
                pieces.append((index, start, start if index == self._space_id else end))
        ids, starts, ends = np.array(pieces, np.int32).reshape(-1, 3).T
        for position in np.flatnonzero(starts[:-1] == ends[:-1])[::-1]:
            starts[position] = ends[position] = starts[position + 1]
        # A normaliser that merges or strips an accent can leave it outside every span.
        for marks in _MARKS.finditer(text):
            token = np.searchsorted(starts, marks.start(), side="left") - 1
            if token >= 0 and ends[token] == marks.start():
                next_start = starts[token + 1] if token + 1 < len(starts) else len(text)
                ends[token] = min(marks.end(), next_start)
        return Tokens(ids, starts, ends)

    def _letter_id(self, letter: str) -> int:
        index: int | None = self._backend.token_to_id(letter)
        return self._unknown_id if index is None else index


# A tokenizer takes about 300 MB, so a model and its parser share theirs if they can.
_loaded: WeakValueDictionary[tuple[bytes, str], Tokenizer] = WeakValueDictionary()


def read_tokenizer(definition: bytes, path: Path, prefix: str = "") -> Tokenizer:
    """Build a tokenizer from the contents of a `tokenizer.json`. `path` is for errors."""
    key = hashlib.sha256(definition).digest(), prefix
    # `tokenizers` raises a bare Exception.
    with as_cosy_error(Exception, problem=f"{path} cannot be read", fix="Copy it again."):
        return _loaded.get(key) or _loaded.setdefault(key, Tokenizer(definition.decode(), prefix))
