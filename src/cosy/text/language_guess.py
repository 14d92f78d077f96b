"""Identify the language of texts that have no language code."""

import copy
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from cosy.io.read.languages import UNDETERMINED
from cosy.text.cleaning.cleaner import visible_text

_MAX_CHARACTERS = 400
_MIN_FRACTION = 0.02
_CLEAR_LEAD = 10.0  # in log-likelihood


@cache
def language_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def guess_languages(texts: Sequence[str], among: Sequence[str] | None = None) -> list[str]:
    """Return each text's likeliest language."""
    if not texts:
        return []
    identifier = copy.copy(language_identifier())
    identifier.set_languages(among)
    return [identifier.classify(text_to_identify(text))[0] for text in texts]


def languages_among(texts: Sequence[str], min_share: float) -> list[str]:
    """Return the languages that at least `min_share` of the texts are in, commonest first.

    Up to 7% of short English texts pass for Nigerian Pidgin. So a text counts for a language only
    if that clearly beats every commoner one.
    """
    rankings = [language_identifier().rank(text_to_identify(text)) for text in texts]
    found: list[str] = []
    for lang, _ in Counter(ranking[0][0] for ranking in rankings).most_common():
        own = [dict(ranking) for ranking in rankings if ranking[0][0] == lang]
        clear = sum(all(s[lang] - s[other] >= _CLEAR_LEAD for other in found) for s in own)
        if clear >= min_share * len(texts):
            found.append(lang)
    return found


def text_to_identify(text: str) -> str:
    """Return the start of the visible text. The identifier does not know words in capitals."""
    sample = visible_text(text[: 100 * _MAX_CHARACTERS]).text[:_MAX_CHARACTERS]
    return sample.lower() if sample.isupper() else sample


def fill_missing_languages(langs: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Replace each undetermined language with one identified from its text.

    A short text is often mistaken for a rare related language. So a first pass finds the frequent
    languages, and a second chooses among those.
    """
    unknown = [text for text, lang in zip(texts, langs, strict=True) if lang == UNDETERMINED]
    counts = Counter(guess_languages(unknown))
    cutoff = min(_MIN_FRACTION * len(unknown), max(counts.values(), default=0) / 4)
    guesses = iter(
        guess_languages(unknown, [lang for lang, count in counts.items() if count >= cutoff])
    )
    return [next(guesses) if lang == UNDETERMINED else lang for lang in langs]
