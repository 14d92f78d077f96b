"""Score exact match and F1 as SQuAD 1.1 or MLQA does, or as MLQA extended to more scripts."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex

from cosy.io.read.languages import UNDETERMINED, base_language
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.metrics import Metrics, Scored
from cosy.tasks.qa.schema import Answers
from cosy.tasks.qa.settings import QaSettings, Scorer
from cosy.text.tokens import UNSPACED

_ARTICLES = {
    "en": r"\b(a|an|the)\b",
    "es": r"\b(un|una|unos|unas|el|la|los|las)\b",
    "de": r"\b(ein|eine|einen|einem|eines|einer|der|die|das|den|dem|des)\b",
    "vi": r"\b(của|là|cái|chiếc|những)\b",
    "ar": "ال",
}
_CHINESE = regex.compile(r"[\u4e00-\u9fa5]")


class QaMetrics(Metrics[Answers]):
    names = ("exact_match", "f1")
    main = "f1"

    def score(self, rows: Scored[Answers]) -> dict[str, float]:
        scorer = self.settings.group(QaSettings).scorer
        scores = [
            score_answer(prediction["answer"], [gold.text for gold in e.gold or ()], e.lang, scorer)
            for e, prediction in rows
        ]
        return dict(zip(self.names, (100 * np.mean(scores, axis=0)).tolist(), strict=True))

    def are_answers_right(self, rows: Scored[Answers]) -> list[bool]:
        return self.are_right([row for row in rows if row[1]["answer"]])

    def baselines(self, examples: Sequence[Example[Answers]]) -> list[list[Prediction]]:
        """Answer nothing, or the whole passage, since F1 gives credit for any shared word."""
        return [[{"answer": ""}] * len(examples), [{"answer": e.texts[0]} for e in examples]]

    def details(self, rows: Scored[Answers], per_label: bool) -> dict[str, Any]:
        return {"scorer": self.settings.group(QaSettings).scorer}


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
    """Return exact match and F1 from 0 to 1, each the best over the gold answers."""
    if not golds:
        return float(answer == ""), float(answer == "")
    tokens = answer_tokens(answer, lang, scorer)
    gold_tokens = [answer_tokens(gold, lang, scorer) for gold in golds]
    return float(tokens in gold_tokens), max(_f1(tokens, gold) for gold in gold_tokens)


def _f1(tokens: list[str], gold: list[str]) -> float:
    shared = (Counter(tokens) & Counter(gold)).total()
    return 2 * shared / (len(tokens) + len(gold)) if shared else 0.0
