"""Restore the case and the accents of words, and correct typos, from the encoder's vocabulary."""

from collections import defaultdict

import regex

from cosy.text.cleaning.offsets import CleanText
from cosy.text.cleaning.vietnamese import listed_spellings
from cosy.text.lexicon import VIETNAMESE, Lexicon
from cosy.text.tokens import WORD_LETTER

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_CAPITALS = regex.compile(r"\p{Lu}[\p{Lu}\p{M}]*")
_TWO_CAPITALS = regex.compile(r"\p{Lu}\p{M}*\p{Lu}")
_RUN_OF_CAPITALS = regex.compile(r"\b\p{Lu}[^\p{Ll}]*(?<!\w(?=\w))(?=\W|\Z)")
_SHOUTED_WORDS = 3  # fewer in a row are usually acronyms
_SAVING_PER_WORD = 1.0  # in nats, which accents must bring before any is restored
_BIAS_TO_ACCENTS = 1.0  # a spelling without accents also counts uses in other languages


def restore_case(clean: CleanText, lexicon: Lexicon) -> CleanText:
    """Truecase a text that is all in capitals, or a run of words that is."""
    text = clean.text
    if not _TWO_CAPITALS.search(text):
        return clean
    runs = [list(_CAPITALS.finditer(text, *run.span())) for run in _RUN_OF_CAPITALS.finditer(text)]
    words = (word for run in runs if len(run) >= _SHOUTED_WORDS or text.isupper() for word in run)
    return clean.edited((*word.span(), lexicon.truecased(word[0])) for word in words)


def restore_accents(clean: CleanText, lexicon: Lexicon) -> CleanText:
    """If no word has an accent, add those of the alphabet that makes the words likeliest."""
    matches = list(_WORD.finditer(clean.text))
    words = [match[0] for match in matches]
    if not all(map(str.isascii, words)):
        return clean
    savings: defaultdict[int, float] = defaultdict(float)
    for word in words:
        for alphabet, (cost, _) in lexicon.accented(word).items():
            savings[alphabet] += max(0, lexicon.cost(word) - cost)
    best = max(savings, key=savings.__getitem__, default=-1)
    is_clear = savings[best] >= _SAVING_PER_WORD * len(words)
    if listed := listed_spellings(words, is_vietnamese=is_clear and best == VIETNAMESE):
        best = VIETNAMESE
    elif not is_clear:
        return clean

    def accented(word: str) -> str:
        cost, spelling = lexicon.accented(word).get(best, (0, word))
        return spelling if cost < lexicon.cost(word) + _BIAS_TO_ACCENTS else word

    spellings = (listed.get(index) or accented(word) for index, word in enumerate(words))
    return clean.edited((*m.span(), new) for m, new in zip(matches, spellings, strict=True))


def correct_typos(clean: CleanText, lexicon: Lexicon) -> CleanText:
    return clean.sub(
        _WORD, lambda word: lexicon.corrected(word) if WORD_LETTER.match(word) else word
    )
