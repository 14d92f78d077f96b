"""Choose the unlabelled rows most worth labelling (active learning)."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cosy import progress
from cosy.config.keywords import Location
from cosy.errors import RowError, check_positive
from cosy.io.read.rows import Row
from cosy.io.read.sources import Data, Source
from cosy.io.spool import Spool
from cosy.io.write.sheets import check_output_file, write_sheet
from cosy.runtime.embeddings import encode_examples
from cosy.runtime.model import Model, load
from cosy.runtime.predictions import reader_for
from cosy.runtime.review.sheets import confidence_cell, example_cells, other_cells
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.examples import Example
from cosy.training.coverage import greedy_cover
from cosy.training.pool import MOST_CHARACTERS, Pool

_CANDIDATES_PER_ROW = 5
_MIN_UNCERTAINTY = 1e-6

FullRow = tuple[Example[Any], dict[str, object]]  # an untruncated example, and its other cells


def suggest(
    model: Model | str | os.PathLike[str],
    data: Data,
    *,
    count: int,
    out: Location | None = None,
    overwrite: bool = False,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
) -> list[dict[str, object]]:
    """Return the `count` rows of `data` most worth labelling, and write them to any `out` sheet.

    They are uncertain, diverse, and spread over the languages. Each has the model's prediction in
    its label column, then its other columns, so `train` and `adapt` can read it once corrected.
    `overwrite`, `lang`, `column` and `encoding` work as in `Model.predict`.
    """
    check_positive("count", count)
    loaded = model if isinstance(model, Model) else load(model)
    reader = reader_for(loaded, lang, column, encoding=encoding)
    sources = reader.sources(data, "train", plain_text=True)
    if path := Path(out).expanduser() if out else None:
        check_output_file(path, [source.name for source in sources], overwrite=overwrite)
    torch_backend(loaded)  # an export is refused before any work is done
    with closing(Spool[FullRow]()) as spool:
        spooled = [replace(source, rows=_spool_rows(loaded, source, spool)) for source in sources]
        indices = _select(loaded, Pool.read(loaded.task, spooled, ()), count)
        index_set = set(indices)
        selected = {index: row for index, row in enumerate(spool) if index in index_set}
    predictions, rows = loaded.predict_examples([selected[index][0] for index in indices]), []
    for index, prediction in zip(indices, predictions, strict=True):
        example, others = selected[index]
        example = replace(example, gold=loaded.task.decoder.as_gold(prediction))
        cells = example_cells(loaded, example) | confidence_cell(loaded.task, prediction)
        rows.append(cells | others)
    if path:
        write_sheet(path, ((row, {}) for row in rows))
    return rows


def _spool_rows(model: Model, source: Source, spool: Spool[FullRow]) -> Iterator[Row]:
    """Spool each full row, and yield a truncated copy whose id is its index in the spool."""
    for row in source.rows:
        try:
            example = model.task.schema.example(row)
        except RowError:
            yield row  # for the pool to count
            continue
        texts = dict(zip(model.task.schema.columns.texts[0], example.texts, strict=False))
        prefixes = {name: text[: MOST_CHARACTERS // len(texts)] for name, text in texts.items()}
        spool.append((example, other_cells(model, row)))
        yield row.with_values(id=len(spool) - 1, **prefixes)


def _select(model: Model, pool: Pool, count: int) -> list[Any]:
    """Return the ids of the selected rows, the most uncertain first."""
    if len(pool.examples) < count:
        progress.warn(f"There are only {len(pool.examples):,} distinct rows to suggest.")
    predictions = model.predict_examples(pool.examples)
    uncertainty = np.array(list(map(model.task.decoder.uncertainty, predictions)))

    chosen: list[int] = []
    for language, quota in Counter(pool.langs[:count]).items():
        rows = np.flatnonzero(np.array(pool.langs) == language)
        rows = rows[np.argsort(-uncertainty[rows], kind="stable")[: _CANDIDATES_PER_ROW * quota]]
        embeddings = encode_examples(model, [pool.examples[i] for i in rows])
        weights = uncertainty[rows] + _MIN_UNCERTAINTY
        chosen += rows[greedy_cover(embeddings, weights, quota)].tolist()
    return [pool.examples[i].id for i in sorted(chosen, key=lambda i: -uncertainty[i])]
