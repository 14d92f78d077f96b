"""List the encoders that have short names, and the languages that each was trained on."""

from collections.abc import Iterable
from typing import NamedTuple

AUTO = "auto"

LABSE = "sentence-transformers/LaBSE"
MPNET = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
XLM_R = "FacebookAI/xlm-roberta-base"

# These come from the model cards.
_PARAPHRASE_LANGUAGES = """
    ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms
    my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"""
_LABSE_LANGUAGES = f"""{_PARAPHRASE_LANGUAGES}
    af am as az be bn bo bs ceb co cy eo eu fy ga gd ha haw hmn ht ig is jv kk km kn ky la lb lo mg
    mi ml mt ne ny or pa rw si sm sn so st su sw ta te tg tk tl tt ug uz wo xh yi yo zu"""
_XLM_R_LANGUAGES = f"""{_PARAPHRASE_LANGUAGES}
    af am as az be bn br bs cy eo eu fy ga gd ha is jv kk km kn ky la lo mg ml ne om or pa ps sa sd
    si so su sw ta te tl ug uz xh yi"""
_LISTED_AS = {"fil": "tl", "kmr": "ku", "nb": "no", "nn": "no", "prs": "fa"}
_LISTED_AS |= {"ary": "ar", "arz": "ar", "wuu": "zh", "yue": "zh"}  # often written as the standard


class KnownEncoder(NamedTuple):
    short_name: str
    licence: str
    languages: frozenset[str]


KNOWN_ENCODERS = {
    LABSE: KnownEncoder("labse", "Apache-2.0", frozenset(_LABSE_LANGUAGES.split())),
    MPNET: KnownEncoder("mpnet", "Apache-2.0", frozenset(_PARAPHRASE_LANGUAGES.split())),
    MINILM: KnownEncoder("minilm", "Apache-2.0", frozenset(_PARAPHRASE_LANGUAGES.split())),
    XLM_R: KnownEncoder("xlm-r", "MIT", frozenset(_XLM_R_LANGUAGES.split())),
}
_BY_SHORT_NAME = {known.short_name: name for name, known in KNOWN_ENCODERS.items()}


def full_names(name: str) -> list[str]:
    """Return the Hub name for a short name, or both for two that are joined, as `labse+mpnet`."""
    parts = name.lower().split("+")
    if len(parts) <= 2 and all(part in _BY_SHORT_NAME for part in parts):
        return [_BY_SHORT_NAME[part] for part in parts]
    return [name]


def short_name(encoder: str) -> str:
    return KNOWN_ENCODERS[encoder].short_name if encoder in KNOWN_ENCODERS else encoder


def unknown_languages(encoder: str, languages: Iterable[str]) -> list[str]:
    """Return the codes that one of the known encoders was not trained on, in their order."""
    known = KNOWN_ENCODERS[encoder].languages
    bases = {lang: lang.partition("-")[0] for lang in languages}
    return [lang for lang, base in bases.items() if _LISTED_AS.get(base, base) not in known]
