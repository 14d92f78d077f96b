"""Defines `tag`, which finds labelled spans in a text, and its metrics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cosy.arrays import Floats, Ints, softmax
from cosy.config.defaults import TaskDefaults
from cosy.tasks.examples import Example, Outcome, Prediction
from cosy.tasks.matches import counts_of, f1_of, scores_by_label, scores_of
from cosy.tasks.metrics import Metrics, Scored
from cosy.tasks.platt import Platt
from cosy.tasks.tag.decoder import TagDecoder, spans_in
from cosy.tasks.tag.pseudo_labels import confident_tags
from cosy.tasks.tag.schema import TagSchema, TagState
from cosy.tasks.tag.spans import Span, Spans
from cosy.tasks.tag.tagged import tag_windows
from cosy.tasks.tag.tags import NO_TARGET, tag_names, token_tags
from cosy.tasks.task import Task
from cosy.text.features import Features, Featurizer, TruncatedText

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.tag.head import TagHead


class TagMetrics(Metrics[Spans]):
    names = ("f1", "precision", "recall")
    main = "f1"

    def score(self, rows: Scored[Spans]) -> dict[str, float]:
        return scores_of(self.counts(rows).sum(axis=0))

    def are_right(self, rows: Scored[Spans]) -> list[bool]:
        return [gold == predicted for gold, predicted in _span_sets(rows)]

    def counts(self, rows: Scored[Spans]) -> Floats:
        return np.array([counts_of(*pair) for pair in _span_sets(rows)], float)

    @staticmethod
    def score_of_counts(means: Floats) -> Floats:
        return f1_of(means)

    def baselines(self, examples: Sequence[Example[Spans]]) -> list[list[Prediction]]:
        return [[{"spans": []}] * len(examples)]

    def details(self, rows: Scored[Spans], per_label: bool) -> dict[str, Any]:
        return {"labels": scores_by_label(_span_sets(rows), lambda s: s.label)} if per_label else {}


def _span_sets(rows: Scored[Spans]) -> list[tuple[set[Span], set[Span]]]:
    return [(set(example.gold or ()), set(spans_in(prediction))) for example, prediction in rows]


class Tag(Task[Spans]):
    schema_type, decoder_type, metrics_type = TagSchema, TagDecoder, TagMetrics
    initial_state = TagState(calibration=Platt())
    unused_settings = (*Task.unused_settings, "label_names", "pooling", "matching")
    defaults = TaskDefaults(epoch_factor=2.0)
    hub_tag = "token-classification"
    gains_from_self_training = True

    def make_head(self, pooling: "Pooling") -> "TagHead":
        from cosy.tasks.tag.head import TagHead

        return TagHead(
            width=pooling.input_width, tags=len(tag_names(self.labels)), settings=self.settings
        )

    def logit_names(self, labels: Sequence[str]) -> list[str]:
        return tag_names(labels)

    def featurize(
        self, examples: Sequence[Example[Spans]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        room = self.max_length - featurizer.tokenizer.special_count(1)
        tokens = featurizer.tokenize(example.texts[0] for example in examples)
        keys = [TruncatedText(e.texts[0], len(tokens[e.texts[0]]), e.lang) for e in examples]
        segments = featurizer.segments(tokens, keys)
        label_ids = {label: index for index, label in enumerate(self.labels)}
        result = []
        for index, (example, key) in enumerate(zip(examples, keys, strict=True)):
            whole = segments[key]
            tags = token_tags(whole.tokens, example.gold or (), label_ids) if training else None
            for part in tag_windows(len(whole), room):
                row = featurizer.features(index, [whole[part]], truncated=False)
                row = replace(row, choices=np.zeros(len(row), bool))
                assert row.choices is not None
                row.choices[row.last_text_places] = True
                result.append(row if tags is None else _with_tags(row, tags[part]))
        return result

    def with_pseudo_label(self, rows: Sequence[Features], label: Spans) -> list[Features]:
        label_ids = {name: index for index, name in enumerate(self.labels)}
        return [_with_tags(row, token_tags(row.last_text, label, label_ids)) for row in rows]

    def confident(self, labelled: Sequence[Outcome[Spans]], langs: Sequence[str]) -> list[Features]:
        rows = super().confident(labelled, langs)
        tags = confident_tags(
            [row.target for row in rows],
            [softmax(logits) for outcome in labelled for logits in outcome.logits],
            [langs[row.example] for row in rows],
        )
        return [replace(row, target=own) for row, own in zip(rows, tags, strict=True)]


def _with_tags(row: Features, tags: Ints) -> Features:
    target = np.full(len(row), NO_TARGET, np.int32)
    target[row.last_text_places] = tags
    return replace(row, target=target)
