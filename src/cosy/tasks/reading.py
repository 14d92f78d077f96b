"""The first half of a task: from rows to checked examples."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic

from cosy import progress
from cosy.config.settings import Settings
from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.io.read.sources import Source
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Example, Gold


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

    def example(self, row: Row, gold: Gold | None = None) -> Example[Gold]:
        return Example(row.id, row.lang, row.place, self.texts(row), gold)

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
        found = [self.example(row, self.gold(row, training=training)) for row in source.rows]
        labelled = [example for example in found if example.gold is not None]
        if not labelled:
            lack = "has no labelled rows" if found else "has no rows"
            raise CosyError(f"{source.name} {lack}. Check the data, or leave it out.")
        if skipped := len(found) - len(labelled):
            source.remarks["rows skipped for having no label"] += skipped
        source.remarks.update(remark for example in labelled for remark in self.remarks(example))
        return labelled

    def remarks(self, example: Example[Gold]) -> list[str]:
        """What a user would want counted about a labelled row."""
        is_blank = any(not text or text.isspace() for text in example.texts)
        return ["rows kept with an empty text"] if is_blank else []

    def learn_outputs(self, examples: Sequence[Example[Gold]]) -> None:
        """Take from the training examples what the model can answer, such as its labels."""

    def stratum(self, example: Example[Gold]) -> str:
        """The kind of example that a batch and a held-out sample must keep in proportion."""
        return ""
