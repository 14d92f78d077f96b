"""Ask a teacher for all that its static student learns: logits, and the relevance of sentences."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.batching import in_chunks
from cosy.io.read.languages import UNDETERMINED
from cosy.runtime.messages import read_messages
from cosy.runtime.predictor import Predictor
from cosy.static.fitting import Lesson
from cosy.static.tasks import decoder_of, static_task
from cosy.tasks.examples import Example, Examples

_CHARACTERS_PER_STEP = 20_000  # so that the progress bar moves every few seconds


@dataclass(frozen=True)
class Lessons:
    labelled: Lesson  # each row's cleaned text, with its targets for every head side by side
    teacher_logits: list[Floats]  # `[rows, outputs]` for each head
    sentences: Lesson | None
    usual_sentences: int  # 0 if the student selects no sentences
    rows_per_second: float


def ask_teacher(teacher: Predictor, examples: Examples) -> Lessons:
    """Label the examples. Where one has a gold answer, that corrects the teacher's."""
    cleaning, first = teacher.task.settings.model.clean, teacher.parts[0]
    usual = first.task.state.usual_sentences if cleaning is True else 0
    outputs, started = _TeacherOutputs(teacher), time.perf_counter()
    texts: list[str] = []
    chunks = in_chunks(examples, _length, most_characters=_CHARACTERS_PER_STEP)
    with progress.bar("Asking the teacher", len(examples)) as advance, progress.hidden():
        for chunk in chunks:
            given = [" ".join(example.texts) for example in chunk]
            changed = read_messages(given, cleaning, usual, outputs.relevance).changed
            texts += (cleaned := [changed.get(index, text) for index, text in enumerate(given)])
            outputs.ask(
                [replace(row, texts=(text,)) for row, text in zip(chunk, cleaned, strict=True)]
            )
            advance(len(chunk))
    speed = len(examples) / (time.perf_counter() - started)

    by_head = [np.stack(rows) for rows in zip(*map(outputs.logits.__getitem__, texts), strict=True)]
    targets = [
        decoder_of(task).targets(logits, [_gold(example, column) for example in examples])
        for (column, task), logits in zip(
            static_task(teacher.task).parts.items(), by_head, strict=True
        )
    ]
    sentences = None
    if usual:
        known = list(dict.fromkeys([*outputs.logits, *_boilerplate()]))
        sentences = Lesson(known, outputs.relevance(known)[:, None])
    return Lessons(Lesson(texts, np.hstack(targets)), by_head, sentences, usual, speed)


class _TeacherOutputs:
    """Runs the teacher once for each distinct text, since a signature recurs in many mails."""

    def __init__(self, teacher: Predictor) -> None:
        self._teacher = teacher
        self.logits: dict[str, list[Floats]] = {}
        self._relevance: dict[str, float] = {}

    def ask(self, examples: Examples) -> None:
        new = {row.texts[0]: row for row in examples if row.texts[0] not in self.logits}
        outcomes = self._teacher.outcomes(list(new.values()), store=False) if new else []
        for text, outcome in zip(new, outcomes, strict=True):
            parts = list(outcome.targets.values()) or [outcome]
            self.logits[text] = [np.array(part.logits[0], np.float32) for part in parts]
            self._relevance[text] = float(parts[0].outputs.get("relevance", [1])[0])

    def relevance(self, sentences: Sequence[str]) -> Floats:
        self.ask([Example(0, UNDETERMINED, "", (text,)) for text in sentences])
        return np.array([self._relevance[text] for text in sentences], np.float32)


def _length(example: Example[Any]) -> int:
    return sum(map(len, example.texts))


def _gold(example: Example[Any], column: str | None) -> Any:
    return example.gold.get(column) if column and example.gold else example.gold


def _boilerplate() -> list[str]:
    lines = files(__package__).joinpath("boilerplate.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
