"""The languages of texts that do not name theirs."""

from collections import Counter
from collections.abc import Sequence

from cosy.io.read.languages import UNDETERMINED

_CHARACTERS_READ = 400
_LEAST_SHARE = 0.02


def filled_in(langs: Sequence[str], texts: Sequence[str]) -> list[str]:
    """A short text is often taken for a rare neighbour of its language. So a first pass finds
    the languages that the texts hold much of, and a second chooses among those."""
    unnamed = {
        at: texts[at][:_CHARACTERS_READ] for at, lang in enumerate(langs) if lang == UNDETERMINED
    }
    if not unnamed:
        return list(langs)
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    counts = Counter(identifier.classify(text)[0] for text in unnamed.values())
    least = min(_LEAST_SHARE * len(unnamed), max(counts.values()))
    identifier.set_languages([lang for lang, count in counts.items() if count >= least])
    return [
        identifier.classify(unnamed[at])[0] if at in unnamed else lang
        for at, lang in enumerate(langs)
    ]
