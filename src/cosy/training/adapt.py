"""`cosy.adapt`: go on training a saved model in other languages."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.data.sources import Data, Reader
from cosy.errors import CosyError
from cosy.model.manifest import Manifest
from cosy.model.model import Model
from cosy.model.out_folder import keep_apart
from cosy.model.remote import model_folder
from cosy.settings import Settings, gathered, validated
from cosy.tasks import make_task
from cosy.training import start
from cosy.training.run import run
from cosy.training.splits import Inputs

_FEW_SHOT = {"epochs": 3, "learning_rate": 1e-5, "batch_size": 32, "warmup": 0, "holdout": 0}
_META = {"epochs": 5, "decay": "constant"}
# What the model is, and so cannot change.
_FIXED = {"task", "method", "pooling", "syntax", "syntax_width", "gate", "matching"}
# `extra_loss` is never inherited: opening a model must not run the code that it names.
_INHERITED = _FIXED | {
    "max_length", "weight_decay", "max_grad_norm", "label_smoothing", "dropout",
    "class_weights", "dev_metric", "calibrate",
    "frozen_layers", "frozen_embeddings", "red_branch", "blue_branch", "norm_penalty",
    "counterfactual_weight", "counterfactual_scale", "rewire", "draws", "redraw_to", "redraw_share",
    "stride", "max_question_length", "max_answer_length", "scorer",
}  # fmt: skip


def adapt(
    model: str | os.PathLike[str],
    *,
    train: Data,
    out: str | os.PathLike[str],
    dev: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Model:
    """Train the model saved in that folder on a few more rows, and save the result in `out`.

    It keeps its method, labels and head. `shots=K` takes K rows of each label, and `meta=True`
    meta-trains with X-MAML. The other keywords are those of `cosy.train`.
    """
    folder = model_folder(model)
    earlier, given = Manifest.read(folder), gathered(config, settings)
    keep_apart(Path(out).expanduser(), folder)
    chosen = adapted_settings(earlier.settings, given | {"init": folder})
    if earlier.settings.extra_loss and "extra_loss" not in given:
        progress.warn(
            f"The model was trained with extra_loss={earlier.settings.extra_loss!r}. "
            "It is not run unless you set it again."
        )
    task = make_task(start.inherit_settings(chosen))
    task.restore(earlier.labels, earlier.task_state)
    inputs = Inputs(Reader(lang=lang, column=column or {}), train, dev, test)
    options = {"resume": resume, "overwrite": overwrite, "quiet": quiet}
    return run(task, inputs, Path(out).expanduser(), earlier.train_language, **options)


def adapted_settings(earlier: Settings, given: Mapping[str, object]) -> Settings:
    values = earlier.model_dump(include=_INHERITED) | _FEW_SHOT
    chosen = validated(Settings, values | dict(given))
    if chosen.meta:
        chosen = validated(Settings, values | _META | dict(given))
    for key in sorted(_FIXED):
        if getattr(chosen, key) != getattr(earlier, key):
            raise CosyError(
                f"The model has {key}={getattr(earlier, key)}, which adapting keeps. "
                "To change it, use `cosy train --init MODEL`."
            )
    return chosen
