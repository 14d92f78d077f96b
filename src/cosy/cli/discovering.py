"""Define the command `discover`."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

from typer import Argument, Option

import cosy
from cosy.cli import options
from cosy.cli.groups import Reading
from cosy.terminal import without_controls

_EXAMPLE_CHARACTERS = 90


def discover(
    data: Annotated[list[str], Argument(metavar="DATA...", help="Unlabelled rows, or lines.")],
    *,
    out: Annotated[Path, Option(metavar="FILE", help="The sheet: xlsx, csv, parquet or jsonl.")],
    count: Annotated[
        int | None, Option(metavar="N", help="How many topics to find. Default: chosen.")
    ] = None,
    encoder: Annotated[
        str, Option(metavar="NAME", help="labse, mpnet, a Hub name or a folder. Default: both.")
    ] = "auto",
    overwrite: options.Overwrite = False,
    reading: Reading,
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
) -> None:
    """Group unlabelled rows by topic, and write them with a label each.

    \b
    cosy discover inbox.csv --out topics.xlsx
    """
    discovery = cosy.discover(
        options.files(data) or [],
        count=count,
        out=out,
        overwrite=overwrite,
        encoder=encoder,
        device=device,
        precision=precision,
        threads=threads,
        **reading,
    )
    for topic in discovery.topics:
        print(f"{topic.label} ({topic.rows:,} {'row' if topic.rows == 1 else 'rows'})")
        lines = [f"keywords: {', '.join(topic.keywords)}"] if topic.keywords else []
        lines += [f"- {_shortened(example)}" for example in topic.examples]
        print(indent(without_controls("\n".join(lines)), "  "), end="\n\n")
    print(f"Topics: {len(discovery.topics):,}. Rows in none: {discovery.labels.count(None):,}.")
    print(f"Wrote {out}. Rename or merge its labels, and give it to `cosy train --task classify`.")


def _shortened(text: str) -> str:
    return text if len(text) <= _EXAMPLE_CHARACTERS else f"{text[:_EXAMPLE_CHARACTERS]}…"
