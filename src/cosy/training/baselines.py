"""The stages of X-MAML and LAKM, each made from an ordinary one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from cosy import progress
from cosy.errors import CosyError
from cosy.hub import encoder_folder
from cosy.nn.pretrained import load_vocabulary_head
from cosy.research.baselines.lakm import WithPhraseMasking
from cosy.research.baselines.passages import Passage, noun_phrases, phrase_windows
from cosy.research.baselines.xmaml import MetaObjective
from cosy.syntax.parser.opening import open_parser
from cosy.syntax.parser.service import ParsingService
from cosy.text.features import Features
from cosy.training.splits import Examples
from cosy.training.stage import Stage
from cosy.training.supervised import Supervised


def meta_stage(stage: Stage[Features], supervised: Supervised, examples: Examples) -> Stage[Any]:
    """Its items are languages, so that an epoch is one iteration: an episode from each."""
    settings = supervised.settings.loss
    by_language = defaultdict(list)
    for row in stage.items:
        by_language[examples[row.example].lang].append(row)
    if lone := [lang for lang, rows in by_language.items() if len(rows) < 2]:
        raise CosyError(f"X-MAML needs two rows of each language, and {lone[0]!r} has one.")
    objective = MetaObjective(
        objective=stage.objective,
        episode_size=stage.schedule.batch_size,
        inner_rate=settings.inner_rate,
        first_order=settings.first_order,
    )
    languages: list[Any] = list(by_language.values())
    return Stage(
        objective=objective,
        items=languages,
        lengths=[supervised.backend.tokens_per_pass] * len(languages),  # one to a pass
        schedule=replace(stage.schedule, batch_size=len(languages)),
        head=stage.head,
        dev_score=stage.dev_score,
        dev_metric=stage.dev_metric,
    )


def with_phrase_masking(
    stage: Stage[Features],
    supervised: Supervised,
    passages: Sequence[Passage],
    parsing: ParsingService | None,
) -> Stage[Features]:
    settings, machine = supervised.settings.model, supervised.settings.machine
    encoder = supervised.network.encoder
    if encoder.tokenizer.mask_id is None:
        raise CosyError(f"{settings.encoder} has no mask token. Leave out --phrases.")
    head = load_vocabulary_head(encoder_folder(settings.encoder), encoder.transformer)
    if bare := [passage for passage in passages if passage.phrases is None]:
        progress.note(f"Passages whose phrases come from the parser: {len(bare):,}.")
        parsing = parsing or ParsingService(
            open_parser(settings.parser, machine.device, machine.precision)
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
        supervised=supervised,
        vocabulary_head=head,
        windows=windows,
        mask_id=encoder.tokenizer.mask_id,
    )
    # A pass now holds a window beside each row.
    added = round(fmean(len(window.frame.ids) for window in windows))
    return replace(stage, objective=objective, lengths=[size + added for size in stage.lengths])
