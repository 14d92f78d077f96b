"""Exact match and F1, by the rules of SQuAD 1.1, of MLQA, or of MLQA extended to more scripts."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from cosy.io.read.languages import UNDETERMINED, base_language
from cosy.tasks.qa.settings import Scorer
from cosy.text.tokens import UNSPACED

_ARTICLES = {
    "en": r"\b(a|an|the)\b",
    "es": r"\b(un|una|unos|unas|el|la|los|las)\b",
    "de": r"\b(ein|eine|einen|einem|eines|einer|der|die|das|den|dem|des)\b",
    "vi": r"\b(của|là|cái|chiếc|những)\b",
    "ar": "ال",
}
_CHINESE = regex.compile(r"[\u4e00-\u9fa5]")


def answer_tokens(text: str, lang: str, scorer: Scorer) -> list[str]:
    lang = base_language(lang)
    if scorer == "squad" or (scorer == "mlqa-extended" and lang == UNDETERMINED):
        lang = "en"
    text = "".join(letter for letter in text.lower() if not _is_punctuation(letter, scorer))
    if lang in _ARTICLES:
        text = re.sub(_ARTICLES[lang], " ", text)
    if scorer == "mlqa-extended":
        text = UNSPACED.sub(r" \g<0> ", text)
    elif lang == "zh":
        text = _CHINESE.sub(r" \g<0> ", text)
    return text.split()


def _is_punctuation(letter: str, scorer: Scorer) -> bool:
    if letter in string.punctuation:
        return True
    return scorer != "squad" and unicodedata.category(letter).startswith("P")


def score_answer(
    answer: str, golds: Sequence[str], lang: str, scorer: Scorer
) -> tuple[float, float]:
    """Exact match and F1 from 0 to 1, each the best over the gold answers."""
    if not golds:
        return float(answer == ""), float(answer == "")
    tokens = answer_tokens(answer, lang, scorer)
    gold_tokens = [answer_tokens(gold, lang, scorer) for gold in golds]
    return float(tokens in gold_tokens), max(_f1(tokens, gold) for gold in gold_tokens)


def _f1(tokens: list[str], gold: list[str]) -> float:
    shared = (Counter(tokens) & Counter(gold)).total()
    return 2 * shared / (len(tokens) + len(gold)) if shared else 0.0
