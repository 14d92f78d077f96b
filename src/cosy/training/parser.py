"""Training the built-in parser's head on treebanks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from cosy import progress
from cosy.data.languages import language_of_treebank
from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.parser_head import ParserHead
from cosy.parsers.description import Description, ParserFiles
from cosy.settings import ParserSettings
from cosy.syntax.parse import Parse
from cosy.training.checkpoints import Checkpoints
from cosy.training.loop import Epoch, Lesson, fit
from cosy.training.parser_examples import (
    SentenceExample,
    alphabet_of,
    encode_passages,
    passages_of,
)
from cosy.training.parser_objective import ParserObjective
from cosy.training.schedule import Schedule

_MOST_WINDOW_TOKENS = 254
_SENTENCES_FOR_STATISTICS = 1000


def train_parser(
    treebanks: Mapping[Path, Sequence[Parse]],
    settings: ParserSettings,
    checkpoints: Checkpoints | None = None,
) -> tuple[ParserFiles, list[Epoch]]:
    hardware = Hardware.choose(settings.device, settings.precision)
    description, train, dev = _prepare(treebanks, settings, hardware)
    head = _new_head(description, train, settings).to(hardware.device)
    objective = ParserObjective(head, hardware)
    lesson = Lesson(
        objective=objective,
        items=train,
        lengths=[len(example.words) for example in train],
        dev_score=(lambda: objective.attachment_score(dev)) if dev else None,
        dev_metric="LAS on gold words",
    )
    schedule = Schedule(
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        warmup=0.03,
        weight_decay=0.05,
        max_grad_norm=5.0,
        seed=settings.seed,
        betas=(0.9, 0.98),
    )
    history = fit(lesson, schedule, hardware, checkpoints)
    weights = {name: weight.to("cpu", torch.float16) for name, weight in head.state_dict().items()}
    return ParserFiles(description, safetensors.torch.save(weights)), history


def _prepare(
    treebanks: Mapping[Path, Sequence[Parse]], settings: ParserSettings, hardware: Hardware
) -> tuple[Description, list[SentenceExample], list[SentenceExample]]:
    """Balance the languages, hold out a share, and run the trunk once over everything."""
    random = np.random.default_rng(settings.seed)
    folder = encoder_folder(settings.trunk)
    trunk = Encoder(folder, name=settings.trunk, depth=max(settings.layers))
    trunk.to(hardware.device).eval()
    window = min(_MOST_WINDOW_TOKENS, trunk.max_tokens - trunk.tokenizer.special_count(1))

    by_language: dict[str, list[Parse]] = defaultdict(list)
    for path, sentences in sorted(treebanks.items()):
        by_language[language_of_treebank(path)] += passages_of(sentences, trunk, window, random)
    train: list[Parse] = []
    dev: list[Parse] = []
    for passages in by_language.values():
        shuffled = [passages[index] for index in random.permutation(len(passages))]
        held_out = round(settings.holdout * len(shuffled))
        dev += shuffled[:held_out]
        words = np.cumsum([len(passage.table) for passage in shuffled[held_out:]])
        train += shuffled[held_out:][: np.searchsorted(words, settings.words_per_language) + 1]
    if not train:
        raise CosyError("The treebanks hold no sentence to train on. Check the files.")
    progress.note(
        f"Training on {sum(len(passage.table) for passage in train):,} words in "
        f"{len(by_language)} languages; {sum(len(passage.table) for passage in dev):,} held out."
    )

    is_local = Path(settings.trunk).expanduser().is_dir()
    description = Description(
        trunk=str(folder.resolve()) if is_local else settings.trunk,
        revision=None if is_local else folder.name,
        layers=settings.layers,
        window=window,
        letters=alphabet_of(train),
    )
    encoded = [
        encode_passages(part, trunk, settings.layers, description.alphabet, hardware)
        for part in (train, dev)
    ]
    return description, encoded[0], encoded[1]


def _new_head(
    description: Description, train: list[SentenceExample], settings: ParserSettings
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
