"""Distil a teacher that is not a cosy model: get its answers, and then train as usual."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cosy.config.groups import MachineSettings
from cosy.config.keywords import Location
from cosy.config.settings import validated
from cosy.errors import CosyError, check_positive
from cosy.io.read.languages import base_language
from cosy.io.read.sources import Reader
from cosy.nn.hardware import Hardware
from cosy.runtime.model import Model
from cosy.runtime.storage.claims import require_different_folder
from cosy.runtime.storage.remote import model_folder
from cosy.tasks.registry import make_task
from cosy.training.asking import Asking
from cosy.training.choices import settings_for_training
from cosy.training.encoder_choice import language_code
from cosy.training.label_files import Labels
from cosy.training.origin import is_checkpoint
from cosy.training.saved_run import Job
from cosy.training.teachers import Labeller, Teacher


def outside_teacher(
    model: Model | Location | Labeller, job: Job, *, static: bool
) -> Teacher | None:
    """Return the teacher, or None if it is a cosy model."""
    if isinstance(model, Model):
        return None
    if callable(model):
        teacher = Teacher.of_function(model, job.choices.get("task") or "classify")
    elif is_checkpoint(folder := model_folder(model, or_checkpoint=True)):
        if job.out:
            require_different_folder(Path(job.out).expanduser(), folder)
        given = {key: job.choices[key] for key in ("device", "precision") if job.choices.get(key)}
        machine = validated(MachineSettings, given)
        teacher = Teacher.of_checkpoint(
            str(model), folder, lambda: Hardware.choose(machine.device, machine.precision)
        )
    else:
        return None
    if static:
        raise CosyError(
            "--static needs a cosy model as its teacher. Distil this one without --static first."
        )
    return teacher


def distil_answers(
    job: Job,
    teacher: Teacher,
    reader: Reader,
    count: int | None,
    answers: Location | None,
    languages: Sequence[str] | str | None,
    labels: Labels | None,
) -> Model:
    check_positive("count", count)
    if job.data.get("unlabelled") is None:
        raise CosyError("The teacher needs texts to answer. Give --unlabelled.")
    if job.choices.get("task") not in {None, teacher.task} or job.choices.get("target"):
        raise CosyError(f"The teacher's task is {teacher.task}. Leave out the task and targets.")
    if teacher.labels and labels is not None:
        raise CosyError(f"{teacher.name} has labels of its own. Leave out labels.")
    task = make_task(settings_for_training({**job.choices, "task": teacher.task}))
    names = {reader.label_map.get(label, label) for label in teacher.labels} - {""}
    task = replace(task, state=task.state.changed(labels=tuple(sorted(names))))
    if answers is None and job.out:
        # They hold the user's texts, so they stay out of a folder that may be published.
        answers = f"{Path(job.out).expanduser().resolve()}.answers.jsonl"
    asking = Asking(
        teacher=teacher,
        count=count or teacher.default_count,
        languages=_base_codes(languages or "en"),
        path=Path(answers).expanduser() if answers else None,
        label_map=reader.label_map,
    )
    return replace(job, asking=asking).with_labels(labels, reader).run(task, reader)


def _base_codes(languages: Sequence[str] | str) -> list[str] | None:
    names = languages.split(",") if isinstance(languages, str) else languages
    if "any" in names:
        return None
    return [base_language(language_code(name.strip(), "--teacher-languages")) for name in names]
