"""Give one form to characters that can be typed in several ways."""

import unicodedata

import regex

from cosy.text.cleaning.offsets import CleanText

# Soft hyphens, zero-width characters, direction marks and variation selectors.
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# Arabic's short vowels and tatweel, and Hebrew's points. Most text is written without them.
_VOWEL_MARKS = regex.compile(r"[\u064b-\u0652\u0670\u0640]|(?=\p{Mn})\p{Script=Hebrew}")
_CLUSTER = regex.compile(r"\X\u0640*")


def normalise_characters(clean: CleanText) -> CleanText:
    if clean.text.isascii():
        return clean
    clean = clean.sub(_INVISIBLE, lambda _: "")
    # A cluster at a time, so that a span includes the marks of its last letter.
    return clean if _normal(clean.text) == clean.text else clean.sub(_CLUSTER, _normal)


def _normal(text: str) -> str:
    text = _VOWEL_MARKS.sub("", unicodedata.normalize("NFKC", text))
    # NFKC splits the Thai and Lao vowel AM, which vocabularies have as one character.
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
