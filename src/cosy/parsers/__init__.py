"""Text to parses."""

from pathlib import Path

from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.parsers.base import Parser
from cosy.parsers.builtin import BuiltinParser
from cosy.parsers.decoding import Scorer
from cosy.parsers.description import SHIPPED, ParserFiles
from cosy.parsers.from_file import FileParser


def open_parser(name: str | Path, device: str = "auto", precision: str = "auto") -> Parser:
    """`builtin`, a folder made by `cosy parser train`, or a CoNLL-U file."""
    folder = SHIPPED if name == "builtin" else Path(name).expanduser()
    if folder.exists() and not folder.is_dir():
        return FileParser(folder)
    if not folder.is_dir():
        raise CosyError(
            f"There is no parser {str(name)!r}. Give --parser a CoNLL-U file, a folder from "
            "`cosy parser train`, or builtin."
        )
    files = ParserFiles.read(folder)

    def load_scorer() -> Scorer:
        from cosy.nn.hardware import Hardware
        from cosy.nn.parser_network import ParserNetwork

        described = files.description
        return ParserNetwork(
            trunk=encoder_folder(described.trunk, described.revision),
            trunk_name=described.trunk,
            layers=described.layers,
            alphabet_size=len(described.letters) + 1,
            weights=files.weights,
            hardware=Hardware.choose(device, precision),
        )

    return BuiltinParser(files, load_scorer)
