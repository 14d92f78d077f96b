"""`cosy.suggest`: the unlabelled rows most worth labelling."""

import heapq
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Floats
from cosy.config.keywords import Location
from cosy.errors import check_positive
from cosy.io.read.sources import Data
from cosy.io.write.sheets import check_sheet, write_sheet
from cosy.runtime.answering import reader_for
from cosy.runtime.model import Model, load
from cosy.runtime.review.sheets import example_cells
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.examples import Example
from cosy.training.pool import Pool

_CANDIDATES_PER_ROW = 5
_LEAST_DOUBT = 1e-6


def suggest(
    model: Model | str | os.PathLike[str],
    data: Data,
    *,
    count: int,
    out: Location | None = None,
    overwrite: bool = False,
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> list[dict[str, object]]:
    """Rows that the model is unsure of, unlike each other, and spread over the languages.

    Each has the model's guess where its answer belongs, so `train` and `adapt` read them back.
    """
    check_positive("count", count)
    loaded = model if isinstance(model, Model) else load(model)
    task, sources = (
        loaded.task,
        reader_for(loaded, lang, column, encoding=encoding).sources(data, "train", plain_text=True),
    )
    if path := Path(out).expanduser() if out else None:
        check_sheet(path, [source.name for source in sources], overwrite=overwrite)
    torch_backend(loaded)  # an export is refused before any work is done
    pool = Pool.read(task, sources, ())
    if len(pool.examples) < count:
        progress.warn(f"There are only {len(pool.examples):,} distinct rows to suggest.")
    predictions = loaded.predict_examples(pool.examples)
    doubts = np.array(list(map(task.doubt, predictions)))

    chosen: list[int] = []
    for language, share in Counter(pool.langs[:count]).items():
        own = np.flatnonzero(np.array(pool.langs) == language)
        own = own[np.argsort(-doubts[own], kind="stable")[: _CANDIDATES_PER_ROW * share]]
        states = _mean_states(loaded, [pool.examples[at] for at in own])
        chosen += own[_covering(states, doubts[own] + _LEAST_DOUBT, share)].tolist()
    rows = []
    for at in sorted(chosen, key=lambda at: -doubts[at]):
        guessed = replace(pool.examples[at], gold=task.as_gold(predictions[at]))
        sure = (
            {} if task.error_metrics else {"confidence": round(task.confidence(predictions[at]), 4)}
        )
        rows.append(example_cells(loaded, guessed) | sure)
    if path:
        write_sheet(path, ((row, {}) for row in rows))
    return rows


def _mean_states(model: Model, examples: Sequence[Example[Any]]) -> Floats:
    features = model.task.featurize(examples, model.featurizer(store=True), training=False)
    firsts = {row.example: row for row in reversed(features)}
    return torch_backend(model).mean_features([firsts[at] for at in range(len(examples))])


def _covering(states: Floats, weights: Floats, count: int) -> list[int]:
    """Each next row is the one that best stands for the doubtful rows that none stands for yet."""
    centred = states - states.mean(axis=0)
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    likeness = np.maximum(unit @ unit.T, 0) ** 2
    covered = np.zeros(len(unit), np.float32)
    chosen: list[int] = []
    # A gain only ever falls, so a stale one is a bound and most need not be worked out again.
    waiting = [(-np.inf, at) for at in range(len(unit))]
    while len(chosen) < count:
        at = heapq.heappop(waiting)[1]
        gain = float(weights[at] * (np.maximum(likeness[at] - covered, 0) @ weights))
        if waiting and -gain > waiting[0][0]:
            heapq.heappush(waiting, (-gain, at))
        else:
            chosen.append(at)
            covered = np.maximum(covered, likeness[at])
    return chosen
