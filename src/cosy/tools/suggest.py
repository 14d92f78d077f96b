"""`cosy.suggest`: the unlabelled rows most worth labelling."""

import heapq
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cosy import progress
from cosy.arrays import Floats, l2_normalize
from cosy.config.keywords import Location
from cosy.errors import RowError, check_positive
from cosy.io.read.rows import Row
from cosy.io.read.sources import Data, Source
from cosy.io.spool import Spool
from cosy.io.write.sheets import check_output_file, write_sheet
from cosy.runtime.embeddings import encode_examples
from cosy.runtime.model import Model, load
from cosy.runtime.predictions import reader_for
from cosy.runtime.review.sheets import example_cells, other_cells
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.examples import Example
from cosy.training.pool import MOST_CHARACTERS, Pool

_CANDIDATES_PER_ROW = 5
_LEAST_DOUBT = 1e-6

Whole = tuple[Example[Any], dict[str, object]]  # a row with its texts uncut, and its other cells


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
    The row's other columns follow.
    """
    check_positive("count", count)
    loaded = model if isinstance(model, Model) else load(model)
    sources = reader_for(loaded, lang, column, encoding=encoding).sources(
        data, "train", plain_text=True
    )
    if path := Path(out).expanduser() if out else None:
        check_output_file(path, [source.name for source in sources], overwrite=overwrite)
    torch_backend(loaded)  # an export is refused before any work is done
    with closing(Spool[Whole]()) as waiting:
        numbered = [replace(own, rows=_numbered(loaded, own, waiting)) for own in sources]
        numbers = _chosen(loaded, Pool.read(loaded.task, numbered, ()), count)
        wanted = set(numbers)
        whole = {number: own for number, own in enumerate(waiting) if number in wanted}
    rows = _guessed(loaded, [whole[number] for number in numbers])
    if path:
        write_sheet(path, ((row, {}) for row in rows))
    return rows


def _numbered(model: Model, source: Source, waiting: Spool[Whole]) -> Iterator[Row]:
    """Each row waits whole. The pool gets its number there as its id, and a long text's start."""
    for row in source.rows:
        try:
            example = model.task.schema.example(row)
        except RowError:
            yield row  # for the pool to count
            continue
        texts = dict(zip(model.task.schema.columns.texts[0], example.texts, strict=False))
        starts = {name: text[: MOST_CHARACTERS // len(texts)] for name, text in texts.items()}
        waiting.append((example, other_cells(model, row)))
        yield row.with_values(id=len(waiting) - 1, **starts)


def _chosen(model: Model, pool: Pool, count: int) -> list[Any]:
    """Their ids, the most uncertain first."""
    if len(pool.examples) < count:
        progress.warn(f"There are only {len(pool.examples):,} distinct rows to suggest.")
    predictions = model.predict_examples(pool.examples)
    doubts = np.array(list(map(model.task.decoder.uncertainty, predictions)))

    chosen: list[int] = []
    for language, share in Counter(pool.langs[:count]).items():
        own = np.flatnonzero(np.array(pool.langs) == language)
        own = own[np.argsort(-doubts[own], kind="stable")[: _CANDIDATES_PER_ROW * share]]
        states = encode_examples(model, [pool.examples[at] for at in own])
        chosen += own[_covering(states, doubts[own] + _LEAST_DOUBT, share)].tolist()
    return [pool.examples[at].id for at in sorted(chosen, key=lambda at: -doubts[at])]


def _guessed(model: Model, chosen: Sequence[Whole]) -> list[dict[str, object]]:
    task, rows = model.task, []
    predictions = model.predict_examples([example for example, _ in chosen])
    for (example, others), prediction in zip(chosen, predictions, strict=True):
        guessed = replace(example, gold=task.decoder.as_gold(prediction))
        sure = (
            {}
            if task.metrics.errors
            else {"confidence": round(task.decoder.confidence(prediction), 4)}
        )
        rows.append(example_cells(model, guessed) | sure | others)
    return rows


def _covering(states: Floats, weights: Floats, count: int) -> list[int]:
    """Each next row is the one that best stands for the doubtful rows that none stands for yet."""
    unit = l2_normalize(states - states.mean(axis=0))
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
