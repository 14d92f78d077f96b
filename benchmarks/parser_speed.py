"""The parser's speed and memory: `python benchmarks/parser_speed.py DATA [NAME...]`."""

import argparse
import random
import re
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from measuring import cost_of, record_missing, seconds_for

from cosy.arrays import length_mask, padded
from cosy.batching import within_budget
from cosy.cli.main import keep_freed_memory
from cosy.hub import encoder_folder
from cosy.io.read.lines import read_lines
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.syntax.parser.description import SHIPPED, ParserFiles
from cosy.syntax.parser.opening import open_parser
from cosy.syntax.parser.treebank import read_treebank
from cosy.tasks.registry import make_reader

ROUNDS = 3


def passages(data: Path) -> list[str]:
    rows = make_reader().inputs(data / "squad/train.en.json.gz")
    return list(dict.fromkeys(row.text("context") for row in rows))


def bare_trunk() -> Callable[[list[str]], Callable[[], None]]:
    """Prepares a pass of the trunk's layers alone, over ready batches with each token once."""
    described, hardware = ParserFiles.read(SHIPPED).description, Hardware.choose()
    folder = encoder_folder(described.trunk, described.revision)
    trunk = Encoder(folder, name=described.trunk, depth=max(described.layers))
    trunk.to(hardware.device).eval()

    def prepare(texts: list[str]) -> Callable[[], None]:
        windows = [
            trunk.tokenizer.frame(tokens.ids[first : first + described.window]).ids
            for tokens in trunk.tokenizer.tokenize(texts)
            for first in range(0, len(tokens), described.window)
        ]
        batches = [
            (padded([windows[at] for at in group]), length_mask([len(windows[at]) for at in group]))
            for group in within_budget(list(map(len, windows)), hardware.tokens_per_pass)
        ]

        def run() -> None:
            with torch.no_grad(), hardware.autocast():
                for ids, mask in batches:
                    tensor = hardware.tensor
                    trunk.transformer(input_ids=tensor(ids), attention_mask=tensor(mask))[0].cpu()

        return run

    return prepare


def against_trunk(data: Path) -> dict[str, object]:
    draw = random.Random(0)
    sentences = [
        sentence.text
        for path in sorted(data.glob("ud/test/*.conllu.gz"))
        for sentence in draw.sample(list(read_treebank(read_lines(path), path.name)), 12)
    ]
    paragraphs = draw.sample(passages(data), 50)
    inputs = {"sentences": sentences, "passages": paragraphs, "one text": [" ".join(paragraphs)]}
    parser, prepare = open_parser("builtin"), bare_trunk()
    parser.parse(sentences[:50])
    prepare(sentences[:50])()
    result: dict[str, object] = {}
    for name, texts in inputs.items():
        bare, ours, theirs, parses = prepare(texts), [], [], []
        for _ in range(ROUNDS):
            ours.append(seconds_for(lambda: parses.append(parser.parse(texts))))  # noqa: B023
            theirs.append(seconds_for(bare))
        words = sum(len(parse.table) for parse in parses[0])
        result[name] = {
            "words": words,
            "words_per_second": round(words / median(ours)),
            "ratios": sorted(round(a / b, 3) for a, b in zip(ours, theirs, strict=True)),
        }
    return result


def growth(data: Path) -> dict[str, object]:
    """Seconds for one text of each kind, and for one ten times as long."""
    prose = " ".join(passages(data)[:100])
    kinds = {
        "prose": prose,
        "no punctuation": "".join(c for c in prose.lower() if c.isalpha() or c == " "),
        "no spaces": "".join(filter(str.isalpha, prose)),
        "one-word sentences": ". ".join(prose.title().split()),
        "only punctuation": "".join(random.Random(0).choices('.,;!?()"-', k=len(prose))),
    }
    parser = open_parser("builtin")
    parser.parse([prose[:2000]])
    return {
        name: {
            f"{size} characters": round(seconds_for(partial(parser.parse, [text[:size]])), 2)
            for size in (2_000, 20_000)
        }
        for name, text in kinds.items()
    }


def million_words(data: Path) -> dict[str, object]:
    """Punctuation marks count, as in a treebank. All are in one text, the worst case."""
    words = re.finditer(r"\w+|[^\w\s]", text := " ".join(" ".join(passages(data)).split()))
    last = next(islice(words, 1_000_000, None))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.txt")
        path.write_text(text[: last.start()], encoding="utf-8")
        return dict(cost_of("parse", path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    keep_freed_memory()
    measures = {
        "parser-speed": against_trunk,
        "parser-growth": growth,
        "parser-million-words": million_words,
    }
    record_missing({k: partial(f, arguments.data) for k, f in measures.items()}, arguments.names)


if __name__ == "__main__":
    main()
