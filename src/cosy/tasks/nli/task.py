"""Define `nli`, which classifies a premise and a hypothesis with a fixed set of labels."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from cosy import progress
from cosy.config.defaults import TaskDefaults
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.classify.metrics import ClassifyMetrics, Pairs
from cosy.tasks.classify.schema import NO_GOLD_MARKS, ClassifySchema, ClassifyState, label_name
from cosy.tasks.classify.task import Classify
from cosy.tasks.examples import Example
from cosy.tasks.labels import known_spelling, normalise_label
from cosy.tasks.metrics import Scored
from cosy.tasks.schema import TextOrPairState

THREE_WAY = ("entailment", "neutral", "contradiction")
TWO_WAY = ENTAILMENT, NOT_ENTAILMENT = "entailment", "not_entailment"

_NUMBERS = dict(zip("012", THREE_WAY, strict=True))
_SPELLINGS = _NUMBERS | {
    **dict(zip("enc", THREE_WAY, strict=True)),
    "contradictory": "contradiction",
    "non-entailment": NOT_ENTAILMENT,
}


class NliSchema(ClassifySchema):
    columns = Columns(
        aliases={
            "premise": ("sentence1", "text_a"),
            "hypothesis": ("sentence2", "text_b"),
            "label": ClassifySchema.columns.aliases["label"],
            "label_text": ("label_name",),
        },
        texts=(("premise", "hypothesis"),),
    )

    def texts(self, row: Row) -> tuple[str, ...]:
        return row.text("premise"), row.text("hypothesis")

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        """Prefer a label's name to its number, since data sets number them in several orders."""
        numbers, resolved = set(), []
        for row in rows:
            number = normalise_label(str(row.required("label"))).strip() if row.has("label") else ""
            if number in _NUMBERS and number not in row.label_map:
                if name := row.optional("label_text"):
                    row = row.with_values(label=name)
                else:
                    numbers.add(number)
            resolved.append(row)
        if numbers:
            progress.note("Reading labels as 0 entailment, 1 neutral, 2 contradiction.")
        if numbers == {"0", "1"}:
            rows[0].remarks[
                "no row has the label 2, contradiction. If 1 means entailment, pass "
                "--map-label 1=entailment --map-label 0=not_entailment"
            ] = 0
        return resolved

    def gold(self, row: Row, *, training: bool) -> str | None:
        name = label_name(row)
        if name is None or normalise_label(name) in NO_GOLD_MARKS:
            return None
        labels = self.scored_labels()
        known = _SPELLINGS.get(normalise_label(name)) or known_spelling(name, labels)
        if known not in labels:
            raise row.error(
                f"unknown label {quoted(name)}. The labels are {listed(self.labels or THREE_WAY)}. "
                "Read it as one of them with --map-label OLD=NEW."
            )
        return known

    def scored_labels(self) -> Collection[str]:
        return {*THREE_WAY, *TWO_WAY}

    def fit_state(self, examples: Sequence[Example[str]]) -> TextOrPairState:
        if not any(example.gold == NOT_ENTAILMENT for example in examples):
            return self.state.changed(labels=self.labels or THREE_WAY)
        if self.labels == THREE_WAY:
            raise CosyError(
                f"The model has no label {NOT_ENTAILMENT!r}. Use `cosy train --init MODEL`."
            )
        progress.note(f"Learning two labels: {listed(TWO_WAY)}.")
        return self.state.changed(labels=TWO_WAY)

    def normalise_labels(self, example: Example[str]) -> Example[str]:
        return example if example.gold in self.labels else replace(example, gold=NOT_ENTAILMENT)


class NliMetrics(ClassifyMetrics):
    def pairs(self, rows: Scored[str]) -> Pairs:
        """Merge neutral with contradiction if the rows or the model have only two labels."""
        pairs = super().pairs(rows)
        if not any(NOT_ENTAILMENT in pair for pair in pairs) and self.labels != TWO_WAY:
            return pairs
        return [(TWO_WAY[gold != ENTAILMENT], TWO_WAY[pred != ENTAILMENT]) for gold, pred in pairs]


class Nli(Classify):
    schema_type, metrics_type = NliSchema, NliMetrics
    initial_state = ClassifyState(needs_pair=True)
    unused_settings = ("pairs_apart", "label_names")
    defaults = TaskDefaults(predicts="labels", max_length=128)
