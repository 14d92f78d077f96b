"""Open a parser by its name or path."""

from functools import cache
from pathlib import Path

from cosy import progress
from cosy.errors import CosyError
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.builtin import BuiltinParser
from cosy.syntax.parser.decoding import Scorer
from cosy.syntax.parser.description import (
    IDENTITY_PREFIX,
    SHIPPED,
    TRUNK_DIFFERENCES,
    TRUNK_FOLDER,
    ParserFiles,
)
from cosy.syntax.parser.from_file import FileParser
from cosy.syntax.parser.stanza import StanzaParser


def open_parser(
    name: str | Path, device: str = "auto", precision: str = "auto", *, builtin: Path | None = None
) -> Parser:
    """Open `builtin`, `stanza`, a folder made by `cosy parser train`, or a CoNLL-U file."""
    builtin = builtin or SHIPPED
    if name == "builtin":
        return _open_folder(builtin, device, precision)
    if name == "stanza":
        return StanzaParser(_open_folder(builtin, device, precision), device)
    path = Path(name).expanduser()
    if not path.exists():
        raise CosyError(
            f"There is no parser {str(name)!r}. Give --parser a CoNLL-U file, a folder from "
            "`cosy parser train`, stanza or builtin."
        )
    return _open_folder(path, device, precision) if path.is_dir() else FileParser(path)


def saved_name(name: str, identity: str, copy: Path) -> str:
    """Return the path of a saved model's copy of its parser, or else the parser's name."""
    return str(copy) if identity.startswith(IDENTITY_PREFIX) else name


def reopen_parser(name: str, identity: str, copy: Path, device: str, precision: str) -> Parser:
    """Open the parser that a model was trained with. A CoNLL-U file may have changed since."""
    parser = open_parser(saved_name(name, identity, copy), device, precision, builtin=copy)
    saved_source, _, saved_head = identity.partition(IDENTITY_PREFIX)
    source, _, head = parser.identity.partition(IDENTITY_PREFIX)
    if head != saved_head:
        raise CosyError(
            f"{copy} is not the parser that the model was trained with. "
            "Copy the model again, or choose a parser with --parser."
        )
    if isinstance(parser, StanzaParser) and source != saved_source:
        progress.warn(
            f"The model was trained with {saved_source.rstrip('+')}, and this is "
            f"{source.rstrip('+')}. Its parses may differ."
        )
    return parser


def _open_folder(folder: Path, device: str, precision: str) -> Parser:
    files = ParserFiles.read(folder)
    description, depth = files.description, max(files.description.layers)
    has_trunk = (folder / TRUNK_FOLDER).is_dir() or (folder / TRUNK_DIFFERENCES).is_file()

    @cache
    def load_scorer() -> Scorer:
        import torch

        from cosy.nn.encoder import Encoder
        from cosy.nn.hardware import Hardware
        from cosy.syntax.parser.network import ParserNetwork
        from cosy.syntax.parser.trunk_copy import load_trunk

        with torch.random.fork_rng(devices=[]):  # loading must not disturb a seeded run
            if has_trunk:
                trunk = load_trunk(folder, folder.parent / "encoder", depth)
            else:
                from cosy.hub import encoder_folder

                source = encoder_folder(description.trunk, description.revision)
                trunk = Encoder(source, name=description.trunk, depth=depth)
        return ParserNetwork(
            trunk=trunk,
            layers=description.layers,
            alphabet_size=len(description.letters) + 1,
            weights=files.weights,
            hardware=Hardware.choose(device, precision),
        )

    if has_trunk:  # now, as the model's folder may be replaced or gone by its first use
        load_scorer()
    return BuiltinParser(files, load_scorer)
