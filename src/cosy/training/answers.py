"""Keep a teacher's answers in a JSON Lines file, so that no text is paid for twice."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosy.errors import CosyError, as_cosy_error, quoted
from cosy.io.write.json_text import json_text

_FIX = "Choose another file with --answers."


@dataclass(frozen=True)
class AnswerFile:
    """Each line has a `text`, its answer under `column`, and the `teacher` that gave it."""

    path: Path
    teacher: str
    column: str

    def read(self) -> dict[str, object]:
        """Return the answers by text. A missing file is created, which proves that it can be."""
        with as_cosy_error(OSError, problem=f"Cannot keep answers in {self.path}", fix=_FIX):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(0)
                lines = file.readlines()
                is_unfinished = bool(lines) and not lines[-1].endswith(b"\n")
                # A run that was killed may have left half a line, after whole ones of ours.
                is_torn = is_unfinished and len(lines) > 1 and not lines[-1].endswith(b"}")
                torn = lines.pop() if is_torn else b""
                answers = dict(
                    self._parse(line, number)
                    for number, line in enumerate(lines, start=1)
                    if line.strip()
                )
                if is_torn:
                    file.truncate(file.tell() - len(torn))
                elif is_unfinished:
                    file.write(b"\n")
        return answers

    def _parse(self, line: bytes, number: int) -> tuple[str, object]:
        place = f"{self.path}, line {number}"
        try:
            row = json.loads(line)
            text, answer, teacher = str(row["text"]), row[self.column], row["teacher"]
        except (ValueError, KeyError, TypeError):
            raise CosyError(
                f"{place}: this is not a kept answer, with 'text', {self.column!r} and 'teacher'. "
                f"{_FIX}"
            ) from None
        if teacher != self.teacher:
            raise CosyError(
                f"{place}: this answer came from {quoted(teacher, 80)}, and the teacher is now "
                f"{quoted(self.teacher, 80)}. Delete the file to ask again. Or else: {_FIX}"
            )
        return text, answer

    def append(self, answers: Mapping[str, object]) -> None:
        rows = ({"text": k, self.column: v, "teacher": self.teacher} for k, v in answers.items())
        with (
            as_cosy_error(OSError, problem=f"Cannot keep answers in {self.path}", fix=_FIX),
            self.path.open("a", encoding="utf-8") as file,
        ):
            file.write("".join(map(json_text, rows)))


def as_json(answer: object) -> object:
    """Return an answer as it would be read back from the file."""

    def plain(value: object) -> object:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, set | frozenset):
            return sorted(value, key=str)
        raise CosyError(
            f"The teacher answered {quoted(value)}. Return a label, a list, a number or None."
        )

    return json.loads(json.dumps(answer, default=plain))
