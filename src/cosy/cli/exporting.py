"""Define the commands `export` and `serve`."""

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
    int8: Annotated[bool, Option("--int8", help="Quantize to a quarter of the size.")] = False,
    vocabulary: Annotated[
        list[str] | None,
        Option(metavar="DATA...", help="Keep only the tokens that these texts' languages need."),
    ] = None,
    format: Annotated[
        Literal["onnx", "transformers"], Option(help="Export for ONNX Runtime or transformers.")
    ] = "onnx",
    check: Annotated[
        str | None, Option(metavar="FILE", help="Rows on which to compare it with the model.")
    ] = None,
    reading: Reading,
    parser: options.ParserName = None,
    threads: options.Threads = None,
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
        threads=threads,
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
    host: Annotated[str, Option(help="Use 0.0.0.0 to accept other machines.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="Use 0 for any free port.")] = 8000,
    fallback: options.Fallback = None,
    loading: Loading,
) -> None:
    """Serve a model or an export over HTTP, at POST /predict.

    COSY_API_KEY sets a key, and COSY_ALLOWED_HOSTS lists more host names.
    SIGHUP reloads the model with no failed request.

    
    cosy serve model --port 8000
    """
    cosy.serve(model, host=host, port=port, fallback=fallback, **loading)
