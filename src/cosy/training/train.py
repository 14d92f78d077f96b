"""`cosy.train`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from cosy.config.groups import Precision
from cosy.config.keywords import Location, MoreTrainingSettings
from cosy.config.sources import gathered
from cosy.io.read.sources import Data
from cosy.runtime.model import Model
from cosy.tasks.registry import make_reader, make_task
from cosy.training.run import run
from cosy.training.splits import DataNames
from cosy.training.start import starting_settings


def train(
    *,
    task: str | None = None,
    train: Data,
    out: Location,
    dev: Data | None = None,
    test: Data | None = None,
    unlabelled: Data | None = None,
    phrases: Data | None = None,
    encoder: Location | None = None,
    languages: Sequence[str] | str | None = None,
    method: str | None = None,
    init: Location | None = None,
    parser: Location | None = None,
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
    """Train a model, save it in `out`, and return it with its `scores`.

    Args:
        task: `classify`, `multilabel`, `regress`, `tag`, `nli` or `qa`; or from `config`.
        train: Labelled rows: a file, a glob, `hf:ID`, a data frame, dicts, or a list of those.
        out: The folder to save the model in.
        dev: Rows that pick the best epoch, and calibrate.
        test: Rows to score at the end.
        unlabelled: Texts in the languages to be served, to learn from too.
        phrases: Passages whose phrases are masked beside the task (LAKM).
        encoder: `labse`, `mpnet`, `minilm`, `xlm-r`, `labse+mpnet`, a Hub name or a folder.
            By default it is chosen from the rows and the languages.
        languages: Those that the model must serve. By default, those of the other data.
        method: By default `cosy` for NLI, `cosy-plus` for QA, and else `plain`.
        init: A saved model, or a fine-tuned `transformers` checkpoint, to start from.
        parser: `builtin`, `stanza`, a trained parser's folder, or a CoNLL-U file.
        epochs: By default chosen from the data, as `learning_rate` and `batch_size` are.
        seed: 0 by default.
        limit: Rows to take from each training file; `eval_limit`, from each dev and test file.
        device: `auto`, `cpu`, `cuda` or `mps`.
        precision: By default, the fastest that the device has.
        lang: The language of rows that do not give their own.
        column: Our names for columns to the data's own, such as `{"text": "message"}`.
        map_label: Labels to read as others, such as `{"e": "entailment"}`.
        encoding: That of the text files. By default it is detected.
        config: A YAML file of settings. `set` beats it, and a keyword beats both.
        set: Any settings, as a mapping.
        resume: Go on with the run in `out`.
        overwrite: Replace the model in `out`.
        quiet: Show no progress.
        settings: The rest of those in docs/settings.md.
    """
    named = {
        "task": task,
        "encoder": encoder,
        "languages": languages,
        "method": method,
        "init": init,
        "parser": parser,
        "epochs": epochs,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "seed": seed,
        "limit": limit,
        "eval_limit": eval_limit,
        "device": device,
        "precision": precision,
    }
    chosen = starting_settings(gathered(config, {**named, **settings, "set": set}))
    data = DataNames(
        make_reader(lang, column, map_label, encoding), train, dev, test, phrases, unlabelled
    )
    options: dict[str, Any] = {"resume": resume, "overwrite": overwrite, "quiet": quiet}
    return run(make_task(chosen), data, Path(out).expanduser(), None, **options)
