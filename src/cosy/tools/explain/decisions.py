"""Measure how strongly a variant of a row supports the answer that the whole row got.

The measure is log-odds, which keep moving where a probability has saturated at 1.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from cosy.arrays import Floats, Ints, softmax
from cosy.tasks.classify.decoder import ClassifyDecoder
from cosy.tasks.examples import Outcome, Prediction
from cosy.tasks.multilabel.decoder import MultilabelDecoder
from cosy.tasks.multilabel.schema import MultilabelState
from cosy.tasks.qa.decoder import NO_ANSWER, QaDecoder
from cosy.tasks.regress.schema import RegressState
from cosy.tasks.regress.task import RegressDecoder
from cosy.tasks.tag.decoder import TagDecoder
from cosy.tasks.tag.tags import OUTSIDE, class_probabilities
from cosy.tasks.task import Task
from cosy.tools.explain.words import Window, Word

_TINY = 1e-300


@dataclass(frozen=True)
class Decision:
    """This is one target's answer. It has a part for each label or span that it gives."""

    task: Task[Any]
    prediction: Prediction
    window: Window  # of the first text; spans outside it are not explained

    @property
    def parts(self) -> list[str]:
        return [self.task.decoder.headline(self.prediction)]

    @property
    def sign(self) -> float:
        """Return the factor that turns a change in support into the weight that users see."""
        return 1.0

    @cached_property
    def marks(self) -> list[tuple[int, int, str]]:
        marks, (first, last) = self.task.decoder.highlights(self.prediction), self.window
        return [mark for mark in marks if mark[0] < last and first < mark[1]]

    def support(self, outcome: Outcome[Any], prediction: Prediction, origins: Ints) -> Floats:
        """Return the support for each part, given a variant's outcome and prediction."""
        row, logits = outcome.features[0], outcome.logits[0]
        probability = self.task.decoder.probability(self.prediction, row, logits)
        return _log_odds(np.array([[probability, 1 - probability]]), 0)

    def is_marked(self, word: Word) -> bool:
        """Tell whether the word is part of a span or answer."""
        marks = self.marks if word.column == 0 else []
        return any(start < word.end and word.start < end for start, end, _ in marks)

    def differ(self, first: tuple[Prediction, Ints], second: tuple[Prediction, Ints]) -> bool:
        """Compare two variants' predictions, each with the origins of its characters."""
        places = self._places(*first), self._places(*second)
        if any(places):
            return places[0] != places[1]
        return not self.task.decoder.agree(first[0], second[0])

    def _places(self, prediction: Prediction, origins: Ints) -> list[Hashable]:
        marks = self.task.decoder.highlights(prediction)
        return [(origins[a], origins[b - 1], b - a, label) for a, b, label in marks]


class _Label(Decision):
    def support(self, outcome: Outcome[Any], prediction: Prediction, origins: Ints) -> Floats:
        # The scores are used rather than the logits, since another target may have adjusted them.
        scores = np.array([[prediction["scores"][label] for label in self.task.labels]])
        return _log_odds(scores, self.task.labels.index(self.prediction["label"]))


class _Labels(Decision):
    @property
    def parts(self) -> list[str]:
        return self.prediction["labels"] or super().parts

    def support(self, outcome: Outcome[Any], prediction: Prediction, origins: Ints) -> Floats:
        """Return each label's lead over its threshold, or with none the nearest one's shortfall."""
        state = cast(MultilabelState, self.task.state)
        (slopes, shifts), bars = np.array(state.calibration).T, np.array(state.thresholds)
        leads = slopes * outcome.logits[0] + shifts - _log_odds(np.c_[bars, 1 - bars], 0)
        given = [self.task.labels.index(label) for label in self.prediction["labels"]]
        return np.asarray(leads[given] if given else [-leads.max()])


class _Number(Decision):
    """Support for a number is its distance from the mean of the training rows."""

    @property
    def sign(self) -> float:
        mean = cast(RegressState, self.task.state).mean
        return 1.0 if self.prediction["value"] >= mean else -1.0

    def support(self, outcome: Outcome[Any], prediction: Prediction, origins: Ints) -> Floats:
        # The predicted value is clipped to the training range, which would hide a word's effect.
        deviation = cast(RegressState, self.task.state).deviation
        return np.array([self.sign * deviation * float(outcome.logits[0][0])])


class _Spans(Decision):
    @property
    def parts(self) -> list[str]:
        marks, spans = set(self.marks), self.prediction["spans"]
        shown = [span for span in spans if (span["start"], span["end"], span["label"]) in marks]
        return [self.task.decoder.headline({"spans": [span]}) for span in shown] or super().parts

    def support(self, outcome: Outcome[Any], prediction: Prediction, origins: Ints) -> Floats:
        """Return the mean over each span's tokens. What was removed of it counts as chance."""
        positions, by_window = [], []
        for row, logits in zip(outcome.features, outcome.logits, strict=True):
            tokens = row.last_text
            is_visible = tokens.ends > tokens.starts
            positions.append(origins[tokens.starts[is_visible]])
            by_window.append(logits[row.last_text_slice][is_visible])
        starts = np.concatenate(positions)
        classes = class_probabilities(softmax(np.concatenate(by_window)))
        chance = -np.log(len(self.task.labels))
        if not self.marks:
            return np.array([_log_odds(classes, OUTSIDE).min() if len(starts) else chance])
        support, ids = [], self.task.state.label_ids()
        for start, end, label in self.marks:
            inside = classes[(start <= starts) & (starts < end)]
            lead = _log_odds(inside, 1 + ids[label]).mean() - chance if len(inside) else 0.0
            kept = np.diff(origins.searchsorted([start, end]))[0] / (end - start)
            support.append(chance + kept * lead)
        return np.array(support)


class _Answer(Decision):
    def support(self, outcome: Outcome[Any], prediction: Prediction, origins: Ints) -> Floats:
        """Return the mean over the answer's start and end. One that is gone counts as chance."""
        first, last = self.prediction["start"], self.prediction["end"] - 1
        chance, by_window = -np.log(max(map(len, outcome.features))), []
        for row, logits in zip(outcome.features, outcome.logits, strict=True):
            sides = self.task.decoder.activate(logits).T  # `[start and end, tokens]`
            if not self.prediction["answer"]:
                by_window.append(_log_odds(sides, NO_ANSWER).mean())
                continue
            tokens, odds = row.last_text, []
            visible = np.flatnonzero(tokens.ends > tokens.starts)
            starts, ends = origins[tokens.starts[visible]], origins[tokens.ends[visible] - 1]
            for side, character in enumerate((first, last)):
                holders = visible[(starts <= character) & (character <= ends)]
                found = (_log_odds(sides, row.last_text_slice.start + i)[side] for i in holders)
                odds.append(max(found, default=chance))
            by_window.append(np.mean(odds))
        return np.array([max(by_window) if self.prediction["answer"] else min(by_window)])


_KINDS: dict[type, type[Decision]] = {
    ClassifyDecoder: _Label,
    MultilabelDecoder: _Labels,
    RegressDecoder: _Number,
    TagDecoder: _Spans,
    QaDecoder: _Answer,
}


def decisions_of(
    task: Task[Any], prediction: Prediction, window: Window
) -> dict[str | None, Decision]:
    """Return each target's decision. That of a single task has the key None."""
    decisions = {}
    for target, part in task.parts.items():
        kind = next((own for key, own in _KINDS.items() if isinstance(part.decoder, key)), Decision)
        decisions[target] = kind(part, of_target(prediction, target), window)
    return decisions


def of_target(prediction: Prediction, target: str | None) -> Prediction:
    return prediction if target is None else dict(prediction[target])


def _log_odds(probabilities: Floats, index: int) -> Floats:
    """Return one column's log-odds. The rest are summed, since `1 - p` would round to 0."""
    others = np.delete(probabilities, index, axis=1).sum(axis=1)
    return np.asarray(np.log(probabilities[:, index] + _TINY) - np.log(others + _TINY))
