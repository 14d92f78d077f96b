"""Choose the encoder from the task, the training rows and the languages to be served."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import langcodes
import numpy as np

from cosy import progress
from cosy.config.defaults import MANY_ROWS
from cosy.config.encoders import (
    AUTO,
    KNOWN_ENCODERS,
    LABSE,
    MPNET,
    XLM_R,
    short_name,
    unknown_languages,
)
from cosy.config.settings import Settings
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.languages import UNDETERMINED, base_language, standard_code
from cosy.nn.hardware import Hardware
from cosy.processes import current_group
from cosy.runtime.embeddings import encode_frozen
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Examples
from cosy.tasks.regress.metrics import spearman
from cosy.tasks.regress.task import Regress
from cosy.tasks.tag.task import Tag
from cosy.tasks.task import Task
from cosy.text.language_guess import languages_among
from cosy.training.linear_start import out_of_fold_logits
from cosy.training.origin import open_encoder
from cosy.training.splits import Splits, summarise

_ROWS_TO_GUESS = 2000
_MIN_LANGUAGE_SHARE = 0.005  # of the rows that name no language; fewer are likely wrong guesses
_ROWS_TO_COMPARE, _ROWS_TO_COMPARE_PER_LABEL, _MAX_ROWS_TO_COMPARE = 500, 8, 2000
_MIN_ROWS_TO_COMPARE = 20
# LaBSE keeps more of its English score in other languages, so mpnet must lead by these points.
_LEAD_NEEDED = 3.0
_UNSPACED = {"ja", "km", "lo", "my", "th", "zh"}

Choice = tuple[str, str]  # an encoder, and the reason for it


class ServedLanguages(NamedTuple):
    """Lists the languages to be served. With `is_open`, no target is named, so any may come."""

    named: list[str]  # by the user, or by the rows
    guessed: list[str]
    is_open: bool = False

    @property
    def base_codes(self) -> set[str]:
        return set(map(base_language, self.named + self.guessed))


def with_chosen_encoder(task: Task[Any], splits: Splits, resumed: str | None) -> Task[Any]:
    """Choose the encoder unless the user or a `resumed` run did, and say which and why."""
    settings = task.settings
    if settings.model.encoder not in {AUTO, *KNOWN_ENCODERS} and not settings.data.languages:
        return task
    served = served_languages(settings, splits)
    if settings.model.encoder == AUTO and splits.needs_names:
        settings = _with_encoders_for_names(settings, served)
    elif settings.model.encoder == AUTO:
        # Every process takes part, since they share the work of encoding.
        choice = (resumed, "the run started with it") if resumed else _choose(task, splits, served)
        encoder, reason = current_group().gather(choice)[0]
        progress.note(f"The encoder is {short_name(encoder)}: {reason}.")
        settings = settings.changed(encoder=encoder)
    # A second encoder that we chose only supports the first, which is the one to warn of.
    for name in (settings.model.encoder, task.settings.model.second_encoder):
        if name in KNOWN_ENCODERS and (missing := unknown_languages(name, served.named)):
            progress.warn(
                f"The encoder {short_name(name)} was not trained on {listed(missing, 8)}, so "
                "expect low scores there. Name one that was with --encoder."
            )
    return replace(task, settings=settings)


def _with_encoders_for_names(settings: Settings, served: ServedLanguages) -> Settings:
    """Choose two encoders, which read names much better than one, if both know the languages."""
    if settings.model.second_encoder:
        return settings.changed(encoder=LABSE)
    targets = served.base_codes - {"en"}
    if 2 * len(missing := unknown_languages(MPNET, sorted(targets))) > len(targets):
        progress.note(f"The encoder is labse: mpnet does not know {listed(missing, 5)}.")
        return settings.changed(encoder=LABSE)
    progress.note("The encoder is labse+mpnet: two read label names much better than one.")
    return settings.changed(encoder=LABSE, second_encoder=MPNET)


def _choose(task: Task[Any], splits: Splits, served: ServedLanguages) -> Choice:
    """Return the best encoder among those that know every language that is served."""
    if task.targets:
        return _choose_for_targets(task, splits, served)
    rows = splits.train
    if "phrases" in splits.extra:
        return XLM_R, "--phrases needs its masked-language head"
    if (reason := _reason_for_xlm_r(task, rows, served)) and _covers(XLM_R, served):
        return XLM_R, reason
    missing = unknown_languages(LABSE, served.named)
    if len(unknown_languages(XLM_R, served.named)) < len(missing):
        return XLM_R, f"labse does not know {listed(missing, 5)}"
    if served.is_open:
        return LABSE, "it knows the most languages, and --languages names none"
    has_embeddings = isinstance(task, Regress) or summarise(task, rows).pools_single_texts
    if has_embeddings and _covers(MPNET, served):
        return _best_by_linear_probe(task, rows, served)
    rival = XLM_R if reason else MPNET
    if (reason or has_embeddings) and (missing := unknown_languages(rival, served.named)):
        return LABSE, f"{short_name(rival)} does not know {listed(missing, 5)}"
    return LABSE, "it transfers this task best to these languages"


def _choose_for_targets(task: Task[Any], splits: Splits, served: ServedLanguages) -> Choice:
    """Keep LaBSE, which is never far behind, unless every target prefers the same other one."""
    choices = (_choose(own, splits.for_target(k), served) for k, own in task.targets.items())
    first = next(choices)
    if first[0] == LABSE or all(choice[0] == first[0] for choice in choices):
        return first
    return LABSE, "the targets prefer different encoders, and it is never far behind"


def _covers(encoder: str, served: ServedLanguages) -> bool:
    return not served.is_open and not unknown_languages(encoder, served.named + served.guessed)


def _reason_for_xlm_r(task: Task[Any], rows: Examples, served: ServedLanguages) -> str | None:
    """Return why XLM-R suits a tagging or pair task, which frozen embeddings cannot show."""
    if isinstance(task, Tag):
        spans = [row.texts[0][span.start : span.end] for row in rows for span in row.gold or ()]
        if 2 * sum(span[:1].isupper() for span in spans) > len(spans):
            return "the spans are names, which it finds best"
        targets = served.base_codes - {"en"}
        if 2 * len(targets & _UNSPACED) > len(targets):
            return "it is better at spans in languages that are written without spaces"
    is_pair_task = len(task.schema.text_names()) > 1 and not isinstance(task, Regress | Tag)
    if is_pair_task and len(rows) >= MANY_ROWS:
        return "it is the paper's encoder for so many pairs"
    return None


def _best_by_linear_probe(task: Task[Any], rows: Examples, served: ServedLanguages) -> Choice:
    if len(rows) < max(_MIN_ROWS_TO_COMPARE, 2 * len(task.labels)):
        return LABSE, "it transfers best, and the rows are too few to compare encoders"
    count = max(_ROWS_TO_COMPARE, _ROWS_TO_COMPARE_PER_LABEL * len(task.labels))
    sample = fixed_sample(rows, min(count, _MAX_ROWS_TO_COMPARE))
    hardware = Hardware.choose(task.settings.machine.device, task.settings.machine.precision)
    labse, mpnet = (_frozen_score(name, task, sample, hardware) for name in (LABSE, MPNET))
    scores = f"frozen, mpnet scores {mpnet:.0f} on the training rows and labse {labse:.0f}"
    noise = 50 / math.sqrt(len(sample))  # the largest standard error of a percentage
    is_monolingual = len(served.base_codes) == 1
    if mpnet - labse >= (0 if is_monolingual else _LEAD_NEEDED + noise):
        return MPNET, f"{scores}, and both know these languages"
    return LABSE, f"{scores}, and mpnet needs a clear lead"


def _frozen_score(name: str, task: Task[Any], rows: Examples, hardware: Hardware) -> float:
    """Return a linear model's cross-validated accuracy, or for pairs the cosine's correlation."""
    encoder = open_encoder(name)
    embeddings = encode_frozen(encoder, [row.texts[0] for row in rows], hardware)
    classes: Any = [task.schema.stratum(row) for row in rows]
    if isinstance(task, Regress):
        values = np.array([row.gold for row in rows], float)
        if task.state.needs_pair:
            others = encode_frozen(encoder, [row.texts[1] for row in rows], hardware)
            return 100 * abs(spearman((embeddings * others).sum(axis=1), values))
        classes = values > values.mean()
    names, labels = np.unique(classes, return_inverse=True)
    logits = out_of_fold_logits(embeddings, labels, len(names), [row.group for row in rows])
    return 100 * float((logits.argmax(axis=1) == labels).mean())


def served_languages(settings: Settings, splits: Splits) -> ServedLanguages:
    """Return the `languages` setting, or else the languages of the dev, test and pool rows.

    The training languages always count. Rows in only those reveal nothing about the targets.
    """
    guess = settings.model.encoder == AUTO  # only the choice of an encoder reads them
    trained = _languages_of(splits.train, guess=guess)
    if settings.data.languages:
        given = map(language_code, settings.data.languages)
        return ServedLanguages(sorted({*trained.named, *given}), trained.guessed)
    rows = splits.dev + splits.test + (splits.pool.examples if splits.pool else [])
    others = _languages_of(rows, guess=guess)
    return ServedLanguages(
        sorted({*trained.named, *others.named}),
        sorted({*trained.guessed, *others.guessed}),
        is_open=others.base_codes <= {"en", *trained.base_codes},
    )


def _languages_of(rows: Examples, *, guess: bool) -> ServedLanguages:
    unnamed = [row for row in rows if row.lang == UNDETERMINED] if guess else []
    unnamed = fixed_sample(unnamed, _ROWS_TO_GUESS)
    common = languages_among([" ".join(row.texts[::-1]) for row in unnamed], _MIN_LANGUAGE_SHARE)
    return ServedLanguages(sorted({row.lang for row in rows} - {UNDETERMINED}), common)


def language_code(name: str, flag: str = "--languages") -> str:
    if not langcodes.tag_is_valid(code := standard_code(name)):
        raise CosyError(f"{flag} has {quoted(name)}. Give language codes, such as de,sw.")
    return code
