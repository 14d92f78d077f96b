"""Define the commands `parse` and `parser`."""

import sys
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cosy.cli import options
from cosy.cli.groups import Reading
from cosy.cli.output import print_json, print_table
from cosy.errors import CosyError
from cosy.terminal import without_controls

if TYPE_CHECKING:
    from cosy.syntax.parse import Parse

Treebanks = Annotated[list[str], Argument(metavar="FILE...", help="CoNLL-U files or globs.")]


def parse(
    file: options.InputFile = "-",
    *,
    parser: options.ParserName = None,
    reading: Reading,
    device: options.Device = "auto",
) -> None:
    """Print the words, tags and trees of texts in any language, as CoNLL-U.

    \b
    echo 'Der Hund schläft.' | cosy parse
    """
    from cosy.batching import in_chunks
    from cosy.syntax.parser.opening import open_parser
    from cosy.syntax.parser.service import ParsingService
    from cosy.syntax.parser.treebank import to_conllu
    from cosy.tasks.registry import make_reader

    rows = make_reader(**reading).inputs(file)
    service = ParsingService(open_parser(parser or "builtin", device))
    named_texts = (
        (f"{row.position + 1}" + ("" if column == "text" else f"-{column}"), text, row.lang)
        for row in rows
        for column, text in row.all_texts().items()
    )
    for chunk in in_chunks(named_texts, lambda named: len(named[1])):
        names, texts, langs = zip(*chunk, strict=True)
        sentences = map(to_conllu, service.parse(texts, langs), names)
        if sys.stdout.isatty():  # in a file, the words must keep the text's exact characters
            sentences = map(without_controls, sentences)
        sys.stdout.writelines(sentences)


def train_parser(
    files: Treebanks,
    *,
    out: Annotated[Path, Option(metavar="DIR", help="Where to save the parser.")],
    config: options.Config = None,
    assignments: options.Assignments = None,
    encoding: options.Encoding = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a parser head on treebanks. A file's name up to `_` is its language.

    \b
    cosy parser train treebanks/*.conllu --out my-parser
    """
    from cosy.config.groups import ParserSettings
    from cosy.config.settings import validated
    from cosy.config.sources import parse_assignments, read_config
    from cosy.training.parser_run import train_and_save_parser

    values = read_config(config) | parse_assignments(assignments or [])
    settings = validated(ParserSettings, values)
    treebanks = _read_treebanks(files, encoding)
    train_and_save_parser(treebanks, settings, out, resume=resume, overwrite=overwrite)


def evaluate_parser(
    files: Treebanks,
    *,
    parser: options.ParserName = None,
    running_text: Annotated[
        bool, Option("--running-text", help="Give each file as one text, with no sentence breaks.")
    ] = False,
    as_json: options.AsJson = False,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
) -> None:
    """Score a parser on treebanks: F1 on surface tokens, from the raw text of each sentence.

    
    cosy parser evaluate en_ewt-ud-test.conllu
    """
    from cosy.io.read.languages import language_of_treebank
    from cosy.syntax.parse import Parse
    from cosy.syntax.parser.opening import open_parser
    from cosy.syntax.parser.scoring import MEASURES, score_parses
    from cosy.syntax.parser.service import ParsingService

    service = ParsingService(open_parser(parser or "builtin", device))
    treebanks = _read_treebanks(files, encoding)
    names_differ = len({path.name for path in treebanks}) == len(treebanks)
    scores = {}
    for path, sentences in treebanks.items():
        golds = [Parse.running_text(sentences)] if running_text else sentences
        langs = [language_of_treebank(path)] * len(golds)
        parses = service.parse([gold.text for gold in golds], langs)
        scores[path.name if names_differ else str(path)] = score_parses(golds, parses)
    average = {measure: fmean(row[measure] for row in scores.values()) for measure in MEASURES}
    if as_json:
        print_json({"parser": service.parser.identity, "files": scores, "average": average}, 2)
    else:
        rows = [*scores.items(), ("average", average)]
        cells = [[name, *(f"{row[measure]:.1f}" for measure in MEASURES)] for name, row in rows]
        print_table([["file", *MEASURES], *cells])


def clear_cache() -> None:
    """Delete the cached parses from the disk.

    
    cosy parser clear-cache
    """
    from cosy.syntax.parser import cache

    cache.clear_cache()


def _read_treebanks(patterns: list[str], encoding: str | None) -> "dict[Path, list[Parse]]":
    from cosy.io.read.files import expand
    from cosy.io.read.lines import check_encoding, read_lines
    from cosy.syntax.parser.treebank import read_treebank

    check_encoding(encoding)
    paths = [path for pattern in patterns for path in expand(pattern)]
    treebanks = {path: list(read_treebank(read_lines(path, encoding), str(path))) for path in paths}
    if empty := [path for path, sentences in treebanks.items() if not sentences]:
        raise CosyError(f"{empty[0]} has no sentences. Check the file, or leave it out.")
    return treebanks
