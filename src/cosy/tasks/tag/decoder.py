"""Turns the tags' logits into labelled spans with calibrated scores."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats, softmax
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.tasks.platt import Platt
from cosy.tasks.tag.schema import TagState
from cosy.tasks.tag.spans import Span, Spans
from cosy.tasks.tag.tagged import Tagged
from cosy.tasks.tag.tags import NO_TARGET, kind_of, kind_probabilities, token_tags
from cosy.tasks.tag.viterbi import best_spans
from cosy.tasks.tag.words import find_words
from cosy.text.features import Features


class TagDecoder(Decoder[Spans]):
    state: TagState
    answer_keys = ("spans",)

    def decode(self, outcome: Outcome[Spans], top_k: int | None = None) -> Prediction:
        logits, text = self._span_logits(outcome), outcome.example.texts[0]
        scores = Platt(*self.state.calibration)(np.array([*logits.values()])).tolist()
        return {
            "spans": [
                {**span._asdict(), "text": text[span.start : span.end], "score": score}
                for span, score in zip(logits, scores, strict=True)
            ]
        }

    def _span_logits(self, outcome: Outcome[Spans]) -> dict[Span, float]:
        """Return the likeliest spans in order, each with the logit that it is exactly right."""
        tagged, text = Tagged.join(outcome.features, outcome.logits), outcome.example.texts[0]
        if not len(tagged.starts):
            return {}
        priors, starts, ends = self.state.span_priors, tagged.starts.tolist(), tagged.ends.tolist()
        words = find_words(text, tagged.starts, tagged.ends, tagged.words)
        spans = best_spans(tagged.probabilities, words, priors.costs_of_repeating(self.labels))
        return {
            priors.trimmed(text, Span(starts[first], ends[last], self.labels[label])): logit
            for first, last, label, logit in spans
        }

    def calibrate(self, outcomes: Sequence[Outcome[Spans]]) -> TagState:
        judged = [
            (logit, span in (outcome.example.gold or ()))
            for outcome in outcomes
            for span, logit in self._span_logits(outcome).items()
        ]
        if not judged:
            return self.state
        logits, are_right = np.array(judged).T
        return self.state.changed(calibration=Platt().fitted(logits, are_right > 0))

    def activate(self, logits: Floats) -> Floats:
        return softmax(logits)

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        label_ids = {label: index for index, label in enumerate(self.labels)}
        tags = token_tags(row.last_text, spans_in(prediction), label_ids)
        kinds = kind_probabilities(softmax(logits[row.last_text_places]))
        places = np.flatnonzero(tags != NO_TARGET)
        return float(kinds[places, kind_of(tags[places])].prod())

    def pseudo_label(self, outcome: Outcome[Spans], temperature: float) -> Spans:
        return tuple(self._span_logits(outcome))

    def empty_prediction(self) -> Prediction:
        return {"spans": []}

    def apply_min_score(self, prediction: Prediction, min_score: float) -> Prediction:
        return prediction | {"spans": [s for s in prediction["spans"] if s["score"] >= min_score]}

    def as_gold(self, prediction: Prediction) -> Spans:
        return spans_in(prediction)

    answer = as_gold

    def confidence(self, prediction: Prediction) -> float:
        return float(min((span["score"] for span in prediction["spans"]), default=1.0))

    def labels_in(self, prediction: Prediction) -> list[str]:
        return [span["label"] for span in prediction["spans"]]

    def headline(self, prediction: Prediction) -> str:
        return "; ".join(f"{s['label']}: {s['text']}" for s in prediction["spans"]) or "No spans"

    def highlights(self, prediction: Prediction) -> list[tuple[int, int, str]]:
        return list(spans_in(prediction))


def spans_in(prediction: Prediction) -> Spans:
    return tuple(Span(span["start"], span["end"], span["label"]) for span in prediction["spans"])
