"""Record what `evaluate` and `predict` compare new rows with: the labels and the languages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from cosy.io.read.languages import UNDETERMINED
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Examples
from cosy.tasks.joint.state import examples_of_target
from cosy.tasks.state import TaskState
from cosy.tasks.task import Task
from cosy.text.known_languages import language_text, other_script, row_language

_ROWS_TO_GUESS, _MIN_LANGUAGE_SHARE = 300, 0.05


def label_shares(labels_by_row: Sequence[Iterable[str]]) -> dict[str, float]:
    """Return the percentage of rows that have each label, the commonest first."""
    counts = Counter(label for labels in labels_by_row for label in dict.fromkeys(labels))
    return {label: 100 * count / len(labels_by_row) for label, count in counts.most_common()}


def with_training_data(task: Task[Any], examples: Examples) -> Task[Any]:
    """An adapted model keeps its shares, which come from more rows, and adds the languages."""
    languages = tuple(sorted({*task.state.training_languages, *_languages(examples)}))
    return replace(task, state=_with_shares(task, examples).changed(training_languages=languages))


def _with_shares(task: Task[Any], examples: Examples) -> TaskState:
    if task.targets:
        parts = task.targets.items()
        states = {k: _with_shares(part, examples_of_target(k, examples)) for k, part in parts}
        return task.state.changed(targets=states)
    shares = task.state.training_shares or label_shares([*map(task.schema.labels_of, examples)])
    return task.state.changed(training_shares=shares)


def _languages(examples: Examples) -> set[str]:
    unnamed = fixed_sample([e for e in examples if e.lang == UNDETERMINED], _ROWS_TO_GUESS)
    guesses = Counter(
        other_script(language_text(e.texts)) or row_language(e.lang, e.texts) for e in unnamed
    )
    common = {lang for lang, n in guesses.items() if n >= _MIN_LANGUAGE_SHARE * len(unnamed)}
    return common | {example.lang for example in examples} - {UNDETERMINED}
