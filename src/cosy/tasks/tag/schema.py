"""Read rows that have labelled spans, given as offsets or as a tag for each token."""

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
from cosy.tasks.cells import as_list, is_list, parse_cell
from cosy.tasks.examples import Example
from cosy.tasks.labels import distinct_labels, known_spelling, label_text
from cosy.tasks.offsets import CHARACTERS, offset_converters
from cosy.tasks.platt import Platt
from cosy.tasks.schema import Schema, rarest
from cosy.tasks.state import TaskState
from cosy.tasks.tag.given_spans import RawSpan, clean_spans, locate_span, mismatches, read_spans
from cosy.tasks.tag.priors import SpanPriors
from cosy.tasks.tag.schemes import join_tokens, spans_from_tags, token_offsets
from cosy.tasks.tag.spans import Span, Spans
from cosy.tasks.tag.word_rows import are_word_rows, group_sentences

_UNIT_VOTES = "counted_in"
_TOKEN_OFFSETS = (
    "the spans seem to count tokens, and may end at their last token or after it. Give offsets "
    "in characters, or a tag for each token."
)


class TagState(TaskState):
    calibration: tuple[FiniteFloat, FiniteFloat]  # Platt scaling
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
        """Return the row's text, or its joined tokens if they are tagged and do not spell it."""
        if row.has("tokens") and not row.has("text"):
            return (join_tokens(_words(row, "tokens")),)
        text = row.text("text")
        if _has_tags(row) and token_offsets(text, tokens := _words(row, "tokens")) is None:
            return (join_tokens(tokens),)
        return (text,)

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        if are_word_rows(list(filter(_has_tags, rows))):
            return group_sentences(rows)
        rows = _with_one_group(rows)
        self._refuse_token_offsets(rows)
        return _with_offset_units(rows)

    def _refuse_token_offsets(self, rows: list[Row]) -> None:
        """Refuse offsets that all fit the tokens and fit the text badly, as they are ambiguous."""
        signs, count = 0, 0
        for row in rows:
            with suppress(RowError):
                if row.has("tokens") and not _has_tags(row) and (spans := _raw_spans(row)):
                    length = len(_words(row, "tokens"))
                    if any(span.end > length or span.text for span in spans):
                        return
                    signs += mismatches(spans, self.texts(row)[0], int)
                    signs += sum(span.start == span.end for span in spans)
                    count += len(spans)
        if 2 * signs > count:
            raise CosyError(f"{rows[0].place} and below: {_TOKEN_OFFSETS}")

    def gold(self, row: Row, *, training: bool) -> Spans | None:
        (text,) = self.texts(row)
        spans = _from_tags(row, text) if _has_tags(row) else _from_offsets(row, text)
        return None if spans is None else self._normalised(clean_spans(spans, text, row))

    def _normalised(self, spans: Spans) -> Spans:
        return tuple(span._replace(label=known_spelling(span.label, self.labels)) for span in spans)

    def gold_cells(self, example: Example[Spans]) -> dict[str, object]:
        text, spans = example.texts[0], example.gold or ()
        return {"spans": [{"text": text[s.start : s.end], **s._asdict()} for s in spans]}

    def fit_state(self, examples: Sequence[Example[Spans]]) -> TagState:
        counts = Counter(name for example in examples for name in self.labels_of(example))
        if not (labels := self.labels or distinct_labels(counts)):
            raise CosyError("No training row has a span. Check the 'spans' or 'tags' column.")
        state = self.state.changed(labels=labels, label_counts=counts)
        normalised = list(map(replace(self, state=state).normalise_labels, examples))
        return state.changed(span_priors=state.span_priors.updated(normalised))

    def normalise_labels(self, example: Example[Spans]) -> Example[Spans]:
        return replace(example, gold=self._normalised(example.gold or ()))

    def labels_of(self, example: Example[Spans]) -> Sequence[str]:
        return [span.label for span in example.gold or ()]

    def stratum(self, example: Example[Spans]) -> str:
        return rarest(self.labels_of(example), self.state.label_counts)


def _with_one_group(rows: list[Row]) -> list[Row]:
    """Choose, among spaCy's entities and span groups, the one that the file uses."""
    cells = [row.required("spans") if row.has("spans") else None for row in rows]
    groups = [cell for cell in cells if isinstance(cell, SpanGroups)]
    names = list(dict.fromkeys(name for group in groups for name in group if group[name]))
    if any((g.get(name) or []) != (g.get(names[0]) or []) for g in groups for name in names):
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


def _with_offset_units(rows: list[Row]) -> list[Row]:
    """Let the whole source vote on the unit of offsets, since one row often fits several."""
    votes: Counter[str] = Counter()
    for row in rows:
        with suppress(RowError):
            if not _has_tags(row) and len(units := offset_converters(text := row.text("text"))) > 1:
                spans = _raw_spans(row) or []
                scores = {name: mismatches(spans, text, unit) for name, unit in units.items()}
                votes.update({name: scores[CHARACTERS] - score for name, score in scores.items()})
    return [row.with_values(**{_UNIT_VOTES: votes}) for row in rows] if votes else rows


def _has_tags(row: Row) -> bool:
    """Tell whether a row has token tags. `labels` holds tags if there are no other spans."""
    if not (row.has("tokens") and row.has("tags")) or "spans" in row.columns.renames:
        return False
    has_spans = row.has("text") and row.name_of("spans") in {"spans", "entities"}
    return "tags" in row.columns.renames or not has_spans


def _words(row: Row, column: str) -> list[str]:
    cell = parse_cell(row.required(column))
    words = cell.split() if isinstance(cell, str) else as_list(cell)
    if invalid := [word for word in words if not isinstance(word, str | int | float)]:
        raise row.error(f"{column!r} holds {quoted(invalid[0])}, but must be a list of texts.")
    return list(map(str, words))


def _from_tags(row: Row, text: str) -> list[Span] | None:
    if isinstance(cell := row.required("tags"), str | None) and not cell:
        return None
    items = as_list(parse_cell(cell))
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
    offsets = token_offsets(text, tokens) or []
    named = [(first, last, label_text(label, row)) for first, last, label in spans_from_tags(tags)]
    return [Span(offsets[first][0], offsets[last][1], name) for first, last, name in named if name]


def _from_gliner(items: list[object], row: Row, text: str) -> list[Span]:
    """Read GLiNER's spans, which count tokens and include their last token."""
    offsets, spans = token_offsets(text, _words(row, "tokens")) or [], read_spans(items, row)
    if past := [span.end for span in spans if span.end >= len(offsets)]:
        raise row.error(
            f"a span ends at token {past[0]}, and the last is {len(offsets) - 1}. "
            "In GLiNER's layout, a span includes its last token."
        )
    return [
        Span(offsets[span.start][0], offsets[span.end][1], label)
        for span in spans
        for label in span.labels
    ]


def _raw_spans(row: Row) -> list[RawSpan] | None:
    """Read the spans. An empty cell has none, as Label Studio writes it. Null is unlabelled."""
    if (cell := parse_cell(row.required("spans"))) is None:
        return None
    return [] if isinstance(cell, str) and not cell.strip() else read_spans(cell, row)


def _from_offsets(row: Row, text: str) -> list[Span] | None:
    if not (spans := _raw_spans(row)):
        return None if spans is None else []
    if row.is_joined("text") and not all(span.text for span in spans):
        raise row.error(
            "its text joins several columns, so offsets alone are ambiguous. "
            'Give each span its "text" too.'
        )
    units, votes = offset_converters(text), row.settled.get(_UNIT_VOTES)
    source_votes = votes if isinstance(votes, Counter) else Counter()
    unit = min(units, key=lambda name: (mismatches(spans, text, units[name]), -source_votes[name]))
    if unit != CHARACTERS:
        row.remarks[f"rows whose offsets were counted in {unit}"] += 1
    return [Span(*locate_span(s, text, units[unit], row), name) for s in spans for name in s.labels]
