"""Turn the tags' logits into labelled spans with calibrated scores."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from cosy.arrays import Floats, Ints, softmax
from cosy.tasks.decoder import Decoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.tasks.platt import Platt
from cosy.tasks.tag.schema import TagState
from cosy.tasks.tag.spans import Span, Spans
from cosy.tasks.tag.tags import NO_TARGET, class_ids, class_probabilities, token_tags
from cosy.tasks.tag.viterbi import best_spans
from cosy.tasks.tag.words import find_words
from cosy.text.features import Features
from cosy.text.windows import windows


def tag_windows(tokens: int, size: int) -> list[slice]:
    """Return windows that overlap by a quarter of their tokens."""
    return windows(tokens, size, size, size // 4)


def _merge_windows(
    rows: Sequence[Features], by_window: Sequence[Floats]
) -> tuple[Ints, Ints, Floats, Ints | None]:
    """Return the visible tokens' starts, ends, `[tokens, tags]` probabilities and parser words.

    A token in an overlap is taken from the window in which it lies further from the edge.
    """
    size = len(rows[0].source_tokens)
    overlap = size - tag_windows(size + 1, size)[1].start if len(rows) > 1 else 0
    starts, ends, scores, words = [], [], [], []
    for row, logits in zip(rows, by_window, strict=True):
        first = 0 if row is rows[0] else overlap // 2
        part = slice(first, None if row is rows[-1] else size - overlap + overlap // 2)
        tokens = row.source_tokens[part]
        visible = tokens.ends > tokens.starts
        starts.append(tokens.starts[visible])
        ends.append(tokens.ends[visible])
        scores.append(logits[row.last_text_slice][part][visible])
        if row.syntax is not None:
            words.append(row.syntax.words[row.last_text_slice][part][visible])
    parsed = np.concatenate(words) if words else None
    return np.concatenate(starts), np.concatenate(ends), softmax(np.concatenate(scores)), parsed


class TagDecoder(Decoder[Spans]):
    state: TagState
    answer_keys = ("spans",)
    answer_unit = "spans"

    def decode(self, outcome: Outcome[Spans], top_k: int | None = None) -> Prediction:
        logits, text = self._span_logits(outcome), outcome.example.texts[0]
        scores = Platt(*self.state.calibration)(np.array([*logits.values()])).tolist()
        pairs = zip(logits, scores, strict=True)
        spans = [{**s._asdict(), "text": text[s.start : s.end], "score": p} for s, p in pairs]
        return {"spans": spans}

    def _span_logits(self, outcome: Outcome[Spans]) -> dict[Span, float]:
        """Return the likeliest spans in order, each with the logit that it is exactly right."""
        windows = zip(outcome.features, outcome.logits, strict=True)
        spans: dict[Span, float] = {}
        last_end = 0
        for _, sentence in groupby(windows, key=lambda window: window[0].source):
            for span, logit in self._sentence_spans(*zip(*sentence, strict=True)):
                if span.start >= last_end:  # two spans may come from one character, as `½`
                    spans[span], last_end = logit, span.end
        return spans

    def _sentence_spans(
        self, rows: Sequence[Features], logits: Sequence[Floats]
    ) -> Iterator[tuple[Span, float]]:
        starts, ends, probabilities, parsed = _merge_windows(rows, logits)
        if not len(starts):
            return
        priors, source = self.state.span_priors, rows[0].source
        words = find_words(source.text, starts, ends, parsed)
        for first, last, label, logit in best_spans(
            probabilities, words, priors.repeat_costs(self.labels)
        ):
            span = priors.trimmed(
                source.text, Span(int(starts[first]), int(ends[last]), self.labels[label])
            )
            yield Span(*source.original_span(span.start, span.end), span.label), logit

    def calibrate(self, outcomes: Sequence[Outcome[Spans]]) -> TagState:
        scored = [
            (logit, span in (outcome.example.gold or ()))
            for outcome in outcomes
            for span, logit in self._span_logits(outcome).items()
        ]
        if not scored:
            return self.state
        logits, are_right = np.array(scored).T
        return self.state.changed(calibration=Platt().fitted(logits, are_right > 0))

    def activate(self, logits: Floats) -> Floats:
        return softmax(logits)

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        tags = token_tags(row.last_text, spans_in(prediction), self.state.label_ids())
        classes = class_probabilities(softmax(logits[row.last_text_slice]))
        indices = np.flatnonzero(tags != NO_TARGET)
        return float(classes[indices, class_ids(tags[indices])].prod())

    def pseudo_label(self, outcome: Outcome[Spans], temperature: float) -> Spans:
        return tuple(self._span_logits(outcome))

    def empty_prediction(self) -> Prediction:
        return {"spans": []}

    def apply_min_score(self, prediction: Prediction, min_score: float) -> Prediction:
        return prediction | {"spans": [s for s in prediction["spans"] if s["score"] >= min_score]}

    def answer_scores(self, prediction: Prediction) -> list[float]:
        return [span["score"] for span in prediction["spans"]]

    def discounted(self, prediction: Prediction, trust: float) -> Prediction:
        spans = [span | {"score": trust * span["score"]} for span in prediction["spans"]]
        return prediction | {"spans": spans}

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
