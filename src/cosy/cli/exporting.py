"""`cosy export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import cosy
from cosy.cli import options


def export(
    model: options.ModelFolder,
    *,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the export.")],
    int8: Annotated[bool, Option("--int8", help="A quarter of the size, and not exact.")] = False,
    check: Annotated[
        str | None, Option(metavar="FILE", help="Rows on which to compare it with the model.")
    ] = None,
    lang: options.Lang = None,
    columns: options.Columns = None,
    parser: options.ParserName = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model and its parser as ONNX, to predict with no torch and no network.

    \b
    cosy export model --int8 --check dev.de.jsonl --out model-onnx
    """
    column = options.column_names(columns)
    reading: dict[str, Any] = {"check": check, "lang": lang, "column": column, "parser": parser}
    agreement = cosy.export(model, out=out, int8=int8, overwrite=overwrite, **reading)
    print(
        f"Wrote {out}. On {agreement['rows']:,} rows, {agreement['unchanged']:.1f}% of predictions "
        f"are unchanged, and no probability moved by more than {agreement['largest_gap']:.2g}."
    )
