"""Define `cosy.explain`, and render its page."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cosy import progress
from cosy.errors import CosyError, check_positive
from cosy.io.read.sources import Data
from cosy.io.write.files import write_atomically
from cosy.io.write.pages import direction, render
from cosy.runtime.model import Model, load
from cosy.runtime.predictions import reader_for
from cosy.tools.explain.views import view_row

if TYPE_CHECKING:
    from cosy.tools.explain.syntax_view import WordView


@dataclass(frozen=True, repr=False)
class Explanation:
    """Holds a self-contained HTML page, which a notebook shows inline."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.html)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 40rem; border: 0; resize: vertical"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def explain(
    model: Model | str | os.PathLike[str],
    rows: Data,
    *,
    limit: int = 20,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
) -> Explanation:
    """Return an HTML page that explains the predictions for the first `limit` rows.

    For a model with syntax, it draws each parse and how much each word's tag and relation matter.
    Rows are read as in `Model.predict`. An export cannot be explained.
    """
    check_positive("limit", limit)
    loaded = model if isinstance(model, Model) else load(model)
    reader = reader_for(loaded, lang, column, encoding=encoding)
    chosen = list(islice(reader.inputs(rows), limit + 1))
    if not chosen:
        raise CosyError("There are no rows to explain. Give a file, or a text on standard input.")
    if len(chosen) > limit:
        progress.warn(f"Explaining only the first {limit:,} rows. Raise --limit for more.")
    examples = [loaded.task.schema.example(row) for row in chosen[:limit]]
    views = []
    with progress.bar("Explaining", len(examples)) as advance:
        for example in examples:
            with progress.hidden():
                views.append(view_row(loaded, example))
            advance(1)
    settings = loaded.task.settings.model
    page = render(
        __package__, "page.html", rows=views, settings=settings, direction=direction, levels=levels
    )
    return Explanation(page)


def levels(words: "Sequence[WordView]") -> list[int]:
    """Return the height of each word's arc, which is above every shorter arc that it overlaps."""
    spans = {i: sorted((i, w.head)) for i, w in enumerate(words) if w.head is not None}
    heights, skyline = [0] * len(words), [0] * len(words)
    for i, (first, last) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        heights[i] = 1 + max(skyline[first:last])
        skyline[first:last] = [heights[i]] * (last - first)
    return heights
