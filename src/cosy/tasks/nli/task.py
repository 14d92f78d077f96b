"""Natural language inference: classification of a pair, with known labels."""

from cosy import progress
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.classify.reading import label_name, loosely
from cosy.tasks.classify.task import Classify


class Nli(Classify):
    columns = Columns(
        aliases={
            "premise": ("sentence1",),
            "hypothesis": ("sentence2",),
            "label": Classify.columns.aliases["label"],
        },
        texts=(("premise", "hypothesis"),),
    )
    default_max_length = 128

    labels = ("entailment", "neutral", "contradiction")
    needs_pair = True
    _has_explained_numbers = False

    def texts(self, row: Row) -> tuple[str, ...]:
        return row.text("premise"), row.text("hypothesis")

    def gold(self, row: Row, *, training: bool) -> str | None:
        name = label_name(row)
        if name is None:
            return None
        if loosely(name) in {"0", "1", "2"}:
            if not self._has_explained_numbers:
                self._has_explained_numbers = True
                progress.note("Reading labels as 0 entailment, 1 neutral, 2 contradiction.")
            return self.labels[int(loosely(name))]
        return self.known_label("contradiction" if name.lower() == "contradictory" else name, row)
