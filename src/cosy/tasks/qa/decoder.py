"""Find the best answer spans across a passage's windows."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats, log_softmax
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.tasks.offsets import is_inside_a_word
from cosy.tasks.qa.schema import Answer, Answers, QaState
from cosy.tasks.qa.settings import QaSettings
from cosy.text.features import Features

NO_ANSWER = 0  # a window that does not hold the answer points at its first token


class Span(NamedTuple):
    """This is a character span of the passage. The empty span at 0 means no answer."""

    start: int
    end: int
    score: float


class QaDecoder(Decoder[Answers]):
    state: QaState
    answer_keys = ("start", "end")
    answer_unit = "answers"

    def decode(self, outcome: Outcome[Answers], top_k: int | None = None) -> Prediction:
        spans = best_spans(
            outcome.features,
            outcome.logits,
            count=top_k or 1,
            max_length=self.settings.group(QaSettings).max_answer_length,
            allow_null=self.state.unanswerable,
            whole_words=bool(self.settings.model.clean),
        )
        context = outcome.example.texts[0]
        answers = [{"answer": context[span.start : span.end], **span._asdict()} for span in spans]
        return answers[0] | ({"answers": answers} if top_k else {})

    def activate(self, logits: Floats) -> Floats:
        return np.exp(log_softmax(logits))

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        probabilities = self.activate(logits)
        if not prediction["answer"]:
            return float(probabilities[NO_ANSWER].prod())
        tokens = row.last_text
        starts, ends = probabilities[row.last_text_slice].T
        visible = tokens.ends > tokens.starts
        first = starts[visible & (tokens.starts == prediction["start"])].max(initial=0)
        return float(first * ends[visible & (tokens.ends == prediction["end"])].max(initial=0))

    def pseudo_label(self, outcome: Outcome[Answers], temperature: float) -> Span:
        prediction = self.decode(outcome)
        return Span(prediction["start"], prediction["end"], prediction["score"])

    def empty_prediction(self) -> Prediction:
        return {"answer": "", "start": 0, "end": 0, "score": 0.0}

    def abstain(self, prediction: Prediction) -> Prediction:
        return prediction | {"answer": "", "start": 0, "end": 0}

    def answer_scores(self, prediction: Prediction) -> list[float]:
        return [prediction["score"]] if prediction["answer"] else []

    def discounted(self, prediction: Prediction, trust: float) -> Prediction:
        answers = [own | {"score": trust * own["score"]} for own in prediction.get("answers", ())]
        return super().discounted(prediction, trust) | ({"answers": answers} if answers else {})

    def as_gold(self, prediction: Prediction) -> Answers:
        return (Answer(prediction["answer"], prediction["start"]),) if prediction["end"] else ()

    def headline(self, prediction: Prediction) -> str:
        return str(prediction["answer"]) or "No answer"

    def highlights(self, prediction: Prediction) -> list[tuple[int, int, str]]:
        return [(prediction["start"], prediction["end"], "")] if prediction["end"] else []


def best_spans(
    features: Sequence[Features],
    logits: Sequence[Floats],
    *,
    count: int,
    max_length: int,
    allow_null: bool,
    whole_words: bool,
) -> list[Span]:
    """Return the best distinct spans, scored by their highest P(start) · P(end) in any window.

    The null answer gets its lowest score in any window.
    """
    scores: dict[tuple[int, int], float] = {}
    null_score = 1.0
    for window, window_logits in zip(features, logits, strict=True):
        probabilities = np.exp(log_softmax(window_logits))
        null_score = min(null_score, float(probabilities[NO_ANSWER].prod()))
        passage = window.last_text
        starts, ends = probabilities[window.last_text_slice].T
        is_visible, tokens = passage.ends > passage.starts, window.source_tokens
        cuts_word = cache(partial(is_inside_a_word, window.source.text))
        firsts, extents = np.nonzero(np.ones((len(passage), max_length), bool))
        lasts = firsts + extents
        allowed = (lasts < len(passage)) & is_visible[firsts] & is_visible.take(lasts, mode="clip")
        firsts, lasts = firsts[allowed], lasts[allowed]
        products = starts[firsts] * ends[lasts]
        # Several tokens can share one character, so different token spans may be one answer.
        window_scores: dict[tuple[int, int], float] = {}
        for i in np.argsort(-products, kind="stable"):
            edges = int(tokens.starts[firsts[i]]), int(tokens.ends[lasts[i]])
            if whole_words and any(map(cuts_word, edges)):  # checked late, as few spans are reached
                continue
            characters = int(passage.starts[firsts[i]]), int(passage.ends[lasts[i]])
            window_scores.setdefault(characters, float(products[i]))
            if len(window_scores) == count:
                break
        scores |= {key: max(score, scores.get(key, 0.0)) for key, score in window_scores.items()}
    if allow_null or not scores:
        scores[0, 0] = null_score
    ranked = sorted(scores.items(), key=lambda entry: -entry[1])[:count]
    return [Span(start, end, score) for (start, end), score in ranked]
