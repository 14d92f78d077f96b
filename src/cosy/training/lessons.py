"""The lessons of X-MAML and LAKM, each made from an ordinary one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from cosy import progress
from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.nn.meta import MetaObjective
from cosy.nn.network import Network
from cosy.nn.phrase_masking import WithPhraseMasking
from cosy.parsers import open_parser
from cosy.parsers.service import ParsingService
from cosy.tasks.features import Features
from cosy.tasks.phrases import Passage, noun_phrases, phrase_windows
from cosy.training.loop import Lesson
from cosy.training.splits import Examples


def meta_lesson(lesson: Lesson[Features], network: Network, examples: Examples) -> Lesson[Any]:
    """Its items are languages, so that an epoch is one iteration: an episode from each."""
    settings = network.settings
    by_language = defaultdict(list)
    for row in lesson.items:
        by_language[examples[row.example].lang].append(row)
    if lone := [lang for lang, rows in by_language.items() if len(rows) < 2]:
        raise CosyError(f"X-MAML needs two rows of each language, and {lone[0]!r} has one.")
    assert settings.batch_size is not None
    objective = MetaObjective(
        network=network,
        episode_size=settings.batch_size,
        inner_rate=settings.inner_rate,
        first_order=settings.first_order,
    )
    languages: list[Any] = list(by_language.values())
    one_to_a_pass = [network.tokens_per_pass] * len(languages)
    return replace(lesson, objective=objective, items=languages, lengths=one_to_a_pass, labels=None)


def with_phrase_masking(
    lesson: Lesson[Features],
    network: Network,
    passages: Sequence[Passage],
    parsing: ParsingService | None,
) -> Lesson[Features]:
    settings, encoder = network.settings, network.encoder
    if encoder.tokenizer.mask_id is None:
        raise CosyError(f"{settings.encoder} has no mask token. Leave out --phrases.")
    head = encoder.vocabulary_head(encoder_folder(settings.encoder))
    if bare := [passage for passage in passages if passage.phrases is None]:
        progress.note(f"Passages whose phrases come from the parser: {len(bare):,}.")
        parsing = parsing or ParsingService(
            open_parser(settings.parser, settings.device, settings.precision)
        )
        parses = parsing.parse([p.text for p in bare], [p.lang for p in bare])
        passages = [passage for passage in passages if passage.phrases is not None] + [
            passage._replace(phrases=noun_phrases(parse))
            for passage, parse in zip(bare, parses, strict=True)
        ]
    assert settings.max_length is not None
    windows = list(phrase_windows(passages, encoder.tokenizer, settings.max_length))
    if not windows:
        raise CosyError("No phrase was found in the passages of --phrases. Check that data.")
    objective = WithPhraseMasking(
        network=network, vocabulary_head=head, windows=windows, mask_id=encoder.tokenizer.mask_id
    )
    # A pass now holds a window beside each row.
    added = round(fmean(len(window.frame.ids) for window in windows))
    return replace(lesson, objective=objective, lengths=[size + added for size in lesson.lengths])
