"""Define `tag`, which finds labelled spans in a text, and its metrics."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from cosy.arrays import Floats, Ints, softmax
from cosy.config.defaults import TaskDefaults
from cosy.tasks.confusions import Confusion, span_confusions
from cosy.tasks.examples import Example, Outcome, Prediction
from cosy.tasks.metrics import Metrics, Scored, f1_score, match_counts, prf_scores, scores_by_label
from cosy.tasks.platt import Platt
from cosy.tasks.tag.decoder import TagDecoder, spans_in, tag_windows
from cosy.tasks.tag.priors import starts_outside_spans
from cosy.tasks.tag.pseudo_labels import confident_tags
from cosy.tasks.tag.schema import TagSchema, TagState
from cosy.tasks.tag.spans import Span, Spans
from cosy.tasks.tag.tags import NO_TARGET, tag_names, token_tags
from cosy.tasks.task import Task
from cosy.text.cleaning.cleaner import Cleaner
from cosy.text.cleaning.offsets import CleanText
from cosy.text.cleaning.sentences import ends_list_item, paragraph_spans, sentence_spans
from cosy.text.features import Features, Featurizer, TruncatedText

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.tag.head import TagHead


class TagMetrics(Metrics[Spans]):
    names = ("f1", "precision", "recall")
    main = "f1"

    def score(self, rows: Scored[Spans]) -> dict[str, float]:
        return prf_scores(self.counts(rows).sum(axis=0))

    def are_right(self, rows: Scored[Spans]) -> list[bool]:
        return [gold == predicted for gold, predicted in _span_sets(rows)]

    def are_answers_right(self, rows: Scored[Spans]) -> list[bool]:
        return [span in (example.gold or ()) for example, own in rows for span in spans_in(own)]

    def confusions(self, example: Example[Spans], prediction: Prediction) -> list[Confusion]:
        return span_confusions(example.gold or (), spans_in(prediction))

    def counts(self, rows: Scored[Spans]) -> Floats:
        return np.array([match_counts(*pair) for pair in _span_sets(rows)], float)

    score_of_counts = staticmethod(f1_score)

    def baselines(self, examples: Sequence[Example[Spans]]) -> list[list[Prediction]]:
        return [[{"spans": []}] * len(examples)]

    def details(self, rows: Scored[Spans], per_label: bool) -> dict[str, Any]:
        return {"labels": scores_by_label(_span_sets(rows), lambda s: s.label)} if per_label else {}


def _span_sets(rows: Scored[Spans]) -> list[tuple[set[Span], set[Span]]]:
    return [(set(example.gold or ()), set(spans_in(prediction))) for example, prediction in rows]


class Tag(Task[Spans]):
    state: TagState
    schema_type, decoder_type, metrics_type = TagSchema, TagDecoder, TagMetrics
    initial_state = TagState(calibration=Platt())
    unused_settings = (*Task.unused_settings, "label_names", "pooling", "matching")
    defaults = TaskDefaults(epoch_factor=2.0, has_spans=True)
    hub_tag = "token-classification"
    gains_from_self_training = True

    def make_head(self, pooling: "Pooling") -> "TagHead":
        from cosy.tasks.tag.head import TagHead

        tags = len(tag_names(self.labels))
        return TagHead(width=pooling.input_width, tags=tags, settings=self.settings)

    def logit_names(self, labels: Sequence[str]) -> list[str]:
        return tag_names(labels)

    def featurize(
        self, examples: Sequence[Example[Spans]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        size = self.max_length - featurizer.tokenizer.special_count(1)
        sentences = [
            (index, sentence)
            for index, example in enumerate(examples)
            for sentence in self._sentences(example, featurizer.cleaner, training=training)
        ]
        tokens = featurizer.tokenize(sentence.text for _, sentence in sentences)
        keys = [TruncatedText(s.text, len(tokens[s.text]), examples[i].lang) for i, s in sentences]
        segments, ids, result = featurizer.segments(tokens, keys), self.state.label_ids(), []
        for (index, sentence), key in zip(sentences, keys, strict=True):
            segment, gold = segments[key], examples[index].gold or ()
            tags = (
                token_tags(sentence.original_tokens(segment.tokens), gold, ids)
                if training
                else None
            )
            for part in tag_windows(len(segment), size):
                row = featurizer.features(index, [segment[part]], sentence, truncated=False)
                target = None if tags is None else _target(row, tags[part])
                result.append(replace(row, target=target))
        return result

    def _sentences(
        self, example: Example[Spans], cleaner: Cleaner, *, training: bool
    ) -> list[CleanText]:
        """Return the parts to tag one by one. In training, none ends inside a gold span."""
        clean = cleaner.visible(example.texts[0])
        if not cleaner.level:
            return [clean]
        is_by_sentence = cleaner.level is True and not self.state.span_priors.crosses_sentences
        parts = (
            sentence_spans(clean.text, ends_list_item)
            if is_by_sentence
            else paragraph_spans(clean.text)
        )
        starts = [start for start, _ in parts[1:]]
        if training:
            starts = starts_outside_spans(clean, starts, example.gold or ())
        bounds = pairwise([0, *starts, len(clean.text)])
        return [cleaner.truecased(clean.part(start, end)) for start, end in bounds]

    def with_pseudo_label(self, rows: Sequence[Features], label: Spans) -> list[Features]:
        ids = self.state.label_ids()
        return [replace(r, target=_target(r, token_tags(r.last_text, label, ids))) for r in rows]

    def confident(self, labelled: Sequence[Outcome[Spans]], langs: Sequence[str]) -> list[Features]:
        rows = super().confident(labelled, langs)
        tags = confident_tags(
            [row.target for row in rows],
            [softmax(logits) for outcome in labelled for logits in outcome.logits],
            [langs[row.example] for row in rows],
        )
        return [replace(row, target=target) for row, target in zip(rows, tags, strict=True)]


def _target(row: Features, tags: Ints) -> Ints:
    target = np.full(len(row), NO_TARGET, np.int32)
    target[row.last_text_slice] = tags
    return target
