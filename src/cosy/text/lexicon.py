"""Use a tokenizer's vocabulary as a frequency list, to guess how a word is usually spelled.

Vocabularies list their pieces from common to rare, so a piece's rank gives its cost by Zipf's law.
That needs no dictionary, and covers every language that the encoder knows.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import product

import regex
import tokenizers

_PIECE_COST, _LETTER_COST, _UNKNOWN_COST = 3, 11, 60  # in nats
_TYPO_COST = 12  # what a correction must save, since most rare words are spelled right
_SHORTEST_TYPO, _LONGEST_WORD = 4, 24
_CACHED_WORDS = 1 << 16
# The accented letters of languages that are often typed without them.
_ALPHABETS = (
    "àáảãạăằắẳẵặâầấẩẫậèéẻẽẹêềếểễệìíỉĩịòóỏõọôồốổỗộơờớởỡợùúủũụưừứửữựỳýỷỹỵđ",
    "çğıöşüâ", "áéíóúñü", "áâãàçéêíóôõú", "àâçèéêëîïôùû", "äöüß", "ąćęłńóśźż", "ăâîșțşţ",
    "áäčďéěíľňóôřšťúůýž", "áéíóöőúüű", "åäöø", "čćđšž", "āčēģīķļņšūžąęėįų",
)  # fmt: skip
VIETNAMESE = 0  # its index among those
_PLAIN_LETTERS = str.maketrans(dict(zip("đĐıłŁøØ", "dDilLoO", strict=True)) | {"ß": "ss"})
_MARKS = regex.compile(r"\p{M}+")

Accented = dict[int, tuple[float, str]]  # by alphabet, a word's cheapest spelling and its cost


class Lexicon:
    def __init__(self, tokenizer: tokenizers.Tokenizer, word_prefix: str, unknown_id: int) -> None:
        """`word_prefix` is what the vocabulary puts before a piece that starts a word."""
        self._tokenizer, self._word_prefix, self._unknown_id = tokenizer, word_prefix, unknown_id
        self.cost = lru_cache(_CACHED_WORDS)(self._cost)
        self.corrected = lru_cache(_CACHED_WORDS)(self._corrected)
        self.accented = lru_cache(_CACHED_WORDS)(self._accented)

    @cached_property
    def _first_ranked_id(self) -> int:
        """WordPiece lists its special tokens and its alphabet first, in no useful order."""
        pieces = map(self._tokenizer.id_to_token, range(self._tokenizer.get_vocab_size()))
        is_word = (
            piece and len(letters := piece.lstrip("#▁")) > 1 and letters.isalpha()
            for piece in pieces
        )
        return next((index for index, found in enumerate(is_word) if found), 0)

    def _piece_cost(self, piece: int) -> float:
        if piece == self._unknown_id:
            return _UNKNOWN_COST
        rank = piece - self._first_ranked_id
        return _PIECE_COST + math.log(rank + 10) if rank >= 0 else _LETTER_COST

    def _cost(self, word: str) -> float:
        return sum(
            map(self._piece_cost, self._tokenizer.encode(word, add_special_tokens=False).ids)
        )

    def truecased(self, word: str) -> str:
        """Return the likeliest case of a word in capitals. An acronym stays as it is."""
        lower = word.replace("İ", "i").lower()
        spellings = [lower, lower.replace("ss", "ß")]
        if 0 < word.count("I") <= 4 and len(word) == len(lower):  # Turkish also has a dotless i
            letters = (
                "iı" if capital == "I" else small
                for capital, small in zip(word, lower, strict=True)
            )
            spellings += map("".join, product(*letters))
        return min([*spellings, *map(str.capitalize, spellings), word], key=self.cost)

    def _corrected(self, word: str) -> str:
        """Return a far likelier word of the vocabulary that is one slip away, if there is one."""
        if not _SHORTEST_TYPO <= len(word) <= _LONGEST_WORD:
            return word
        best = self.cost(word) - _TYPO_COST, word
        if best[0] > _LETTER_COST:  # or else hardly any word is cheap enough
            find, prefix = self._tokenizer.token_to_id, self._word_prefix
            for spelling in _one_slip_away(word):
                if (piece := find(prefix + spelling)) is not None:
                    best = min(best, (self._piece_cost(piece), spelling))
        return best[1]

    def _accented(self, word: str) -> Accented:
        by_alphabet: Accented = {}
        for spelling in self._accented_words.get(word, ()):
            cost = self._piece_cost(self._tokenizer.token_to_id(self._word_prefix + spelling) or 0)
            needed = set(spelling.lower()).difference(word.lower())
            for number, alphabet in enumerate(_ALPHABETS):
                if needed.issubset(alphabet):
                    by_alphabet.setdefault(number, (cost, spelling))
        return by_alphabet

    @cached_property
    def _accented_words(self) -> dict[str, list[str]]:
        """Index the vocabulary's accented words by their spelling in ASCII."""
        size, letters = self._tokenizer.get_vocab_size(), "".join(_ALPHABETS)
        listing = "\n".join(filter(None, map(self._tokenizer.id_to_token, range(size))))
        word = rf"(?mi)^{self._word_prefix}([a-z]*+[{letters}][a-z{letters}]*)$"
        words, index = regex.findall(word, listing), defaultdict(list)
        for accented, key in zip(words, without_accents("\n".join(words)).split(), strict=True):
            index[key].append(accented)
        return dict(index)


def without_accents(text: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFD", text)).translate(_PLAIN_LETTERS)


def _one_slip_away(word: str) -> Iterator[str]:
    """Undo a swapped, a doubled or a missing inner letter.

    Any other change too often turns a rare word, or an inflected one, into a different word.
    """
    letters = _block_letters(ord(word[-1]) >> 7) if ord(word[-1]) >= 0x370 else _block_letters(0)
    for index in range(1, len(word)):
        before, rest = word[:index], word[index:]
        yield from (before + letter + rest for letter in letters)
        yield (
            before + rest[1:]
            if before[-1] == rest[0]
            else before[:-1] + rest[0] + before[-1] + rest[1:]
        )


@cache
def _block_letters(block: int) -> str:
    """Return the basic small letters among 128 code points, which is roughly one alphabet."""
    letters = map(chr, range(block << 7, (block + 1) << 7))
    return "".join(letter for letter in letters if letter.isalpha() and not letter.isupper())[:40]
