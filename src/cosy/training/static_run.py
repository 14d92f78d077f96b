"""Wrap the fitting of a static student with reading, a locked folder, saving and scoring."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.config.groups import DataSettings
from cosy.config.settings import validated
from cosy.errors import CosyError
from cosy.io.read.sources import Reader, Source
from cosy.runtime.model import Model
from cosy.runtime.saving import save
from cosy.runtime.storage.claims import claimed_for_model
from cosy.sampling import fixed_sample
from cosy.static.tasks import static_task
from cosy.tasks.examples import Examples
from cosy.tasks.reading import read_labelled, read_training
from cosy.tasks.task import Task
from cosy.training.pool import Pool
from cosy.training.saved_run import Job
from cosy.training.static_student import fit_student

# Fitting takes about 300 bytes for each character.
_MOST_ROWS, _MOST_CHARACTERS = 300_000, 12_000_000
_OF_THE_DATA, _OF_THE_TEACHER = {"limit", "eval_limit"}, {"device", "precision", "threads"}


def check_static_job(job: Job) -> None:
    """Refuse what a static student has no use for, before the teacher is loaded."""
    if job.data["unlabelled"] is None:
        raise CosyError("A static student learns from text in its languages. Give --unlabelled.")
    if job.resume:
        raise CosyError("Distilling a static student has no checkpoints. Leave out --resume.")
    if job.overwrite and not job.out:
        raise CosyError("overwrite needs a folder. Give out=, or leave it out.")
    for name in sorted(job.choices.keys() - _OF_THE_DATA - _OF_THE_TEACHER):
        raise CosyError(f"The setting {name} would do nothing with --static. Leave it out.")


def distil_static(job: Job, teacher: Model, reader: Reader) -> Model:
    task, folder = teacher.task, Path(job.out).expanduser() if job.out else None
    static_task(task)
    limits = validated(DataSettings, {name: job.choices.get(name) for name in _OF_THE_DATA})

    def sources(kind: str, role: str, *, plain_text: bool = False) -> list[Source]:
        rows = job.data[kind]
        return [] if rows is None else reader.sources(rows, role, plain_text=plain_text)

    claim = claimed_for_model(folder, overwrite=job.overwrite) if folder else nullcontext()
    with nullcontext() if job.quiet else progress.shown(), claim:
        train = _training_rows(task, sources("train", "train"), limits.limit)
        scored = {k: read_labelled(task, sources(k, k), limits.eval_limit) for k in ("dev", "test")}
        unlabelled = sources("unlabelled", "train", plain_text=True)
        pool = Pool.read(task, unlabelled, scored["dev"] + scored["test"], _MOST_ROWS)
        student = fit_student(teacher, pool.within(_MOST_CHARACTERS), train)
        student.columns = reader.column_names
        student.scores = {kind: student.score(rows) for kind, rows in scored.items() if rows}
        if folder:
            save(student, folder)
            progress.note(f"Saved the model in {folder}.")
    return student


def _training_rows(task: Task[Any], sources: list[Source], limit: int | None) -> Examples:
    by_source = read_training(task, sources)[1] if sources else []
    for source in sources:
        progress.report_remarks(source.name, source.remarks)
    return [example for rows in by_source for example in fixed_sample(rows, limit)]
