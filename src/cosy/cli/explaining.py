"""Define the command `explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.groups import Loading, Reading


def explain(
    model: options.ModelFolder,
    file: options.InputFile = "-",
    *,
    out: Annotated[Path, Option(metavar="PAGE.html", help="The page to write.")],
    limit: Annotated[int, Option(metavar="N", help="Explain the first N rows.")] = 20,
    reading: Reading,
    loading: Loading,
) -> None:
    """Draw each row's prediction and syntax, and how much each word's syntax matters.

    \b
    echo 'Wo bleibt mein Paket?' | cosy explain model --out why.html
    """
    from cosy.io.write.pages import check_page_name

    check_page_name(out, "--out")
    loaded = cosy.load(model, **loading)
    cosy.explain(loaded, file, limit=limit, **reading).save(out)
    progress.note(f"Wrote {out}.")
