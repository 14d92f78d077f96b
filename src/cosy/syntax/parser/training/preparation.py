"""Prepare the training and dev examples of a parser's head, and initialise its weights."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from cosy import progress
from cosy.config.groups import ParserSettings
from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.io.read.languages import language_of_treebank
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.syntax.parse import Parse
from cosy.syntax.parser.description import ParserConfig
from cosy.syntax.parser.head import ParserHead
from cosy.syntax.parser.training.examples import (
    SentenceExample,
    build_alphabet,
    encode_passages,
    group_into_passages,
)

_MAX_WINDOW_TOKENS = 254
_SENTENCES_FOR_STATISTICS = 1000


def prepare(
    treebanks: Mapping[Path, Sequence[Parse]], settings: ParserSettings, hardware: Hardware
) -> tuple[ParserConfig, list[SentenceExample], list[SentenceExample]]:
    """Balance the languages, split off a dev set, and encode every sentence once."""
    random = np.random.default_rng(settings.seed)
    folder = encoder_folder(settings.trunk)
    trunk = Encoder(folder, name=settings.trunk, depth=max(settings.layers))
    trunk.to(hardware.device).eval()
    window = min(_MAX_WINDOW_TOKENS, trunk.max_tokens - trunk.tokenizer.special_count(1))

    by_language: dict[str, list[Parse]] = defaultdict(list)
    for path, sentences in sorted(treebanks.items()):
        lang = language_of_treebank(path)
        by_language[lang] += group_into_passages(sentences, trunk, window, random)
    train: list[Parse] = []
    dev: list[Parse] = []
    for passages in by_language.values():
        shuffled = [passages[index] for index in random.permutation(len(passages))]
        held_out = round(settings.holdout * len(shuffled))
        dev += shuffled[:held_out]
        words = np.cumsum([len(passage.table) for passage in shuffled[held_out:]])
        train += shuffled[held_out:][: np.searchsorted(words, settings.words_per_language) + 1]
    if not train:
        raise CosyError("The treebanks contain no sentence to train on. Check the files.")
    progress.note(
        f"Training on {sum(len(passage.table) for passage in train):,} words in "
        f"{len(by_language)} languages; {sum(len(passage.table) for passage in dev):,} held out."
    )

    is_local = Path(settings.trunk).expanduser().is_dir()
    description = ParserConfig(
        trunk=str(folder.resolve()) if is_local else settings.trunk,
        revision=None if is_local else folder.name,
        layers=settings.layers,
        window=window,
        letters=build_alphabet(train),
    )
    encoded = [
        encode_passages(part, trunk, settings.layers, description.alphabet, hardware)
        for part in (train, dev)
    ]
    return description, encoded[0], encoded[1]


def new_head(
    description: ParserConfig, train: list[SentenceExample], settings: ParserSettings
) -> ParserHead:
    torch.manual_seed(settings.seed)
    sample = train[:: max(1, len(train) // _SENTENCES_FOR_STATISTICS)]
    states = torch.cat([example.states for example in sample]).float()
    head = ParserHead(
        trunk_layers=states.shape[1],
        trunk_width=states.shape[2],
        alphabet_size=len(description.letters) + 1,
        dropout=settings.dropout,
    )
    head.centre.copy_(states.mean(dim=0))
    head.spread.copy_(states.std(dim=0, correction=0).clamp(min=1e-3))
    return head
