"""Rows with labelled spans."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

from pydantic import Field, FiniteFloat

from cosy.errors import CosyError, RowError, listed, quoted
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.layouts.spacy import SpanGroups
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, from_cell, is_list
from cosy.tasks.examples import Example
from cosy.tasks.labels import distinct_labels, known_spelling, label_text, rarest
from cosy.tasks.offsets import CHARACTERS, countings
from cosy.tasks.platt import Platt
from cosy.tasks.schema import Schema
from cosy.tasks.state import TaskState
from cosy.tasks.tag.given_spans import Given, given_spans, misfits, placed, tidied
from cosy.tasks.tag.priors import SpanPriors
from cosy.tasks.tag.schemes import joined, places_in, tagged_runs
from cosy.tasks.tag.spans import Span, Spans
from cosy.tasks.tag.word_rows import are_words, sentences

_COUNTED_IN = "counted_in"
_TOKEN_OFFSETS = (
    "the spans seem to count tokens, and may end at their last token or after it. Give offsets "
    "in characters, or a tag for each token."
)


class TagState(TaskState):
    calibration: tuple[FiniteFloat, FiniteFloat]  # Platt's
    span_priors: SpanPriors = SpanPriors()
    label_counts: dict[str, int] = Field(default={}, exclude=True)  # in this run's training rows

    def uncalibrated(self) -> Self:
        return self.changed(calibration=Platt())


class TagSchema(Schema[Spans]):
    state: TagState
    columns = Columns(
        aliases={
            "text": ("sentence",),
            "tokens": ("words", "tokenized_text", "word", "token"),
            "spans": ("entities", "label", "labels"),
            "tags": ("ner_tags", "ner", "slots", "labels", "label", "tag", "ner_tag"),
        },
        texts=(("text",), ("tokens",)),
        answer="spans",
        answer_kind="spans",
        has_word_tags=True,
    )

    def texts(self, row: Row) -> tuple[str, ...]:
        """The row's own text, unless its tags belong to tokens that do not spell it."""
        if row.has("tokens") and not row.has("text"):
            return (joined(_words(row, "tokens")),)
        text = row.text("text")
        if _has_tags(row) and places_in(text, tokens := _words(row, "tokens")) is None:
            return (joined(tokens),)
        return (text,)

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        if are_words(list(filter(_has_tags, rows))):
            return sentences(rows)
        rows = _with_one_group(rows)
        self._refuse_token_offsets(rows)
        return _with_countings(rows)

    def _refuse_token_offsets(self, rows: list[Row]) -> None:
        """Offsets that all fit the tokens, and fit the text badly, may count either."""
        signs, count = 0, 0
        for row in rows:
            with suppress(RowError):
                if row.has("tokens") and not _has_tags(row) and (spans := _given(row)):
                    length = len(_words(row, "tokens"))
                    if any(span.end > length or span.text for span in spans):
                        return
                    signs += misfits(spans, self.texts(row)[0], int)
                    signs += sum(span.start == span.end for span in spans)
                    count += len(spans)
        if 2 * signs > count:
            raise CosyError(f"{rows[0].place} and below: {_TOKEN_OFFSETS}")

    def gold(self, row: Row, *, training: bool) -> Spans | None:
        (text,) = self.texts(row)
        spans = _from_tags(row, text) if _has_tags(row) else _from_offsets(row, text)
        return None if spans is None else self._spelled(tidied(spans, text, row))

    def _spelled(self, spans: Spans) -> Spans:
        return tuple(span._replace(label=known_spelling(span.label, self.labels)) for span in spans)

    def gold_cells(self, example: Example[Spans]) -> dict[str, object]:
        text, spans = example.texts[0], example.gold or ()
        return {"spans": [{"text": text[s.start : s.end], **s._asdict()} for s in spans]}

    def fit_state(self, examples: Sequence[Example[Spans]]) -> TagState:
        counts = Counter(name for example in examples for name in self.labels_of(example))
        if not (labels := self.labels or distinct_labels(counts)):
            raise CosyError("No training row has a span. Check the 'spans' or 'tags' column.")
        state = self.state.changed(labels=labels, label_counts=counts)
        spelled = list(map(replace(self, state=state).normalise_labels, examples))
        return state.changed(span_priors=state.span_priors.updated(spelled))

    def normalise_labels(self, example: Example[Spans]) -> Example[Spans]:
        return replace(example, gold=self._spelled(example.gold or ()))

    def labels_of(self, example: Example[Spans]) -> Sequence[str]:
        return [span.label for span in example.gold or ()]

    def stratum(self, example: Example[Spans]) -> str:
        return rarest(self.labels_of(example), self.state.label_counts)


def _with_one_group(rows: list[Row]) -> list[Row]:
    """Of spaCy's entities and groups of spans, the one that the file uses."""
    cells = [row.required("spans") if row.has("spans") else None for row in rows]
    groups = [cell for cell in cells if isinstance(cell, SpanGroups)]
    names = list(dict.fromkeys(name for own in groups for name in own if own[name]))
    if any((own.get(name) or []) != (own.get(names[0]) or []) for own in groups for name in names):
        raise CosyError(
            f"{rows[0].place}: the spans may be those in {listed(names, 6)}. "
            f"Choose one, as in --column {quoted(f'spans={names[-1]}')}."
        )
    return [
        row.with_values(spans=(names and cell.get(names[0])) or [])
        if isinstance(cell, SpanGroups)
        else row
        for row, cell in zip(rows, cells, strict=True)
    ]


def _with_countings(rows: list[Row]) -> list[Row]:
    """A row often fits several ways of counting offsets. The source's other rows decide."""
    gains: Counter[str] = Counter()
    for row in rows:
        with suppress(RowError):
            if not _has_tags(row) and len(ways := countings(text := row.text("text"))) > 1:
                spans = _given(row) or []
                signs = {name: misfits(spans, text, count) for name, count in ways.items()}
                gains.update({name: signs[CHARACTERS] - own for name, own in signs.items()})
    return [row.with_values(**{_COUNTED_IN: gains}) for row in rows] if gains else rows


def _has_tags(row: Row) -> bool:
    """`labels` may name either. With tokens beside it and no other spans, it holds tags."""
    if not (row.has("tokens") and row.has("tags")) or "spans" in row.columns.renames:
        return False
    has_spans = row.has("text") and row.name_of("spans") in {"spans", "entities"}
    return "tags" in row.columns.renames or not has_spans


def _words(row: Row, column: str) -> list[str]:
    cell = from_cell(row.required(column))
    words = cell.split() if isinstance(cell, str) else as_list(cell)
    if odd := [word for word in words if not isinstance(word, str | int | float)]:
        raise row.error(f"{column!r} holds {quoted(odd[0])}, but must be a list of texts.")
    return list(map(str, words))


def _from_tags(row: Row, text: str) -> list[Span] | None:
    if isinstance(cell := row.required("tags"), str | None) and not cell:
        return None
    items = as_list(from_cell(cell))
    holds_spans = all(is_list(item) for item in items)
    if holds_spans and column_key(row.name_of("tokens")) == "tokenized_text":
        return _from_gliner(items, row, text)
    if holds_spans and items:
        raise row.error(_TOKEN_OFFSETS)
    tokens, tags = _words(row, "tokens"), _words(row, "tags")
    if len(tags) != len(tokens):
        raise row.error(f"it has {len(tokens)} tokens and {len(tags)} tags. Give each token one.")
    tags = [row.label_map.get(tag, tag) for tag in tags]
    if numbers := [tag for tag in tags if tag.lstrip("-").isdecimal()]:
        raise row.error(
            f"the tag {numbers[0][:20]} has no name. Name each, as in --map-label 0=O "
            "--map-label 1=B-PER, or give the data set's Parquet file."
        )
    places = places_in(text, tokens) or []
    named = [(first, last, label_text(label, row)) for first, last, label in tagged_runs(tags)]
    return [Span(places[first][0], places[last][1], name) for first, last, name in named if name]


def _from_gliner(items: list[object], row: Row, text: str) -> list[Span]:
    """Its spans count tokens, and include their last."""
    places, spans = places_in(text, _words(row, "tokens")) or [], given_spans(items, row)
    if past := [span.end for span in spans if span.end >= len(places)]:
        raise row.error(
            f"a span ends at token {past[0]}, and the last is {len(places) - 1}. "
            "In GLiNER's layout, a span includes its last token."
        )
    return [
        Span(places[span.start][0], places[span.end][1], label)
        for span in spans
        for label in span.labels
    ]


def _given(row: Row) -> list[Given] | None:
    """An empty cell of a table has no spans, as Label Studio writes it. Null is unlabelled."""
    cell = from_cell(row.required("spans"))
    if cell is None:
        return None
    return [] if isinstance(cell, str) and not cell.strip() else given_spans(cell, row)


def _from_offsets(row: Row, text: str) -> list[Span] | None:
    if not (spans := _given(row)):
        return None if spans is None else []
    ways, gains = countings(text), row.settled.get(_COUNTED_IN)
    usual = gains if isinstance(gains, Counter) else Counter()
    way = min(ways, key=lambda name: (misfits(spans, text, ways[name]), -usual[name]))
    if way != CHARACTERS:
        row.remarks[f"rows whose offsets were counted in {way}"] += 1
    return [
        Span(*placed(span, text, ways[way], row), label) for span in spans for label in span.labels
    ]
