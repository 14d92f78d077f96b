"""The languages of texts that do not name theirs."""

import copy
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from cosy.io.read.languages import UNDETERMINED

_CHARACTERS_READ = 400
_LEAST_SHARE = 0.02


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def guessed(texts: Sequence[str], among: Sequence[str] | None = None) -> list[str]:
    """Return each text's likeliest language."""
    if not texts:
        return []
    identifier = copy.copy(_identifier())
    identifier.set_languages(among)
    return [identifier.classify(text[:_CHARACTERS_READ])[0] for text in texts]


def filled_in(langs: Sequence[str], texts: Sequence[str]) -> list[str]:
    """A short text is often taken for a rare neighbour of its language. So a first pass finds
    the languages that the texts hold much of, and a second chooses among those."""
    unnamed = [text for text, lang in zip(texts, langs, strict=True) if lang == UNDETERMINED]
    counts = Counter(guessed(unnamed))
    least = min(_LEAST_SHARE * len(unnamed), max(counts.values(), default=0))
    guesses = iter(guessed(unnamed, [lang for lang, count in counts.items() if count >= least]))
    return [next(guesses) if lang == UNDETERMINED else lang for lang in langs]
