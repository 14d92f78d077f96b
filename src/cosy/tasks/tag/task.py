"""Tagging: labelled spans of a text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import BaseModel, FiniteFloat

from cosy.arrays import Floats, Ints, softmax
from cosy.tasks.base import Outcome, Prediction, Task
from cosy.tasks.examples import Example
from cosy.tasks.matches import counts_of, f1_of, scores_by_label, scores_of
from cosy.tasks.platt import Platt
from cosy.tasks.tag.decoding import Found, best_spans
from cosy.tasks.tag.doubts import without_doubts
from cosy.tasks.tag.habits import Habits
from cosy.tasks.tag.reading import TagReading
from cosy.tasks.tag.spans import Span, Spans
from cosy.tasks.tag.tagged import Tagged, tag_windows
from cosy.tasks.tag.tags import NO_TARGET, kind_of, kind_probabilities, tag_names, token_tags
from cosy.tasks.tag.words import Words, find_words
from cosy.text.features import Features, Featurizer, Opening

if TYPE_CHECKING:
    from cosy.nn.pooling import Pooling
    from cosy.tasks.tag.head import TagHead


class _State(BaseModel):
    calibration: tuple[FiniteFloat, FiniteFloat]
    habits: Habits = Habits()


class Tag(TagReading, Task[Spans]):
    hub_tag = "token-classification"
    metrics = ("f1", "precision", "recall")
    main_metric = "f1"
    answer_keys = ("spans",)
    uncalibrated: ClassVar = {"calibration": Platt()}
    gains_from_self_training = True
    default_epoch_factor = 2.0

    calibration = Platt()
    habits = Habits()

    def learn_outputs(self, examples: Sequence[Example[Spans]]) -> None:
        super().learn_outputs(examples)
        self.habits = self.habits.and_those_of(list(map(self.in_known_labels, examples)))

    def state(self) -> dict[str, Any]:
        return {"calibration": list(self.calibration), "habits": self.habits.model_dump()}

    def restore(self, labels: Sequence[str], state: dict[str, Any]) -> None:
        saved = _State.model_validate(state)
        self.labels, self.habits = tuple(labels), saved.habits
        self.calibration = Platt(*saved.calibration)

    def make_head(self, pooling: "Pooling") -> "TagHead":
        from cosy.tasks.tag.head import TagHead

        return TagHead(
            width=pooling.input_width, tags=len(tag_names(self.labels)), settings=self.settings
        )

    def output_names(self, labels: Sequence[str]) -> list[str]:
        return tag_names(labels)

    def guess(self, examples: Sequence[Example[Spans]]) -> Prediction:
        return {"spans": []}

    def featurize(
        self, examples: Sequence[Example[Spans]], featurizer: Featurizer, *, training: bool
    ) -> list[Features]:
        room = self.max_length - featurizer.tokenizer.special_count(1)
        tokens = featurizer.tokenize(example.texts[0] for example in examples)
        keys = [Opening(e.texts[0], len(tokens[e.texts[0]]), e.lang) for e in examples]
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

    def calibrate(self, outcomes: Sequence[Outcome[Spans]]) -> None:
        judged = [
            (logit, span in (outcome.example.gold or ()))
            for outcome in outcomes
            for span, logit in self._found(outcome).items()
        ]
        if judged:
            logits, are_right = np.array(judged).T
            self.calibration = Platt().fitted(logits, are_right > 0)

    def pseudo_label(self, outcome: Outcome[Spans], temperature: float) -> Spans:
        return tuple(self._found(outcome))

    def with_pseudo_label(self, rows: Sequence[Features], label: Spans) -> list[Features]:
        label_ids = {name: index for index, name in enumerate(self.labels)}
        return [_with_tags(row, token_tags(row.last_text, label, label_ids)) for row in rows]

    def trusted(self, taught: Sequence[Outcome[Spans]], langs: Sequence[str]) -> list[Features]:
        rows = super().trusted(taught, langs)
        tags = without_doubts(
            [row.target for row in rows],
            [self.outputs(logits) for outcome in taught for logits in outcome.logits],
            [langs[row.example] for row in rows],
        )
        return [replace(row, target=own) for row, own in zip(rows, tags, strict=True)]

    def labels_in(self, prediction: Prediction) -> list[str]:
        return [span["label"] for span in prediction["spans"]]

    def words(self, text: str, tagged: Tagged) -> Words:
        return find_words(text, tagged.starts, tagged.ends, tagged.words)

    def _found(self, outcome: Outcome[Spans]) -> dict[Span, float]:
        """In order, each with its logit."""
        tagged = Tagged.join(outcome.features, outcome.logits)
        if not len(tagged.starts):
            return {}
        text = outcome.example.texts[0]
        return self.placed(text, tagged, self.likeliest(tagged, self.words(text, tagged)))

    def likeliest(self, tagged: Tagged, words: Words) -> list[Found]:
        return best_spans(tagged.probabilities, words, self.habits.costs_of_repeating(self.labels))

    def placed(self, text: str, tagged: Tagged, found: Iterable[Found]) -> dict[Span, float]:
        starts, ends = tagged.starts.tolist(), tagged.ends.tolist()
        return {
            self.habits.trimmed(text, Span(starts[first], ends[last], self.labels[label])): logit
            for first, last, label, logit in found
        }

    def decode(
        self,
        example: Example[Spans],
        features: Sequence[Features],
        logits: Sequence[Floats],
        top_k: int | None,
    ) -> Prediction:
        found, text = self._found(Outcome(example, features, logits)), example.texts[0]
        scores = self.calibration(np.array([*found.values()])).tolist()
        return {
            "spans": [
                {**span._asdict(), "text": text[span.start : span.end], "score": score}
                for span, score in zip(found, scores, strict=True)
            ]
        }

    def answer(self, prediction: Prediction) -> tuple[object, ...]:
        return tuple(_spans(prediction))

    def no_prediction(self) -> Prediction:
        return {"spans": []}

    def confidence(self, prediction: Prediction) -> float:
        return float(min((span["score"] for span in prediction["spans"]), default=1.0))

    def as_gold(self, prediction: Prediction) -> Spans:
        return tuple(_spans(prediction))

    def gold_cells(self, example: Example[Spans]) -> dict[str, object]:
        text, spans = example.texts[0], example.gold or ()
        return {
            "spans": [{"text": text[span.start : span.end], **span._asdict()} for span in spans]
        }

    def at_least(self, prediction: Prediction, min_score: float) -> Prediction:
        return prediction | {"spans": [s for s in prediction["spans"] if s["score"] >= min_score]}

    def headline(self, prediction: Prediction) -> str:
        return "; ".join(f"{s['label']}: {s['text']}" for s in prediction["spans"]) or "No spans"

    def marks(self, prediction: Prediction) -> list[tuple[int, int, str]]:
        return list(_spans(prediction))

    def outputs(self, logits: Floats) -> Floats:
        return softmax(logits)

    def probability(self, prediction: Prediction, row: Features, logits: Floats) -> float:
        """That every token is of the kind that the prediction says."""
        label_ids = {label: index for index, label in enumerate(self.labels)}
        tags = token_tags(row.last_text, _spans(prediction), label_ids)
        kinds = kind_probabilities(self.outputs(logits[row.last_text_places]))
        places = np.flatnonzero(tags != NO_TARGET)
        return float(kinds[places, kind_of(tags[places])].prod())

    def score(
        self, examples: Sequence[Example[Spans]], predictions: Sequence[Prediction]
    ) -> dict[str, float]:
        return scores_of(self.counts_by_row(examples, predictions).sum(axis=0))

    def counts(self, example: Example[Spans], prediction: Prediction) -> tuple[float, ...]:
        return counts_of(set(example.gold or ()), set(_spans(prediction)))

    @staticmethod
    def score_of_counts(means: Floats) -> Floats:
        return f1_of(means)

    def details(
        self, examples: Sequence[Example[Spans]], predictions: Sequence[Prediction], per_label: bool
    ) -> dict[str, Any]:
        rows = zip(examples, predictions, strict=True)
        pairs = ((set(example.gold or ()), set(_spans(found))) for example, found in rows)
        return {"labels": scores_by_label(pairs, lambda span: span.label)} if per_label else {}


def _spans(prediction: Prediction) -> Iterable[Span]:
    return (Span(span["start"], span["end"], span["label"]) for span in prediction["spans"])


def _with_tags(row: Features, tags: Ints) -> Features:
    target = np.full(len(row), NO_TARGET, np.int32)
    target[row.last_text_places] = tags
    return replace(row, target=target)
