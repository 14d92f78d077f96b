"""The first half of a task: from rows to checked examples."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar, Generic

from cosy import progress
from cosy.config.settings import Settings
from cosy.errors import CosyError, RowError, listed
from cosy.io.read.columns import Columns
from cosy.io.read.layouts.annotations import resolve_annotations
from cosy.io.read.rows import Row
from cosy.io.read.sources import Source
from cosy.sampling import fixed_sample
from cosy.tasks.bad_rows import BadRows
from cosy.tasks.examples import Example, Gold
from cosy.tasks.totals import ends_with_totals


class Reading(ABC, Generic[Gold]):
    columns: ClassVar[Columns]

    settings: Settings
    labels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.settings.model.task

    @abstractmethod
    def texts(self, row: Row) -> tuple[str, ...]: ...

    @abstractmethod
    def gold(self, row: Row, *, training: bool) -> Gold | None:
        """None for a row that has no gold answer."""

    def text_names(self) -> tuple[str, ...]:
        """The columns that every row must have."""
        return self.columns.texts[0]

    def surveyed(self, rows: list[Row], *, training: bool) -> list[Row]:
        """A source's rows, with what only all of them can tell, such as how labels are joined."""
        return rows

    def example(self, row: Row, gold: Gold | None = None) -> Example[Gold]:
        return Example(row.id, row.lang, row.place, self.texts(row), gold)

    def read_training(self, sources: Sequence[Source]) -> list[list[Example[Gold]]]:
        """Each source's examples. It learns its outputs from them all."""
        by_source = [self.read_source(source, training=True) for source in sources]
        for source, examples in zip(sources, by_source, strict=True):
            self._check_texts(source, examples)
        self.learn_outputs([example for examples in by_source for example in examples])
        return [list(map(self.in_known_labels, examples)) for examples in by_source]

    def _check_texts(self, source: Source, examples: Sequence[Example[Gold]]) -> None:
        for at, name in enumerate(self.text_names()):
            if not any(example.texts[at].strip() for example in examples):
                raise CosyError(
                    f"{source.name}: {name!r} is empty in every row. If the texts are in another "
                    f"column, pass --column {name}=NAME."
                )

    def read_labelled(
        self, sources: Sequence[Source], limit: int | None, *, training: bool = False
    ) -> list[Example[Gold]]:
        """Check every row, then keep `limit` from each source."""
        examples = []
        for source in sources:
            examples += fixed_sample(self.read_source(source, training=training), limit)
            progress.warn_of(source.name, source.remarks)
        return examples

    def read_source(self, source: Source, *, training: bool) -> list[Example[Gold]]:
        """The labelled rows. What was skipped or repaired goes into the source's remarks."""
        rows, bad, examples = list(source.rows), BadRows(source), []
        rows = resolve_annotations(rows, self.columns, self.labels)
        source.remarks.update(f"rows skipped as {row.withdrawn}" for row in rows if row.withdrawn)
        wanted = [row for row in rows if not row.withdrawn]
        if ends_with_totals(wanted):
            source.remarks["rows of totals skipped"] = 1
            wanted.pop()
        wanted = self.surveyed(wanted, training=training)
        for row in wanted:
            try:
                example = self.example(row, self.gold(row, training=training))
            except RowError as error:
                bad.add(error)
                continue
            if example.gold is None:
                source.remarks["rows skipped for having no label"] += 1
            else:
                examples.append(example)
                source.remarks.update(self.remarks(example))
        bad.judge(len(wanted))
        if not examples:
            lack = "has no labelled rows" if rows else "has no rows"
            raise CosyError(f"{source.name} {lack}. Check the data, or leave it out.")
        splits = {str(row.optional("split")) for row in rows if row.has("split")}
        if len(splits) > 1:
            source.remarks[
                f"its column 'split' has {listed(sorted(splits), 5)}, and all are read as one set"
            ] = 0
        self._remark_on_labels(source, examples, training=training)
        return examples

    def _remark_on_labels(
        self, source: Source, examples: Sequence[Example[Gold]], *, training: bool
    ) -> None:
        given = defaultdict(set)
        for example in examples:
            given[example.texts].add(tuple(self.labels_of(example)))
        if conflicts := sum(len(labels) > 1 for labels in given.values()):
            source.remarks["texts with more than one label"] = conflicts
        counts = Counter(label for example in examples for label in self.labels_of(example))
        if self.labels and (unseen := sorted(counts.keys() - self.scored_labels())):
            lack = f"the model has no label {listed(unseen, 5)}"
            if training:
                raise CosyError(
                    f"{source.name}: {lack}. Read it as another with --map-label OLD=NEW, or add "
                    "it with `cosy train --init MODEL`."
                )
            remark = f"{lack}, so unless you pass --map-label OLD=NEW these count as wrong"
            source.remarks[remark] = sum(counts[label] for label in unseen)

    def read_unlabelled(self, source: Source) -> Iterator[Example[Gold]]:
        """As a stream."""
        bad, count = BadRows(source), 0
        answers = self.columns.aliases.keys() - {name for own in self.columns.texts for name in own}
        for count, row in enumerate(source.rows, start=1):
            if count == 1 and (names := set(filter(None, map(row.name_of, answers)))):
                source.remarks[f"its {listed(sorted(names))} is ignored, as it is unlabelled"] = 0
            if list(row.fields) == ["text"] and len(self.text_names()) > 1:
                raise CosyError(
                    f"{row.place}: this is one text, and each row of this task needs "
                    f"{listed(self.text_names())}. Give a table with those, and no answers."
                )
            try:
                yield self.example(row)
            except RowError as error:
                bad.add(error)
        bad.judge(count)
        progress.warn_of(source.name, source.remarks)

    def remarks(self, example: Example[Gold]) -> list[str]:
        """What a user would want counted about a labelled row."""
        is_blank = any(not text or text.isspace() for text in example.texts)
        return ["rows kept with an empty text"] if is_blank else []

    def learn_outputs(self, examples: Sequence[Example[Gold]]) -> None:
        """Take from the training examples what the model can answer, such as its labels."""

    def in_known_labels(self, example: Example[Gold]) -> Example[Gold]:
        """A training example, once `learn_outputs` has chosen how each label is spelled."""
        return example

    def labels_of(self, example: Example[Gold]) -> Sequence[str]:
        """The labels in its gold answer."""
        return ()

    def kinds_of(self, example: Example[Gold]) -> Sequence[str]:
        """What `cosy check` counts it under."""
        return self.labels_of(example)

    def scored_labels(self) -> Collection[str]:
        return self.labels

    def stratum(self, example: Example[Gold]) -> str:
        """The kind of example that a batch and a held-out sample must keep in proportion."""
        return ""


class OneTextOrPair(Reading[Gold]):
    needs_pair = False

    def text_names(self) -> tuple[str, ...]:
        return self.columns.texts[0][: 1 + self.needs_pair]

    def texts(self, row: Row) -> tuple[str, ...]:
        if self.needs_pair or row.optional("text_pair") not in (None, ""):
            return row.text("text"), row.text("text_pair")
        return (row.text("text"),)


TEXT_ALIASES = {"text": ("sentence1", "sentence", "text_a"), "text_pair": ("sentence2", "text_b")}
TEXT_OR_PAIR = (("text", "text_pair"),)
