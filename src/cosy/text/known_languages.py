"""Tell whether a row is in a language that a model's encoders were not trained on."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import langcodes
import regex

from cosy.config.encoders import KNOWN_ENCODERS, unknown_languages
from cosy.io.read.languages import UNDETERMINED, base_language
from cosy.text.language_guess import language_identifier, text_to_identify

# No known encoder lists a language in any other script, and the identifier has none.
_SCRIPTS = """Latn Cyrl Grek Armn Geor Hebr Arab Ethi Deva Beng Guru Gujr Orya Taml Telu Knda Mlym
    Sinh Thai Laoo Tibt Mymr Khmr Hang Hani Hira Kana Bopo Zyyy"""
_LETTER = regex.compile(r"\p{L}")
_OTHER_LETTER = regex.compile(
    r"[^\P{L}" + "".join(rf"\p{{Script={script}}}" for script in _SCRIPTS.split()) + "]"
)
_MIN_LETTERS, _MIN_BYTES, _MIN_PROBABILITY = 4, 24, 0.95
# The identifier gives the first code to ordinary text in the second language.
_TAKEN_FOR = {"pcm": "en", "ary": "ar", "arz": "ar", "wuu": "zh", "yue": "zh"}
_TAKEN_FOR |= {"dz": "bo", "fuv": "wo", "grc": "el", "hbo": "he"}
_NO_SINGLE_LANGUAGE = {UNDETERMINED, "mul", "zxx", "sh"}


def language_text(texts: Sequence[str]) -> str:
    """Join a row's texts with the question first, since only the start is identified."""
    return " ".join(texts[::-1])


def usual_code(guess: str) -> str:
    """Return the code that a user would give to text with this guessed language."""
    return _TAKEN_FOR.get(guess, guess)


def row_language(lang: str, texts: Sequence[str]) -> str:
    """Return the row's language, or else a guess that does not depend on any other row."""
    if lang != UNDETERMINED:
        return lang
    return usual_code(language_identifier().classify(text_to_identify(language_text(texts)))[0])


@dataclass(frozen=True)
class KnownLanguages:
    """A model knows its encoders' languages, and those that it was `taught` afterwards."""

    encoders: tuple[str, ...]
    taught: frozenset[str]

    @classmethod
    def of(cls, encoders: Iterable[str | None], taught: Iterable[str]) -> Self | None:
        """Return None if some encoder has no list of languages."""
        names = tuple(filter(None, encoders))
        if not all(name in KNOWN_ENCODERS for name in names):
            return None
        return cls(names, frozenset(map(base_language, taught)))

    def lacks(self, lang: str) -> bool:
        return _lacks(self, lang)

    def unknown(self, lang: str, texts: Sequence[str]) -> str | None:
        """Name the row's language or script, if it is given or near certain, and unknown."""
        if lang != UNDETERMINED:
            return lang if self.lacks(lang) else None
        text = text_to_identify(language_text(texts))
        if script := other_script(text):
            return None if script in self.taught else script
        size = len(text.encode(errors="replace"))
        if size < _MIN_BYTES or not self.lacks(usual_code(language_identifier().classify(text)[0])):
            return None
        # The identifier's probabilities are calibrated at a temperature of the length's root.
        ranked = language_identifier().rank(text)
        (guess, best), temperature = ranked[0], math.sqrt(size)
        odds = {code: math.exp((score - best) / temperature) for code, score in ranked}
        lacking = sum(value for code, value in odds.items() if self.lacks(usual_code(code)))
        return str(guess) if lacking >= _MIN_PROBABILITY * sum(odds.values()) else None


@lru_cache(maxsize=4096)
def _lacks(known: KnownLanguages, lang: str) -> bool:
    base = base_language(lang)
    if base in known.taught or base in _NO_SINGLE_LANGUAGE or not langcodes.tag_is_valid(lang):
        return False
    return all(unknown_languages(encoder, [lang]) for encoder in known.encoders)


def other_script(text: str) -> str | None:
    """Name the script of most of the letters, if no known encoder reads it."""
    letters = [] if text.isascii() else _OTHER_LETTER.findall(text)
    if len(letters) < _MIN_LETTERS or 2 * len(letters) <= len(_LETTER.findall(text)):
        return None
    name = unicodedata.name(letters[0], "unknown")
    return f"{regex.split(r' (?:LETTER|SYLLA|SMALL|CAPITAL|SIGN)', name)[0].title()} script"
