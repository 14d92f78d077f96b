"""Read and check a run's training, dev and test examples before it starts."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from cosy import progress
from cosy.config.defaults import DataSummary, holdout_share
from cosy.errors import CosyError, listed
from cosy.io.read.sources import Data, Reader, Source
from cosy.sampling import fixed_sample, held_out
from cosy.tasks.examples import Examples
from cosy.tasks.joint.state import examples_of_target
from cosy.tasks.reading import read_labelled, read_training
from cosy.tasks.task import Task
from cosy.training.asking import Asking
from cosy.training.duplicates import groups_by_position
from cosy.training.listed_labels import (
    has_too_few_rows,
    read_with_listed_labels,
    with_listed_labels,
)
from cosy.training.pool import Pool

# A plugin's reader for each further kind of data. It takes the sources and the `limit`.
EXTRA_READERS: dict[str, Callable[[Sequence[Source], int | None], Sequence[Any]]] = {}

_MAX_COMPARED = 500


@dataclass(frozen=True)
class Splits:
    train: Examples
    dev: Examples = field(default_factory=list)
    test: Examples = field(default_factory=list)
    cross_validates: bool = False  # in place of dev rows
    holds_out: bool = False  # the dev rows are taken from the training rows
    pool: Pool | None = None
    unseen: Pool | None = None  # on which a student is compared with its teacher
    extra: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    train_language: str | None = None  # by default, the commonest in `train`
    descriptions: Mapping[str, str] = field(default_factory=dict)  # from `labels`; may be empty
    needs_names: bool = False  # there are too few rows to fine-tune on
    answered_by: str | None = None  # the teacher that labelled training rows

    def for_distilling(self) -> Self:
        """Set aside rows for the comparison. With no pool, the teacher labels the training rows."""
        if not self.pool:
            scored = fixed_sample(self.test or self.dev or self.train, _MAX_COMPARED)
            return replace(self, pool=Pool.of(self.train), unseen=Pool.of(scored))
        count = min(_MAX_COMPARED, len(self.pool.examples) // 10)
        unseen, pool = self.pool.subset(slice(count)), self.pool.subset(slice(count, None))
        return replace(self, pool=pool, unseen=unseen if unseen.examples else pool)

    def for_target(self, column: str) -> Self:
        train, dev = (examples_of_target(column, rows) for rows in (self.train, self.dev))
        return replace(self, train=train, dev=dev, test=[])

    def fingerprints(self) -> dict[str, str]:
        """Return a hash of each kind of data that training depends on."""
        hashes = {"training data": fingerprint(self.train), "dev data": fingerprint(self.dev)}
        hashes["unlabelled data"] = fingerprint(self.pool.examples if self.pool else [])
        hashes |= {"labels": _digest(self.descriptions.items())} if self.descriptions else {}
        return hashes | {name: _digest(self.extra.get(name, ())) for name in EXTRA_READERS}


def read_splits(
    task: Task[Any],
    reader: Reader,
    data: Mapping[str, Data],
    descriptions: Mapping[str, str] = {},
    asking: Asking | None = None,
) -> tuple[Splits, Task[Any]]:
    """Read each kind of data. Also return the task with its state fitted to the training rows."""
    settings, reader = task.settings.data, reader.for_columns(task.schema.columns)

    def sources(kind: str, role: str = "train", *, plain_text: bool = False) -> list[Source]:
        return reader.sources(data[kind], role, plain_text=plain_text) if kind in data else []

    def read_scored() -> list[Examples]:
        return [read_labelled(task, sources(k, k), settings.eval_limit) for k in ("dev", "test")]

    def read_pool() -> Pool | None:
        unlabelled = sources("unlabelled", plain_text=True)
        return Pool.read(task, unlabelled, dev + test) if unlabelled else None

    labelled, pool = sources("train"), None
    with_labels = with_listed_labels(task, descriptions) if descriptions else task
    if asking:  # the teacher must not be asked about a row that will be scored
        dev, test = read_scored()
        if pool := read_pool():
            answers, pool = asking.answered(with_labels, pool)
            labelled.append(answers)
    by_source: list[Examples] = []
    if descriptions:
        task, by_source = read_with_listed_labels(task, labelled, with_labels.labels)
    elif labelled:
        # The labels come from every row, so that a rare one that `limit` misses is still known.
        task, by_source = read_training(task, labelled)
    for source in labelled:
        progress.report_remarks(source.name, source.remarks)
    train = [example for rows in by_source for example in fixed_sample(rows, settings.limit)]
    if settings.shots and task.targets:
        raise CosyError("--shots counts the rows of one task's labels. With targets, use --limit.")
    if settings.shots and train:
        train = _few_shots(task, train, settings.shots)
    if asking:
        dev, test = (list(map(task.schema.normalise_labels, rows)) for rows in (dev, test))
    else:
        dev, test = read_scored()
    if dev and task.has_classes and not {row.gold for row in dev} & {*task.schema.scored_labels()}:
        raise CosyError(
            f"No dev row has one of the labels {listed(task.labels)}. "
            "Map the dev labels to them with --map-label OLD=NEW."
        )
    share = holdout_share(task.settings, summarise(task, train)) if train and not dev else 0
    needs_names = bool(descriptions) and has_too_few_rows(task, train)
    if needs_names and not settings.holdout:
        share = 0  # a score on some of the labels, or on so few rows, would mislead
    if share:
        strata = [list(map(task.schema.stratum, rows)) for rows in by_source]
        train, dev = _hold_out(task, train, share, groups_by_position(by_source, strata))
    extra = {
        kind: read(sources(kind, plain_text=True), settings.limit)
        for kind, read in EXTRA_READERS.items()
        if kind in data
    }
    pool = pool if asking else read_pool()
    splits = Splits(
        train,
        dev,
        test,
        cross_validates=share is None,
        holds_out=bool(share),
        pool=pool,
        extra=extra,
    )
    if descriptions:
        splits = replace(splits, descriptions=descriptions, needs_names=needs_names)
        splits = splits if train else replace(splits, train_language="en")
    if asking:
        splits = replace(splits, answered_by=asking.teacher.name)
    return splits, task


def summarise(task: Task[Any], rows: Examples) -> DataSummary:
    counts = {len(example.texts) for example in rows}
    texts = counts.pop() if len(counts) == 1 else None
    return DataSummary(
        task=task.defaults, rows=len(rows), labels=len(task.labels), texts_per_row=texts
    )


def fingerprint(examples: Examples) -> str:
    return _digest((example.lang, example.texts, example.gold) for example in examples)


def _digest(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(ascii(value).encode())
    return digest.hexdigest()[:16]


def _few_shots(task: Task[Any], examples: Examples, shots: int) -> Examples:
    """Sample `shots` rows of each label in each language, depending on the seed."""
    strata = [(e.lang, task.schema.stratum(e) if task.labels else None) for e in examples]
    taken: Counter[object] = Counter()
    chosen = []
    for index in np.random.default_rng(task.settings.training.seed).permutation(len(examples)):
        if taken[strata[index]] < shots:
            taken[strata[index]] += 1
            chosen.append(index)
    for lang in dict.fromkeys(example.lang for example in examples):
        for label in task.labels or [None]:
            if (count := taken[lang, label]) < shots:
                kind = "rows" if label is None else f"rows labelled {label!r}"
                progress.warn(f"shots={shots}, but {lang} has {count:,} {kind}.")
    return [examples[index] for index in sorted(chosen)]


def _hold_out(
    task: Task[Any], examples: Examples, share: float, originals: Mapping[str, str]
) -> tuple[Examples, Examples]:
    chosen = held_out(
        [originals.get(example.group, example.group) for example in examples],
        [task.schema.stratum(example) for example in examples],
        share,
    )
    if chosen:
        progress.note(
            f"No --dev was given: holding out {len(chosen):,} of {len(examples):,} rows "
            "to pick the best epoch (holdout=0 turns this off)."
        )
    else:
        progress.note("No --dev was given and no rows can be held out: keeping the last epoch.")
    rest = [example for index, example in enumerate(examples) if index not in chosen]
    return rest, [examples[index] for index in sorted(chosen)]
