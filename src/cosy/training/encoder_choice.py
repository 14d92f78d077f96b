"""Chooses the encoder from the task, the training rows and the languages to be served."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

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
from cosy.errors import listed
from cosy.io.read.languages import base_language
from cosy.nn.hardware import Hardware
from cosy.processes import current_group
from cosy.runtime.embeddings import encode_frozen
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Examples
from cosy.tasks.regress.metrics import spearman
from cosy.tasks.regress.task import Regress
from cosy.tasks.tag.task import Tag
from cosy.tasks.task import Task
from cosy.training.linear_start import out_of_fold_logits
from cosy.training.origin import open_encoder
from cosy.training.served_languages import Served, served_languages
from cosy.training.splits import Splits, summarise

_ROWS_TO_COMPARE, _ROWS_TO_COMPARE_PER_LABEL, _MOST_ROWS_TO_COMPARE = 500, 8, 2000
_FEWEST_ROWS_TO_COMPARE = 20
# LaBSE keeps more of its English score in other languages, so mpnet must lead by these points.
_LEAD_NEEDED = 3.0
_UNSPACED = {"ja", "km", "lo", "my", "th", "zh"}


class Choice(NamedTuple):
    encoder: str
    reason: str


def with_chosen_encoder(task: Task[Any], splits: Splits, resumed: str | None) -> Task[Any]:
    """Choose the encoder unless the user or a `resumed` run did, and say which and why."""
    settings = task.settings
    if settings.model.encoder not in {AUTO, *KNOWN_ENCODERS} and not settings.data.languages:
        return task
    served = served_languages(settings, splits)
    if settings.model.encoder == AUTO:
        hardware = Hardware.choose(settings.machine.device, settings.machine.precision)
        choice = (
            Choice(resumed, "the run started with it")
            if resumed
            else choose_encoder(task, splits, served, hardware)
        )
        encoder, reason = current_group().gather(choice)[0]
        progress.note(f"The encoder is {short_name(encoder)}: {reason}.")
        settings = settings.changed(encoder=encoder)
    for name in filter(None, [settings.model.encoder, settings.model.second_encoder]):
        _warn_of_unknown_languages(name, served)
    return replace(task, settings=settings)


def choose_encoder(task: Task[Any], splits: Splits, served: Served, hardware: Hardware) -> Choice:
    """Return the best encoder among those that know every language that is served."""
    rows = splits.train
    if "phrases" in splits.extra:
        return Choice(XLM_R, "--phrases needs its masked-language head")
    if (reason := _reason_for_xlm_r(task, rows, served)) and _serves(XLM_R, served):
        return Choice(XLM_R, reason)
    lacking = unknown_languages(LABSE, served.named)
    if len(unknown_languages(XLM_R, served.named)) < len(lacking):
        return Choice(XLM_R, f"labse does not know {listed(lacking, 5)}")
    if served.is_open:
        return Choice(LABSE, "it knows the most languages, and --languages names none")
    has_embeddings = isinstance(task, Regress) or summarise(task, rows).pools_single_texts
    if has_embeddings and _serves(MPNET, served):
        return _better_on_the_rows(task, rows, served, hardware)
    rival = XLM_R if reason else MPNET
    if (reason or has_embeddings) and (lacking := unknown_languages(rival, served.named)):
        return Choice(LABSE, f"{short_name(rival)} does not know {listed(lacking, 5)}")
    return Choice(LABSE, "it carries this task over best to these languages")


def _warn_of_unknown_languages(encoder: str, served: Served) -> None:
    if encoder in KNOWN_ENCODERS and (lacking := unknown_languages(encoder, served.named)):
        progress.warn(
            f"The encoder {short_name(encoder)} was not trained on {listed(lacking, 8)}, so "
            "expect low scores there. Name one that was with --encoder."
        )


def _serves(encoder: str, served: Served) -> bool:
    return not served.is_open and not unknown_languages(encoder, served.named + served.guessed)


def _reason_for_xlm_r(task: Task[Any], rows: Examples, served: Served) -> str | None:
    """Frozen embeddings cannot tell which encoder will learn to tag, or to compare two texts."""
    if isinstance(task, Tag):
        spans = [row.texts[0][span.start : span.end] for row in rows for span in row.gold or ()]
        if 2 * sum(span[:1].isupper() for span in spans) > len(spans):
            return "the spans are names, which it finds best"
        targets = {*map(base_language, served.named + served.guessed)} - {"en"}
        if 2 * len(targets & _UNSPACED) > len(targets):
            return "it is better at spans in languages that are written without spaces"
    elif (
        len(task.schema.text_names()) > 1
        and not isinstance(task, Regress)
        and len(rows) >= MANY_ROWS
    ):
        return "it is the paper's encoder for so many pairs"
    return None


def _better_on_the_rows(
    task: Task[Any], rows: Examples, served: Served, hardware: Hardware
) -> Choice:
    if len(rows) < max(_FEWEST_ROWS_TO_COMPARE, 2 * len(task.labels)):
        return Choice(LABSE, "it carries over best, and the rows are too few to compare encoders")
    count = max(_ROWS_TO_COMPARE, _ROWS_TO_COMPARE_PER_LABEL * len(task.labels))
    sample = fixed_sample(rows, min(count, _MOST_ROWS_TO_COMPARE))
    labse, mpnet = (_frozen_score(name, task, sample, hardware) for name in (LABSE, MPNET))
    scores = f"frozen, mpnet scores {mpnet:.0f} on the training rows and labse {labse:.0f}"
    noise = 50 / math.sqrt(len(sample))  # the largest standard error of a percentage
    is_monolingual = len({*map(base_language, served.named + served.guessed)}) == 1
    if mpnet - labse >= (0 if is_monolingual else _LEAD_NEEDED + noise):
        return Choice(MPNET, f"{scores}, and both know these languages")
    return Choice(LABSE, f"{scores}, and mpnet needs a clear lead")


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
