"""Define `cosy.explain`, and render its page."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosy import progress
from cosy.io.read.sources import Data
from cosy.io.write.files import write_atomically
from cosy.io.write.local_paths import public_name
from cosy.io.write.pages import render
from cosy.runtime.model import Model, load
from cosy.tools.explain.nearest import has_torch_network
from cosy.tools.explain.reasons import explain_rows
from cosy.tools.explain.views import view_row

if TYPE_CHECKING:
    from cosy.tools.explain.syntax_view import WordView


@dataclass(frozen=True, repr=False)
class Explanation:
    """Holds a self-contained HTML page, which a notebook shows inline, and the same as data."""

    html: str
    rows: list[dict[str, Any]]

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.html)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 40rem; border: 0; resize: vertical"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def explain(
    model: Model | str | os.PathLike[str],
    rows: Data,
    *,
    train: Data | None = None,
    limit: int | None = 20,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
) -> Explanation:
    """Explain the predictions for the first `limit` rows, or with None for all of them.

    Each word gets a weight, and a counterfactual gives the fewest words found whose removal changes
    the answer. `train` adds the nearest of those labelled rows. For a model with syntax, the page
    also draws each parse. The result's `rows` are what `cosy explain --json` prints.
    Rows are read as in `Model.predict`, so an empty or invalid one gets an `error`.
    """
    loaded = model if isinstance(model, Model) else load(model)
    reading: dict[str, Any] = {"lang": lang, "column": column, "encoding": encoding}
    results, views = [], []
    for row in explain_rows(loaded, rows, train=train, limit=limit, **reading):
        results.append(row.as_json())
        with progress.hidden():
            views.append(view_row(loaded, row))
    settings = loaded.task.settings.model
    page = render(
        __package__,
        "page.html",
        rows=views,
        tasks=[task.name for task in loaded.task.parts.values()],
        encoder=public_name(settings.encoder),
        hides_syntax=bool(loaded.syntax) and not has_torch_network(loaded),
        levels=levels,
    )
    return Explanation(page, results)


def levels(words: "Sequence[WordView]") -> list[int]:
    """Return the height of each word's arc, which is above every shorter arc that it overlaps."""
    spans = {i: sorted((i, w.head)) for i, w in enumerate(words) if w.head is not None}
    heights, skyline = [0] * len(words), [0] * len(words)
    for i, (first, last) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        heights[i] = 1 + max(skyline[first:last])
        skyline[first:last] = [heights[i]] * (last - first)
    return heights
