"""Ask a teacher about the most representative unlabelled rows, which become training rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cosy import progress
from cosy.config.encoders import AUTO, LABSE
from cosy.config.settings import Settings
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.languages import base_language
from cosy.io.read.sources import Source
from cosy.nn.hardware import Hardware
from cosy.processes import current_group
from cosy.runtime.embeddings import encode_frozen
from cosy.tasks.labels import known_spelling
from cosy.tasks.registry import make_reader
from cosy.tasks.task import Task
from cosy.training.answers import AnswerFile, as_json
from cosy.training.coverage import greedy_cover
from cosy.training.origin import open_encoder
from cosy.training.pool import Pool
from cosy.training.teachers import ANSWER_COLUMNS, Teacher

_TEXTS_PER_CALL = 16
_CANDIDATES_PER_ROW, _MAX_CANDIDATES = 5, 6000  # their similarities must fit in memory


@dataclass(frozen=True, kw_only=True)
class Asking:
    teacher: Teacher
    count: int
    languages: Sequence[str] | None  # that the teacher reads, or None for any
    path: Path | None  # of the kept answers
    label_map: Mapping[str, str]

    def answered(self, task: Task[Any], pool: Pool) -> tuple[Source, Pool | None]:
        """Return the answered rows as a source to train on, and the rest of the pool."""
        group, teacher = current_group(), self.teacher
        readable, column = self._readable_rows(pool), ANSWER_COLUMNS[teacher.task]
        identity = f"{teacher.name} {teacher.version}".strip()
        file = AnswerFile(self.path, identity, column) if self.path else None
        answers = group.each(lambda: file.read() if file and group.is_main else {})[0]
        texts = _choose(list(readable), answers, self.count, task.settings)
        missing = [text for text in texts if text not in answers]
        if len(missing) < len(texts):
            progress.note(f"{self.path} already has {len(texts) - len(missing):,} of the answers.")
        answers |= group.each(lambda: self._ask(missing, file) if group.is_main else {})[0]
        rows = [
            {"text": text, "lang": pool.langs[readable[text]], column: answers[text]}
            for text in texts
        ]
        reader = make_reader(map_label=self.label_map).for_columns(task.schema.columns)
        (source,) = reader.sources(self._without_unknown_labels(rows, column, task), "train")
        rest = sorted(set(range(len(pool.examples))) - {readable[text] for text in texts})
        examples, langs = [pool.examples[i] for i in rest], [pool.langs[i] for i in rest]
        remaining = replace(pool, examples=examples, langs=langs) if rest else None
        return replace(source, name="the teacher's answers"), remaining

    def _readable_rows(self, pool: Pool) -> dict[str, int]:
        """Return the index of each text that is in one of the teacher's languages."""
        if pair := next((row for row in pool.examples if len(row.texts) > 1), None):
            raise CosyError(f"{pair.place}: this teacher reads one text, and the row has a pair.")
        readable = {
            row.texts[0]: index
            for index, (row, lang) in enumerate(zip(pool.examples, pool.langs, strict=True))
            if self.languages is None or base_language(lang) in self.languages
        }
        if not readable:
            raise CosyError(
                f"The teacher reads {listed(self.languages or ())}, and the unlabelled rows are in "
                f"{listed(sorted(set(pool.langs)), 8)}. Add rows that it can read or, if it knows "
                "more languages, pass --teacher-languages any."
            )
        return readable

    def _ask(self, texts: list[str], file: AnswerFile | None) -> dict[str, object]:
        answers: dict[str, object] = {}
        if not texts:
            return answers
        asking = f"Asking {self.teacher.name} about {len(texts):,} rows."
        if file:
            progress.note(f"{asking} Its answers are kept in {file.path}.")
        else:
            progress.warn(f"{asking} To keep its answers for another run, give answers= or out=.")
        texts = sorted(texts, key=len)  # so that a batch needs little padding
        with progress.bar("Asking", len(texts)) as advance:
            for first in range(0, len(texts), _TEXTS_PER_CALL):
                batch = texts[first : first + _TEXTS_PER_CALL]
                new = dict(zip(batch, self._answers_to(batch), strict=True))
                if file:
                    file.append(new)
                answers |= new
                advance(len(batch))
        return answers

    def _answers_to(self, texts: list[str]) -> list[object]:
        returned = self.teacher.ask(list(texts))
        is_list = isinstance(returned, Iterable) and not isinstance(returned, str | Mapping)
        answers = list(map(as_json, returned)) if is_list else []
        if len(answers) != len(texts):
            raise CosyError(
                f"The teacher was given {len(texts)} texts, and returned {quoted(returned)}. "
                "It must take a list of texts, and return a list with an answer or None for each."
            )
        return answers

    def _without_unknown_labels(
        self, rows: list[dict[str, Any]], column: str, task: Task[Any]
    ) -> list[dict[str, Any]]:
        """Blank each answer that has a label outside the known ones, as an LLM's may."""
        if not task.labels or self.teacher.labels:
            return rows
        unknown: dict[str, None] = {}
        for row in rows:
            cell = row[column] if isinstance(row[column], list) else [row[column]]
            names = [str(name).strip() for name in cell if name is not None]
            names = [known_spelling(self.label_map.get(n, n), task.labels) for n in names]
            if invented := [name for name in names if name not in task.labels]:
                unknown |= dict.fromkeys(invented)
                row[column] = None
        if unknown:
            progress.warn(f"Answers that are not among the labels are skipped: {listed(unknown)}.")
        return rows


def _choose(
    texts: list[str], answered: Mapping[str, object], count: int, settings: Settings
) -> list[str]:
    """Return `count` texts in order: those already answered, then the most representative."""
    if len(texts) <= count:
        return texts
    ranked = [text for text in texts if text in answered]
    candidates = texts[: min(_CANDIDATES_PER_ROW * count, _MAX_CANDIDATES)]
    if len(ranked) < count < len(candidates):
        name = LABSE if settings.model.encoder == AUTO else settings.model.encoder
        hardware = Hardware.choose(settings.machine.device, settings.machine.precision)
        embeddings = encode_frozen(open_encoder(name), candidates, hardware)
        ranked += [candidates[i] for i in greedy_cover(embeddings, np.ones(len(candidates)), count)]
    chosen = set(list(dict.fromkeys(ranked + texts))[:count])
    return [text for text in texts if text in chosen]
