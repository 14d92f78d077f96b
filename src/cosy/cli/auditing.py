"""Define the command `audit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cosy
from cosy.cli import options
from cosy.cli.groups import LabelledReading

_ENCODER = "labse, mpnet, minilm, xlm-r, labse+mpnet, or any name or folder. Default: automatic."


def audit(
    data: options.LabelledData,
    *,
    task: Annotated[str, Option(metavar="NAME", help="classify, multilabel, regress, tag or nli.")],
    out: Annotated[Path, Option(metavar="FILE", help="The sheet: xlsx, csv, parquet or jsonl.")],
    encoder: Annotated[str, Option(metavar="NAME", help=_ENCODER, show_default=False)] = "auto",
    overwrite: options.Overwrite = False,
    reading: LabelledReading,
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
) -> None:
    """Find wrong labels, conflicting duplicates and labels that should be merged.

    \b
    cosy audit train.csv --task classify --out audit.xlsx
    """
    rows = cosy.audit(
        options.files(data) or [],
        task=task,
        out=out,
        encoder=encoder,
        overwrite=overwrite,
        device=device,
        precision=precision,
        threads=threads,
        **reading,
    )
    print(
        f"Wrote {len(rows):,} rows to {out}, the most suspect first. "
        "Correct their labels, and pass it to --train."
    )
