"""Store a study's results, in one small file per run, and its models while they are needed."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from cosy.errors import CosyError, as_cosy_error
from cosy.io.write.files import write_atomically
from cosy.research.study.runs import Run


class Layout(BaseModel):
    """A layout gives each test row's id, and the index of its premise or passage."""

    ids: list[str]
    groups: list[int]


class Rows(BaseModel):
    """These are the task's counts for each test row of a language. One count is not in a list."""

    fingerprint: str
    layout: str
    scores: list[int | float] | list[list[int | float]]


class Scored(BaseModel):
    report: dict[str, Any]
    probe: dict[str, Any] | None
    layouts: dict[str, Layout]  # parallel languages share one
    rows: dict[str, Rows]


class Result(BaseModel):
    order: dict[str, Any]
    settings: dict[str, Any]
    parser: str | None
    training: dict[str, Any]
    versions: dict[str, str]
    tests: dict[str, Scored]

    @property
    def precision(self) -> str:
        return str(self.training["precision"])


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _file(self, run: Run, suffix: str) -> Path:
        return self.path / "results" / f"{run.name}{suffix}"

    def model(self, run: Run) -> Path:
        """Return the model's folder. Its name hashes the settings, so it is never stale."""
        return self.path / "models" / f"{run.name}-{run.model_key}"

    def is_finished(self, run: Run) -> bool:
        return self._file(run, ".json").exists()

    def results(self, runs: Sequence[Run]) -> dict[Run, Result]:
        return {run: self._result(run) for run in runs if self.is_finished(run)}

    def _result(self, run: Run) -> Result:
        path, fix = self._file(run, ".json"), "Delete it to run it again."
        with as_cosy_error(OSError, ValueError, problem=f"{path} cannot be read", fix=fix):
            result = Result.model_validate(json.loads(path.read_bytes()))
        saved, current = result.order, run.order()
        if changed := [key for key in saved | current if saved.get(key) != current.get(key)]:
            raise CosyError(
                f"{path} was made with another {', '.join(changed)}. "
                "Undo the change, delete that file, or choose another --out."
            )
        return result

    def save(self, run: Run, result: Result) -> None:
        text = json.dumps(result.model_dump(), separators=(",", ":"))
        write_atomically(self._file(run, ".json"), text + "\n")
        self._file(run, ".failed").unlink(missing_ok=True)

    def save_failure(self, run: Run, message: str) -> None:
        with suppress(CosyError):  # the failure may be that the disk is full
            write_atomically(self._file(run, ".failed"), message + "\n")

    def failure(self, run: Run) -> str | None:
        path = self._file(run, ".failed")
        return path.read_text("utf-8", "replace").partition("\n")[0] if path.exists() else None

    def remove_model(self, run: Run) -> None:
        shutil.rmtree(self.model(run), ignore_errors=True)

    def claim_precision(self, seed: int, preferred: str) -> str:
        """Return the seed's precision, which the first shard to start that seed decides."""
        path = self.path / "models" / f"seed-{seed}.precision"
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), path.open("x") as file:
            file.write(preferred)
        return path.read_text() or preferred
