"""Define the options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from cosy.errors import CosyError, quoted

TASKS = "classify, multilabel, regress, tag, nli or qa."

LabelledData = Annotated[
    list[str], Argument(metavar="DATA...", help="Labelled files, globs, or hf:ID[:CONFIG[:SPLIT]].")
]
ModelFolder = Annotated[
    str, Argument(metavar="MODEL", help="A model's folder, or OWNER/NAME on the Hub.")
]
InputFile = Annotated[
    str, Argument(metavar="[FILE]", help="Rows, or one text per line. `-` is standard input.")
]
_TARGET = "In place of --task: a column to predict, and its task. Repeat it for each column."
Targets = Annotated[list[str] | None, Option("--target", metavar="COLUMN=TASK", help=_TARGET)]
Lang = Annotated[str | None, Option(metavar="CODE", help="The language of rows that give none.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=YOURS", help="Read a column that has another name."),
]
LabelMap = Annotated[
    list[str] | None, Option("--map-label", metavar="OLD=NEW", help="Read a label as another.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The text encoding, such as cp1251. Default: detected.")
]
_PARSERS = "builtin, stanza, a folder from `cosy parser train`, or a CoNLL-U file."
ParserName = Annotated[str | None, Option(metavar="NAME", help=_PARSERS)]
SampleLimit = Annotated[int | None, Option(metavar="N", help="Sample N rows of each file.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="A YAML file of settings.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting. May be repeated.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:1 or mps.")]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16"] | None,
    Option(help="Default: the fastest that the device supports."),
]
Fallback = Annotated[
    str | None, Option(metavar="MODEL", help="Answers the rows that a static student is unsure of.")
]
Threads = Annotated[int | None, Option(metavar="N", help="CPU threads. Default: automatic.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Resume = Annotated[bool, Option("--resume", help="Continue the run in --out.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output in --out.")]


def pairs(words: list[str] | None, flag: str) -> dict[str, str]:
    from cosy.config.sources import split_pairs

    mapping: dict[str, str] = {}
    for word in words or ():
        ((key, value),) = split_pairs([word], flag).items()
        if mapping.setdefault(key, value) != value:
            raise CosyError(
                f"{flag} gives {quoted(key)} as both {quoted(mapping[key])} and {quoted(value)}. "
                "Keep one."
            )
    return mapping


def files(names: list[str] | None) -> list[str] | None:
    """Mark arguments as file names, since the Python API would also accept them as texts."""
    from cosy.io.read.file_lists import FileName

    return [FileName(name) for name in names] if names else None
