"""Define `Syntax`, through which the rest of cosy reaches this package.

Only a model that has syntax imports it. It needs torch only to train, save or export.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from cosy.config.groups import MachineSettings, ModelSettings
from cosy.errors import CosyError
from cosy.syntax.alignment import TokenSyntax, align
from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.syntax.parse import Parse
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.builtin import BuiltinParser
from cosy.syntax.parser.description import is_shipped, shipped_for
from cosy.syntax.parser.onnx_parser import TOKENIZER, OnnxParser, graph_paths
from cosy.syntax.parser.opening import open_parser, reopen_parser, saved_name
from cosy.syntax.parser.service import ParsingService
from cosy.text.features import TruncatedText
from cosy.text.tokens import Tokens

if TYPE_CHECKING:
    from cosy.nn.encoder import Encoder
    from cosy.nn.state_cache import StateCache
    from cosy.syntax.parser.network import ParserNetwork


@dataclass(frozen=True)
class Syntax:
    parser: Parser
    parse: Callable[..., list[Parse]]  # takes texts and their languages

    inventory = TAGS, RELATIONS
    characters_per_chunk = 40_000  # whose shared states take about 40 MB in XLM-R base
    saved_parser_name = staticmethod(saved_name)

    @classmethod
    def of(cls, parser: Parser, *, cached: bool = True) -> Self:
        return cls(parser, ParsingService(parser, cached=cached).parse)

    @classmethod
    def open(cls, model: ModelSettings, machine: MachineSettings, *, cached: bool = True) -> Self:
        builtin = shipped_for(model.encoder)
        parser = open_parser(model.parser, machine.device, machine.precision, builtin=builtin)
        return cls.of(parser, cached=cached)

    @classmethod
    def saved(cls, folder: Path, name: str, identity: str, machine: MachineSettings) -> Self:
        return cls.of(reopen_parser(name, identity, folder, machine.device, machine.precision))

    @classmethod
    def exported(cls, folder: Path, pad_id: int, variant: str) -> Self:
        return cls.of(OnnxParser(folder, pad_id, variant))

    def without_cache_writes(self) -> Self:
        return replace(self, parse=partial(self.parse, store=False))

    @property
    def needs_whole_texts(self) -> bool:
        return self.parser.needs_whole_texts

    @property
    def has_shipped_parser(self) -> bool:
        return is_shipped(self.parser.saved_identity)

    def annotate(
        self, texts: Sequence[TruncatedText], tokens: Mapping[str, Tokens]
    ) -> list[TokenSyntax]:
        """Parse the texts and align them. If the parser allows, only the kept part is parsed."""
        parts = [
            tokens[text][: None if self.needs_whole_texts else size] for text, size, _ in texts
        ]
        strings = [
            text if len(part) == len(tokens[text]) else text[: part.ends.max(initial=0)]
            for (text, *_), part in zip(texts, parts, strict=True)
        ]
        rows = zip(self.parse(strings, [text.lang for text in texts]), parts, texts, strict=True)
        return [align(parse, part)[: text.size] for parse, part, text in rows]

    @property
    def network(self) -> "ParserNetwork | None":
        """Return the built-in parser's torch network, which this loads if need be."""
        if type(self.parser) is not BuiltinParser:
            return None
        return cast("ParserNetwork", self.parser.scorer)

    def share_trunk(self, encoder: "Encoder", cache: "StateCache | None") -> None:
        """Store and run the layers that the parser has in common with the encoder only once."""
        if isinstance(self.parser, BuiltinParser):
            self.parser.on_loading = lambda network: network.share_trunk(encoder, cache)

    def save(self, folder: Path, encoder: "Encoder") -> None:
        from cosy.syntax.parser.trunk_copy import save_trunk

        self.parser.save(folder)
        if network := self.network:
            save_trunk(network.trunk, encoder, folder)

    def exportable_network(self, name: str) -> "ParserNetwork":
        if (network := self.network) is None:
            raise CosyError(
                f"The parser {name!r} cannot be exported. "
                "Pass --parser builtin, and score the result with `cosy evaluate`."
            )
        return network

    def export(self, folder: Path, encoder: "Encoder") -> Path:
        """Write the parser as ONNX, and return the graph that shares the encoder's weights."""
        from cosy.syntax.parser.onnx_graphs import write_parser

        network = self.network
        assert network
        self.parser.save(folder)
        write_parser(network, paths := graph_paths(folder))
        if network.trunk.tokenizer_definition != encoder.tokenizer_definition:
            network.trunk.save_tokenizer(folder / TOKENIZER)
        return paths[0]
