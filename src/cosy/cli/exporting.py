"""`cosy export` and `cosy serve`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import cosy
from cosy.cli import options
from cosy.cli.groups import Loading, Reading


def export(
    model: options.ModelFolder,
    *,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the export.")],
    int8: Annotated[bool, Option("--int8", help="A quarter of the size, and not exact.")] = False,
    vocabulary: Annotated[
        list[str] | None,
        Option(metavar="DATA...", help="Keep only the tokens that these texts' languages need."),
    ] = None,
    format: Annotated[
        Literal["onnx", "transformers"], Option(help="transformers is for its `pipeline`.")
    ] = "onnx",
    check: Annotated[
        str | None, Option(metavar="FILE", help="Rows on which to compare it with the model.")
    ] = None,
    reading: Reading,
    parser: options.ParserName = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model and its parser as ONNX, to predict with no torch and no network.

    \b
    cosy export model --int8 --check dev.de.jsonl --out model-onnx
    """
    agreement = cosy.export(
        model,
        out=out,
        int8=int8,
        vocabulary=options.files(vocabulary),
        format=format,
        check=check,
        parser=parser,
        overwrite=overwrite,
        **reading,
    )
    print(
        f"Wrote {out}. On {agreement['rows']:,} rows, {agreement['unchanged']:.1f}% of predictions "
        f"are unchanged, and no probability moved by more than {agreement['largest_gap']:.2g}."
    )


def serve(
    model: options.ModelFolder,
    *,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    loading: Loading,
) -> None:
    """Answer POST /predict with a model or an export.

    COSY_API_KEY sets a key, and COSY_ALLOWED_HOSTS lists more host names.

    \b
    cosy serve model --port 8000
    """
    cosy.serve(model, host=host, port=port, **loading)
