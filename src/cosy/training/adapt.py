"""`cosy.adapt`: go on training a saved model in other languages."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from cosy import progress
from cosy.config.groups import Precision
from cosy.config.keywords import Location, MoreSettings
from cosy.config.methods import PAPERS_TRAINING
from cosy.config.sources import gathered
from cosy.errors import CosyError
from cosy.io.read.sources import Data
from cosy.runtime.loading import restore_task
from cosy.runtime.model import Model
from cosy.runtime.storage.claims import keep_apart
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.training.run import run
from cosy.training.splits import DataNames
from cosy.training.start import starting_settings

_FEW_SHOT = {"epochs": 3, "learning_rate": 1e-5, "batch_size": 32, "warmup": 0, "holdout": 0}
_WITH_A_POOL = {"head_start": "random", "label_names": False, "holdout": 0}  # else by the rule
_META = {"epochs": 5, "decay": "constant"}
# What the model is, and so cannot change.
_FIXED = {"task", "method", "pooling", "syntax", "syntax_width", "gate", "matching"}
# `extra_loss` is never inherited: opening a model must not run the code that it names.
_INHERITED = {
    "weight_decay", "max_grad_norm", "label_smoothing", "dropout",
    "class_weights", "dev_metric", "calibrate",
    "frozen_layers", "frozen_embeddings", "red_branch", "blue_branch", "norm_penalty",
    "counterfactual_weight", "counterfactual_scale", "rewire", "draws", "redraw_to", "redraw_share",
}  # fmt: skip


def adapt(
    model: Location,
    *,
    train: Data | None = None,
    out: Location,
    unlabelled: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    shots: int | None = None,
    meta: bool | None = None,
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
    **settings: Unpack[MoreSettings],
) -> Model:
    """Train the model saved in that folder on a few more rows, on `unlabelled` text, or on both.

    It keeps its method, labels and head. `shots=K` takes K rows of each label, and `meta=True`
    meta-trains with X-MAML. The other keywords are those of `cosy.train`.
    """
    named = {
        "shots": shots,
        "meta": meta,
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
    if train is None and unlabelled is None:
        raise CosyError("There is nothing to adapt to. Give --train, --unlabelled or both.")
    folder = model_folder(model)
    earlier, given = Manifest.read(folder), gathered(config, {**named, **settings, "set": set})
    keep_apart(Path(out).expanduser(), folder)
    chosen = _over_the_models_own(
        earlier, given | {"init": folder}, has_pool=unlabelled is not None
    )
    if (extra_loss := earlier.settings.get("extra_loss")) and "extra_loss" not in given:
        progress.warn(
            f"The model was trained with extra_loss={extra_loss!r}. "
            "It is not run unless you set it again."
        )
    task = make_task(starting_settings(chosen))
    restore_task(task, folder, earlier)
    reader = make_reader(lang, column, map_label, encoding).for_columns(
        task.columns, earlier.columns
    )
    data = DataNames(reader, train, dev, test, unlabelled=unlabelled)
    options: dict[str, Any] = {"resume": resume, "overwrite": overwrite, "quiet": quiet}
    return run(task, data, Path(out).expanduser(), earlier.train_language, **options)


def _over_the_models_own(
    earlier: Manifest, given: Mapping[str, Any], *, has_pool: bool
) -> dict[str, Any]:
    values = {key: value for key, value in earlier.settings.items() if key in _INHERITED}
    values |= earlier.model.model_dump(include={*_FIXED, "max_length"}) | earlier.task_settings
    values |= _WITH_A_POOL if has_pool else PAPERS_TRAINING | _FEW_SHOT
    settings = resolve(values | dict(given))
    for key in sorted(_FIXED):
        if getattr(settings.model, key) != getattr(earlier.model, key):
            raise CosyError(
                f"The model has {key}={getattr(earlier.model, key)}, which adapting keeps. "
                "To change it, use `cosy train --init MODEL`."
            )
    return values | (_META if settings.loss.meta else {}) | dict(given)
