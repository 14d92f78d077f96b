"""Define `cosy.train`, `cosy.adapt` and `cosy.distil`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from cosy.config.encoders import MINILM
from cosy.config.groups import MachineSettings
from cosy.config.keywords import Location, SettingKeywords
from cosy.config.settings import validated
from cosy.errors import CosyError
from cosy.io.read.sources import Data
from cosy.runtime.loading import with_saved_state
from cosy.runtime.model import Model, load
from cosy.runtime.predictions import reader_for
from cosy.runtime.storage.claims import require_different_folder
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.tasks.joint.implied import implied_targets
from cosy.tasks.registry import make_reader, make_task
from cosy.training.answered_run import distil_answers, outside_teacher
from cosy.training.choices import settings_for_adapting, settings_for_training, user_choices
from cosy.training.label_files import Labels
from cosy.training.saved_run import Job
from cosy.training.static_run import check_static_job, distil_static
from cosy.training.teachers import Labeller


def train(
    *,
    train: Data | None = None,
    labels: Labels | None = None,
    out: Location | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    unlabelled: Data | None = None,
    phrases: Data | None = None,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
    config: Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Unpack[SettingKeywords],
) -> Model:
    """Train a model on labelled rows or from label names, and return it with its `scores`.

    Args:
        train: The labelled rows: a file, a glob, `hf:ID`, a data frame, dicts, or a list of those.
        labels: For `classify` and `multilabel`, every label: a list of names, a dict from names
            to descriptions, or a file of either. With it, a label needs no rows.
        out: The folder to save the model in. Without one, the run writes nothing.
        dev: Labelled rows that pick the best epoch and calibrate the scores.
        test: Labelled rows to score at the end.
        unlabelled: Texts in the languages to be served, for self-training.
        phrases: Passages for the LAKM baseline, whose phrases are masked beside the task.
        lang: The language of rows that do not give their own.
        column: A map from cosy's column names to the data's, such as `{"text": "message"}`.
        map_label: Labels to read as others, such as `{"e": "entailment"}`.
        encoding: The encoding of the text files. By default it is detected.
        config: A YAML file of settings, which keywords override.
        resume: Whether to resume the run in `out`.
        overwrite: Whether to replace the model in `out`.
        quiet: Whether to hide the progress.
        settings: Any of the settings, such as `task`, `languages`, `encoder` or `epochs`.
            Give either a `task` (`classify`, `multilabel`, `regress`, `tag`, `nli` or `qa`), or
            a `target` that maps columns to tasks, such as `{"intent": "classify", "slots": "tag"}`.
    """
    data = {"train": train, "dev": dev, "test": test, "unlabelled": unlabelled, "phrases": phrases}
    choices, reader = user_choices(config, settings), make_reader(lang, column, map_label, encoding)
    if train is None and labels is None:
        raise CosyError(
            "There is nothing to learn from. Give --train, --labels or both. "
            "Add train= or labels= to a call in Python."
        )
    if labels is not None and not choices.keys() & {"task", "target"}:
        raise CosyError("--labels needs a task. Pass --task classify or --task multilabel.")
    if train is not None and not choices.keys() & {"task", "target"}:
        choices["target"] = implied_targets(make_reader(encoding=encoding), train)
    task = make_task(settings_for_training(choices))
    job = Job(choices, data, out, resume, overwrite, quiet)
    return job.with_labels(labels, reader).run(task, reader)


def adapt(
    model: Location,
    *,
    train: Data | None = None,
    out: Location | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    unlabelled: Data | None = None,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
    config: Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Unpack[SettingKeywords],
) -> Model:
    """Continue training a saved model on a few more rows, on `unlabelled` text, or on both.

    The model keeps its method, labels and head. `shots=K` takes K rows of each label, and
    `meta=True` meta-trains with X-MAML. The other arguments are those of `cosy.train`.
    """
    if train is None and unlabelled is None:
        raise CosyError("There is nothing to adapt to. Give --train, --unlabelled or both.")
    Manifest.read_original(folder := _source_folder(model, out))
    data = {"train": train, "dev": dev, "test": test, "unlabelled": unlabelled}
    job = Job(user_choices(config, settings), data, out, resume, overwrite, quiet)
    task = make_task(settings_for_adapting(job.choices, folder, has_pool=unlabelled is not None))
    manifest, reader = Manifest.read(folder), make_reader(lang, column, map_label, encoding)
    reader = reader.for_columns(task.schema.columns, manifest.columns)
    return job.run(with_saved_state(task, folder, manifest), reader, manifest.train_language)


def distil(
    model: Model | Location | Labeller,
    *,
    train: Data | None = None,
    static: bool = False,
    count: int | None = None,
    answers: Location | None = None,
    teacher_languages: Sequence[str] | str | None = None,
    labels: Labels | None = None,
    out: Location | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    unlabelled: Data | None = None,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    map_label: Mapping[str, str] | None = None,
    encoding: str | None = None,
    config: Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Unpack[SettingKeywords],
) -> Model:
    """Train a small student on the labelled rows and on the model's answers to `unlabelled` ones.

    The student's `encoder` is multilingual MiniLM by default, and its `training["teacher"]`
    compares the two models' size, speed and answers. The other arguments are those of `cosy.train`.

    With `static`, the student is a table of character n-grams, which needs no torch and is
    thousands of times faster. It needs `unlabelled` text in each language, but no `train` rows.

    The `model` can also be an English `transformers` classifier or tagger, or a function from a
    list of texts to a list of answers for the `task` (`classify` by default). It answers some of
    the `unlabelled` rows, and `cosy.train` then runs on those answers and the remaining rows.

    Args:
        count: The most rows to ask such a teacher about: 2,000, or 500 for a function.
        answers: The file that keeps its answers, by default `OUT.answers.jsonl` beside `out`.
            With neither, nothing is kept.
        teacher_languages: The languages that it reads, or `any`. The default is English.
        labels: The labels that a function may answer, as in `cosy.train`.
    """
    data = {"train": train, "dev": dev, "test": test, "unlabelled": unlabelled}
    job = Job(user_choices(config, settings), data, out, resume, overwrite, quiet)
    if teacher := outside_teacher(model, job, static=static):
        reader = make_reader(lang, column, map_label, encoding)
        return distil_answers(job, teacher, reader, count, answers, teacher_languages, labels)
    given = {"count": count, "answers": answers, "teacher_languages": teacher_languages}
    for name, value in (given | {"labels": labels}).items():
        if value is not None:
            raise CosyError(f"{name} would do nothing with a cosy model as teacher. Leave it out.")
    assert isinstance(model, Model) or not callable(model)
    if static:
        check_static_job(job)
    elif train is None:
        raise CosyError("The student needs labelled rows. Give --train, or pass --static.")
    if not isinstance(model, Model):
        device, precision = job.choices.get("device", "auto"), job.choices.get("precision")
        threads = validated(MachineSettings, {"threads": job.choices.get("threads")}).threads
        model = load(
            _source_folder(model, out), device=device, precision=precision, threads=threads
        )
    group = model.task.settings_group
    if model.is_static:
        raise CosyError("A static student cannot teach another. Distil its teacher instead.")
    reader = reader_for(model, lang, column, map_label, encoding)
    if static:
        return distil_static(job, model, reader)
    options = model.task.settings.group(group).model_dump() if group else {}
    choices = {"method": "plain", "encoder": MINILM, **options, **job.choices}
    choices |= model.task.settings.model.model_dump(include={"task", "target"})
    task = make_task(settings_for_training(choices))
    task = replace(task, state=model.task.state.uncalibrated())
    return job.run(task, reader, model.train_language, teacher=model)


distill = distil


def _source_folder(model: Location, out: Location | None) -> Path:
    folder = model_folder(model)
    if out:
        require_different_folder(Path(out).expanduser(), folder)
    return folder
