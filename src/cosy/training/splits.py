"""The training, dev and test examples of a run, all read and checked before it starts."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cosy import progress
from cosy.errors import CosyError, listed
from cosy.io.read.sources import Data, Reader
from cosy.research.baselines.passages import Passage, read_passages
from cosy.sampling import fixed_sample, held_out
from cosy.tasks.base import Task
from cosy.tasks.examples import Example
from cosy.training.defaults import HELD_OUT_SHARE, has_few_rows
from cosy.training.duplicates import groups_by_position
from cosy.training.pool import Pool

Examples = list[Example[Any]]

_MOST_COMPARED = 500


@dataclass(frozen=True)
class DataNames:
    """A run's DATA as the caller named it."""

    reader: Reader
    train: Data | None
    dev: Data | None = None
    test: Data | None = None
    phrases: Data | None = None
    unlabelled: Data | None = None


@dataclass(frozen=True)
class Splits:
    train: Examples
    dev: Examples
    test: Examples
    passages: list[Passage]
    cross_validates: bool  # in place of dev rows
    pool: Pool | None = None
    unseen: Pool | None = None  # on which a student is compared with its teacher

    @classmethod
    def read(cls, task: Task[Any], names: DataNames) -> Self:
        """Also teaches `task` its outputs, which the dev and test rows are checked against."""
        settings, reader = task.settings.data, names.reader.for_columns(task.columns)
        sources = [] if names.train is None else reader.sources(names.train, "train")
        # From every row, so that a rare label missed by `limit` is still a known one.
        by_source = task.read_training(sources) if sources else []
        for source in sources:
            progress.warn_of(source.name, source.remarks)
        training = [e for examples in by_source for e in fixed_sample(examples, settings.limit)]
        if settings.shots and training:
            training = _few_shots(task, training, settings.shots)
        dev, test = (
            task.read_labelled(
                [] if data is None else reader.sources(data, role), settings.eval_limit
            )
            for role, data in (("dev", names.dev), ("test", names.test))
        )
        known = set(task.scored_labels())
        if dev and task.has_classes and not any(example.gold in known for example in dev):
            raise CosyError(
                f"No dev row has one of the labels {listed(task.labels)}. "
                "Read its own as those with --map-label OLD=NEW."
            )
        is_open = names.dev is None and settings.holdout is None
        is_linear = task.settings.training.head_start == "linear"
        cross_validates = is_open and is_linear and has_few_rows(task, training)
        share = HELD_OUT_SHARE if is_open else settings.holdout
        if names.dev is None and share and training and not cross_validates:
            strata = [[task.stratum(row) for row in rows] for rows in by_source]
            training, dev = _hold_out(task, training, share, groups_by_position(by_source, strata))
        passages = []
        if names.phrases is not None:
            sources = reader.sources(names.phrases, "train", plain_text=True)
            if not (passages := read_passages(sources, settings.limit)):
                raise CosyError("--phrases has no rows. Check the data, or leave it out.")
        pool = None
        if names.unlabelled is not None:
            sources = reader.sources(names.unlabelled, "train", plain_text=True)
            pool = Pool.read(task, sources, [*dev, *test])
        return cls(training, dev, test, passages, cross_validates, pool)

    def for_distilling(self) -> Self:
        """With no pool, the teacher's view of the labelled rows is learnt in its place."""
        if not self.pool:
            scored = fixed_sample(self.test or self.dev or self.train, _MOST_COMPARED)
            return replace(self, pool=Pool.of(self.train), unseen=Pool.of(scored))
        unseen, pool = self.pool.parted(min(_MOST_COMPARED, len(self.pool.examples) // 10))
        return replace(self, pool=pool, unseen=unseen if unseen.examples else pool)

    def fingerprints(self) -> dict[str, str]:
        """Of all that training depends on."""
        prints = {"training data": fingerprint(self.train), "dev data": fingerprint(self.dev)}
        prints["unlabelled data"] = fingerprint(self.pool.examples if self.pool else [])
        return prints | {"phrases": _digest(self.passages)}


def fingerprint(examples: Examples) -> str:
    return _digest((example.lang, example.texts, example.gold) for example in examples)


def _digest(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(ascii(value).encode())
    return digest.hexdigest()[:16]


def _few_shots(task: Task[Any], examples: Examples, shots: int) -> Examples:
    """That many of each label in each language. They follow the seed, as any luck should."""
    kinds = [(e.lang, task.stratum(e) if task.labels else None) for e in examples]
    taken: Counter[object] = Counter()
    chosen = []
    for index in np.random.default_rng(task.settings.training.seed).permutation(len(examples)):
        if taken[kinds[index]] < shots:
            taken[kinds[index]] += 1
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
        [task.stratum(example) for example in examples],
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
