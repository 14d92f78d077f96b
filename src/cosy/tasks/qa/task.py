"""Defines `qa`, extractive question answering over windows of a passage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cosy.config.defaults import TaskDefaults
from cosy.tasks.examples import Example
from cosy.tasks.qa.decoder import NO_ANSWER, QaDecoder, Span
from cosy.tasks.qa.metrics import QaMetrics
from cosy.tasks.qa.schema import Answers, QaSchema, QaState
from cosy.tasks.qa.settings import QaSettings
from cosy.tasks.task import Task
from cosy.text.features import Features, Featurizer, Segment, TruncatedText
from cosy.text.windows import covering, windows

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.qa.head import SpanHead


class Qa(Task[Answers]):
    schema_type, decoder_type, metrics_type = QaSchema, QaDecoder, QaMetrics
    initial_state = QaState(unanswerable=False)
    settings_group = QaSettings
    unused_settings = (*Task.unused_settings, "label_names", "pooling", "calibrate")
    defaults = TaskDefaults(max_length=384, label_smoothing=0.2)
    hub_tag = "question-answering"

    def make_head(self, pooling: "Pooling") -> "SpanHead":
        from cosy.tasks.qa.head import SpanHead

        return SpanHead(
            width=pooling.input_width, smoothing=self.settings.loss.label_smoothing or 0.0
        )

    def featurize(
        self, examples: Sequence[Example[Answers]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        options = self.settings.group(QaSettings)
        room = self.max_length - featurizer.tokenizer.special_count(2)
        cap = min(options.max_question_length, room // 2)
        tokens = featurizer.tokenize(text for example in examples for text in example.texts)
        kept = [
            (TruncatedText(context, len(tokens[context]), lang), TruncatedText(question, cap, lang))
            for (context, question), lang in ((example.texts, example.lang) for example in examples)
        ]
        segments = featurizer.segments(tokens, (key for keys in kept for key in keys))

        result = []
        for index, (example, keys) in enumerate(zip(examples, kept, strict=True)):
            passage, question = (segments[key] for key in keys)
            truncated = len(tokens[example.texts[1]]) > cap
            featurizer.truncation_counts[f"Questions cut to {cap} tokens"] += truncated
            parts = windows(
                len(passage), room - len(question), options.stride, options.max_answer_length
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
                featurizer.truncation_counts["Answers that fit no window"] += unreachable
            result += rows
        return result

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
