"""Export the built-in parser's network as ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cosy.nn.onnx_graphs import Axes, Call, write_graph
from cosy.nn.packing import Packing
from cosy.syntax.parser.head import Reading
from cosy.syntax.parser.network import ParserNetwork


def write_parser(parser: ParserNetwork, paths: Sequence[Path]) -> None:
    """Write three graphs, which encode the text, score tags and arcs, and score relations."""
    head = parser.head

    def read(ids: Tensor, mask: Tensor, *rest: Tensor) -> Any:
        letters, places = rest[:4], rest[4:]
        packing = Packing.in_graph(mask, *places) if places else None
        states, _ = parser.trunk_states(ids, mask, packing)
        reading = head.read(states.flatten(0, 1), *letters)
        return reading.tokens, reading.letters, reading.boundaries

    # `holders` is each letter's token index. Existing exports fix the names of these inputs.
    def score_words(tokens: Tensor, letters: Tensor, holders: Tensor, *sentences: Tensor) -> Any:
        first, last, mask = sentences
        words = head.words(Reading(tokens, letters, holders, torch.empty(0)), first, last, mask)
        return words, head.tag(words), head.arcs(words, mask)

    inputs: dict[str, Axes] = dict.fromkeys(("ids", "mask"), ("batch", "tokens"))
    inputs |= dict.fromkeys(("letter_ids", "shapes", "holders", "letter_mask"), ("letters",))
    if parser.trunk.is_packed:
        inputs["places"] = ("real",)
    outputs = ["token_states", "letter_states", "boundaries"]
    write_graph(Call(nn.ModuleList([parser.trunk, head]), read), inputs, outputs, paths[0])

    inputs = {
        "token_states": ("states", head.spelling.out_features),
        "letter_states": ("letters", head.boundary.in_features),
        "holders": ("letters",),
        **dict.fromkeys(("first", "last", "mask"), ("batch", "words")),
    }
    write_graph(Call(head, score_words), inputs, ["word_states", "tags", "arcs"], paths[1])

    inputs = {"word_states": ("batch", "words", head.tag.in_features), "heads": ("batch", "words")}
    write_graph(Call(head, head.relations), inputs, ["relations"], paths[2])
