"""Extractive question answering."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cosy.arrays import Floats, log_softmax
from cosy.tasks.base import Outcome, Prediction, Task
from cosy.tasks.examples import Example
from cosy.tasks.qa.answers import Answer
from cosy.tasks.qa.reading import Answers, QaReading
from cosy.tasks.qa.scorers import score_answer
from cosy.tasks.qa.settings import QaSettings
from cosy.tasks.qa.spans import NO_ANSWER, Span, best_spans
from cosy.text.features import Features, Featurizer, Opening, Segment
from cosy.text.windows import covering, windows

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.qa.head import SpanHead


class Qa(QaReading, Task[Answers]):
    own_settings = QaSettings
    hub_tag = "question-answering"
    metrics = ("exact_match", "f1")
    main_metric = "f1"
    answer_keys = ("start", "end")
    default_max_length = 384
    default_label_smoothing = 0.2

    @property
    def options(self) -> QaSettings:
        return self.settings.group(QaSettings)

    def state(self) -> dict[str, Any]:
        return {"unanswerable": self.unanswerable}

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        self.unanswerable = bool(state["unanswerable"])

    def make_head(self, pooling: "Pooling") -> "SpanHead":
        from cosy.tasks.qa.head import SpanHead

        return SpanHead(
            width=pooling.input_width, smoothing=self.settings.loss.label_smoothing or 0.0
        )

    def blind_score(self, examples: Sequence[Example[Answers]]) -> float:
        """Of no answer, or of the whole passage, as F1 gives credit for any shared word."""
        silent = [{"answer": ""}] * len(examples)
        whole = [{"answer": example.texts[0]} for example in examples]
        return max(self.score(examples, own)[self.main_metric] for own in (silent, whole))

    def featurize(
        self, examples: Sequence[Example[Answers]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        room = self.max_length - featurizer.tokenizer.special_count(2)
        cap = min(self.options.max_question_length, room // 2)
        tokens = featurizer.tokenize(text for example in examples for text in example.texts)
        kept = [
            (Opening(context, len(tokens[context]), lang), Opening(question, cap, lang))
            for (context, question), lang in ((example.texts, example.lang) for example in examples)
        ]
        segments = featurizer.segments(tokens, (key for keys in kept for key in keys))

        result = []
        for index, (example, keys) in enumerate(zip(examples, kept, strict=True)):
            passage, question = (segments[key] for key in keys)
            truncated = len(tokens[example.texts[1]]) > cap
            featurizer.losses[f"Questions cut to {cap} tokens"] += truncated
            parts = windows(
                len(passage),
                room - len(question),
                self.options.stride,
                self.options.max_answer_length,
            )
            rows = [
                _with_choices(
                    featurizer.features(index, [question, passage[part]], truncated=truncated)
                )
                for part in parts
            ]
            if training:
                rows = list(_with_targets(rows, parts, passage, example.gold))
            if training and example.gold:
                unreachable = all(row.target == (NO_ANSWER, NO_ANSWER) for row in rows)
                featurizer.losses["Answers that fit no window"] += unreachable
            result += rows
        return result

    def decode(
        self,
        example: Example[Answers],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction:
        spans = best_spans(
            features,
            logits,
            count=top_k or 1,
            longest=self.options.max_answer_length,
            allow_none=self.unanswerable,
        )
        context = example.texts[0]
        answers = [{"answer": context[span.start : span.end], **span._asdict()} for span in spans]
        return answers[0] | ({"answers": answers} if top_k else {})

    def pseudo_label(self, outcome: Outcome[Answers], temperature: float) -> Span:
        found = self.decode(*outcome, None)
        return Span(found["start"], found["end"], found["score"])

    def with_pseudo_label(self, rows: Sequence[Features], label: Span) -> list[Features]:
        """Only the windows that hold the answer: the teacher may have missed it in the others."""
        if not label.end:
            return [replace(row, target=(NO_ANSWER, NO_ANSWER)) for row in rows[:1]]
        taught = []
        for row in rows:
            tokens, shift = row.last_text, row.frame.offsets[-1]
            span = covering(tokens, label.start, label.end)
            if span and tokens.starts[0] <= label.start and label.end <= tokens.ends[-1]:
                target = span[0] + shift, span[1] + shift
                taught.append(replace(row, target=target, weight=label.score**0.5))
        return taught

    def no_prediction(self) -> Prediction:
        return {"answer": "", "start": 0, "end": 0, "score": 0.0}

    def as_gold(self, prediction: Prediction) -> Answers:
        return (Answer(prediction["answer"], prediction["start"]),) if prediction["end"] else ()

    def gold_cells(self, example: Example[Answers]) -> dict[str, object]:
        text, start = (example.gold[0].text, example.gold[0].start) if example.gold else ("", None)
        return {"answers": text, "answer_start": start}

    def are_right(
        self, examples: Sequence[Example[Answers]], predictions: Sequence[Prediction]
    ) -> list[bool]:
        rows = zip(examples, predictions, strict=True)
        return [self.score([example], [found])["exact_match"] > 0 for example, found in rows]

    def headline(self, prediction: Prediction) -> str:
        return str(prediction["answer"]) or "No answer"

    def marks(self, prediction: Prediction) -> list[tuple[int, int, str]]:
        return [(prediction["start"], prediction["end"], "")] if prediction["end"] else []

    def abstain(self, prediction: Prediction) -> Prediction:
        return prediction | {"answer": "", "start": 0, "end": 0}

    def outputs(self, logits: Floats) -> Floats:
        return np.exp(log_softmax(logits))

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        probabilities = self.outputs(logits)
        if not prediction["answer"]:
            return float(probabilities[NO_ANSWER].prod())
        tokens = row.last_text
        starts, ends = probabilities[row.last_text_places].T
        visible = tokens.ends > tokens.starts
        first = starts[visible & (tokens.starts == prediction["start"])].max(initial=0)
        return float(first * ends[visible & (tokens.ends == prediction["end"])].max(initial=0))

    def framed_texts(self, example: Example[Answers]) -> dict[str, str]:
        return {"question": example.texts[1], "context": example.texts[0]}

    def deciding_input(
        self, prediction: Prediction, rows: Sequence[Features], logits: Sequence[Floats]
    ) -> Features:
        probabilities = [
            self.probability(prediction, *window) for window in zip(rows, logits, strict=True)
        ]
        return rows[
            int(np.argmax(probabilities) if prediction["answer"] else np.argmin(probabilities))
        ]

    def score(
        self, examples: Sequence[Example[Answers]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        scores = [
            score_answer(
                prediction["answer"],
                [answer.text for answer in example.gold or ()],
                example.lang,
                self.options.scorer,
            )
            for example, prediction in zip(examples, predictions, strict=True)
        ]
        return dict(zip(self.metrics, (100 * np.mean(scores, axis=0)).tolist(), strict=True))

    def details(
        self,
        examples: Sequence[Example[Answers]],
        predictions: Sequence[Prediction],
        per_label: bool,
    ) -> dict[str, Any]:
        return {"scorer": self.options.scorer}


def _with_choices(window: Features) -> Features:
    choices = np.zeros(len(window), bool)
    choices[window.last_text_places] = True
    choices[NO_ANSWER] = True
    return replace(window, choices=choices)


def _with_targets(
    rows: list[Features], parts: list[slice], passage: Segment, answers: Answers | None
) -> Iterator[Features]:
    span = None
    if answers and (start := answers[0].start) is not None:
        span = covering(passage.tokens, start, start + len(answers[0].text))
    for row, part in zip(rows, parts, strict=True):
        if span and part.start <= span[0] and span[1] < part.stop:
            shift = row.frame.offsets[-1] - part.start
            yield replace(row, target=(span[0] + shift, span[1] + shift))
        else:
            yield replace(row, target=(NO_ANSWER, NO_ANSWER))
