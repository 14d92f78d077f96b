"""Define `qa`, extractive question answering over windows of a passage."""

from collections.abc import Sequence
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
from cosy.text.features import Features, Featurizer, TruncatedText
from cosy.text.tokens import Tokens
from cosy.text.windows import overlapping_tokens, windows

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

        smoothing = self.settings.loss.label_smoothing or 0.0
        return SpanHead(width=pooling.input_width, smoothing=smoothing)

    def featurize(
        self, examples: Sequence[Example[Answers]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        options = self.settings.group(QaSettings)
        budget = self.max_length - featurizer.tokenizer.special_count(2)
        cap = min(options.max_question_length, budget // 2)
        cleaner, distinct = featurizer.cleaner, {text for e in examples for text in e.texts}
        sources = {text: cleaner.truecased(cleaner.visible(text)) for text in distinct}
        tokens = featurizer.tokenize(source.text for source in sources.values())
        cleaned = (([sources[text].text for text in e.texts], e.lang) for e in examples)
        kept = [
            (TruncatedText(context, len(tokens[context]), lang), TruncatedText(question, cap, lang))
            for (context, question), lang in cleaned
        ]
        segments = featurizer.segments(tokens, (key for keys in kept for key in keys))

        result = []
        for index, (example, keys) in enumerate(zip(examples, kept, strict=True)):
            passage, question = (segments[key] for key in keys)
            source, truncated = sources[example.texts[0]], len(tokens[keys[1].text]) > cap
            featurizer.truncation_counts[f"Questions cut to {cap} tokens"] += truncated
            size = budget - len(question)
            parts = windows(len(passage), size, options.stride, options.max_answer_length)
            span = (
                _answer_tokens(source.original_tokens(passage.tokens), example.gold)
                if training
                else None
            )
            is_reachable = False
            for part in parts:
                row = featurizer.features(
                    index, [question, passage[part]], source, truncated=truncated
                )
                choices = np.zeros(len(row), bool)
                choices[row.last_text_slice] = choices[NO_ANSWER] = True
                target = (NO_ANSWER, NO_ANSWER) if training else None
                if span and part.start <= span[0] and span[1] < part.stop:
                    shift = row.frame.offsets[-1] - part.start
                    target, is_reachable = (span[0] + shift, span[1] + shift), True
                result.append(replace(row, choices=choices, target=target))
            if training and example.gold:
                featurizer.truncation_counts["Answers that fit no window"] += not is_reachable
        return result

    def with_pseudo_label(self, rows: Sequence[Features], label: Span) -> list[Features]:
        """Keep only the windows with the answer, as the teacher may have missed it in others."""
        if not label.end:
            return [replace(row, target=(NO_ANSWER, NO_ANSWER)) for row in rows[:1]]
        labelled = []
        for row in rows:
            tokens, shift = row.last_text, row.frame.offsets[-1]
            span = overlapping_tokens(tokens, label.start, label.end)
            if span and tokens.starts[0] <= label.start and label.end <= tokens.ends[-1]:
                target = span[0] + shift, span[1] + shift
                labelled.append(replace(row, target=target, weight=label.score**0.5))
        return labelled


def _answer_tokens(passage: Tokens, answers: Answers | None) -> tuple[int, int] | None:
    if not answers or (start := answers[0].start) is None:
        return None
    return overlapping_tokens(passage, start, start + len(answers[0].text))
