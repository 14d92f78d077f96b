"""Read the rows to evaluate, with or without labels, and group them by language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cosy.errors import CosyError
from cosy.io.read.languages import UNDETERMINED
from cosy.io.read.rows import Row
from cosy.io.read.sources import Data, Reader, Source
from cosy.runtime.predictor import Predictor
from cosy.sampling import fixed_sample
from cosy.tasks.decoder import UNKNOWN_LANGUAGE
from cosy.tasks.examples import Example, Examples, Prediction
from cosy.tasks.joint.task import rows_of_target
from cosy.tasks.metrics import Scored
from cosy.tasks.reading import read_labelled, read_unlabelled
from cosy.tasks.task import Task
from cosy.text.known_languages import language_text, usual_code
from cosy.text.language_guess import fill_missing_languages


class EvaluationData(NamedTuple):
    names: list[str]
    examples: Examples
    is_labelled: bool


def read_data(task: Task[Any], reader: Reader, data: Data, limit: int | None) -> EvaluationData:
    """Read labelled rows. Only if no row has an answer are they all read as unlabelled."""
    data = list(data) if isinstance(data, Iterator) else data
    read: list[list[Row]] = []  # kept, since a pipe can be read only once
    sources: list[Source] = []
    try:
        for source in (sources := reader.sources(data)):
            read.append(list(source.rows))
        examples = read_labelled(task, _with_rows(sources, read), limit)
        return EvaluationData([source.name for source in sources], examples, is_labelled=True)
    except CosyError as error:
        if _has_answers(task, reader, read):
            raise
        is_read = read and all(read) and len(read) == len(sources) and _have_texts(task, read)
        try:
            # Without labels, a text file's lines are whole texts and not the rows of a table.
            if not is_read or any(".txt" in Path(source.name).suffixes for source in sources):
                sources = reader.sources(data, plain_text=True)
                read = [list(source.rows) for source in sources]
        except CosyError:
            raise error from None
        if not all(read) or _has_answers(task, reader, read):
            raise
    examples = [
        example
        for source in _with_rows(sources, read)
        for example in fixed_sample([*filter(_has_text, read_unlabelled(task, source))], limit)
    ]
    if not examples:
        raise CosyError(f"{sources[0].name} has neither labels nor texts. Check the data.")
    return EvaluationData([source.name for source in sources], examples, is_labelled=False)


def _with_rows(sources: Sequence[Source], read: Sequence[list[Row]]) -> list[Source]:
    return [replace(source, rows=iter(rows)) for source, rows in zip(sources, read, strict=True)]


def _has_text(example: Example[Any]) -> bool:
    return any(map(str.strip, example.texts))


def _have_texts(task: Task[Any], read: Sequence[list[Row]]) -> bool:
    return all(rows[0].has(task.schema.text_names()[0]) for rows in read)


def _has_answers(task: Task[Any], reader: Reader, read: Sequence[list[Row]]) -> bool:
    """Tell whether the user has named an answer's column, or some row has a value in one."""
    columns = task.schema.columns
    answers = set(columns.aliases).difference(*columns.texts)
    return bool(answers & reader.columns.renames.keys() or reader.label_map) or any(
        row.has(name) and row.optional(name) not in (None, "")
        for rows in read
        for row in rows
        for name in answers
    )


def by_language(rows: Scored[Any]) -> dict[str, list[tuple[Example[Any], Prediction]]]:
    groups = defaultdict(list)
    for example, prediction in rows:
        groups[example.lang].append((example, prediction))
    return dict(sorted(groups.items()))


def by_target(task: Task[Any], rows: Scored[Any]) -> list[tuple[str, Task[Any], Scored[Any]]]:
    """Return each target that some row has, with its task and its labelled rows."""
    parts = ((name, part, rows_of_target(name, rows)) for name, part in task.targets.items())
    return [(name, part, own) for name, part, own in parts if own]


def unknown_among(rows: Scored[Any]) -> list[str]:
    return sorted({p[UNKNOWN_LANGUAGE] for _, p in rows if UNKNOWN_LANGUAGE in p})


def with_guessed_languages(model: Predictor, rows: Scored[Any]) -> Scored[Any]:
    """Give every row a language. Short rows of an unknown language are then discounted too."""
    langs = [prediction.get(UNKNOWN_LANGUAGE, example.lang) for example, prediction in rows]
    if UNDETERMINED in langs:
        guesses = fill_missing_languages(langs, [language_text(e.texts) for e, _ in rows])
        pairs = zip(langs, guesses, strict=True)
        langs = [usual_code(guess) if lang == UNDETERMINED else lang for lang, guess in pairs]
    unknown, decoder = set(unknown_among(rows)), model.task.decoder
    return [
        (
            replace(example, lang=lang),
            decoder.in_unknown_language(own, lang) if lang in unknown else own,
        )
        for (example, own), lang in zip(rows, langs, strict=True)
    ]
