"""`cosy.distil`: a small model with no parser, taught by a large one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

from cosy.config.encoders import MINILM
from cosy.config.groups import Precision
from cosy.config.keywords import Location, MoreTrainingSettings
from cosy.config.sources import gathered
from cosy.io.read.sources import Data
from cosy.runtime.answering import reader_for
from cosy.runtime.model import Model, load
from cosy.runtime.storage.claims import keep_apart
from cosy.runtime.storage.remote import model_folder
from cosy.tasks.registry import make_task
from cosy.training.run import run
from cosy.training.splits import DataNames
from cosy.training.start import starting_settings


def distil(
    model: Location,
    *,
    train: Data,
    out: Location,
    unlabelled: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    encoder: Location | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    limit: int | None = None,
    eval_limit: int | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
    config: Location | None = None,
    set: Mapping[str, object] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Unpack[MoreTrainingSettings],
) -> Model:
    """Teach a student what the model saved in that folder knows, and save it in `out`.

    It learns from the labelled rows, and from the teacher's answers to the `unlabelled` ones.
    `encoder` is multilingual MiniLM by default. The other keywords are those of `cosy.train`.
    Its `training["teacher"]` compares the two models' size, speed and answers.
    """
    named = {
        "encoder": encoder,
        "epochs": epochs,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "seed": seed,
        "limit": limit,
        "eval_limit": eval_limit,
        "device": device,
        "precision": precision,
    }
    folder, given = model_folder(model), gathered(config, {**named, **settings, "set": set})
    keep_apart(Path(out).expanduser(), folder)
    teacher = load(folder, device=given.get("device", "auto"), precision=given.get("precision"))
    own = teacher.task.own_settings
    inherited = teacher.task.settings.group(own).model_dump() if own else {}
    usual = {"method": "plain", "encoder": MINILM, **inherited}
    task = make_task(starting_settings(usual | given | {"task": teacher.task.name}))
    task.answer_as(teacher.task)
    reader = reader_for(teacher, lang, column, map_label, encoding)
    data = DataNames(reader, train, dev, test, unlabelled=unlabelled)
    options = {"resume": resume, "overwrite": overwrite, "quiet": quiet}
    return run(
        task, data, Path(out).expanduser(), teacher.train_language, teacher=teacher, **options
    )


distill = distil
