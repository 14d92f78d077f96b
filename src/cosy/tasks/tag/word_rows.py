"""Group the rows of a table that has one word a row into sentences."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from cosy import progress
from cosy.errors import CosyError
from cosy.io.read.origins import ArrowBatch, TableRow
from cosy.io.read.rows import Row

_MIN_WORD_FRACTION = 0.8


def are_word_rows(tagged: Sequence[Row]) -> bool:
    """Tell whether nearly all of the tagged rows are single words."""
    words = list(filter(_is_one_word, tagged))
    is_mostly_words = len(words) > max(1, _MIN_WORD_FRACTION * len(tagged))
    return is_mostly_words and any(row.required("tags") for row in words)


def _is_one_word(row: Row) -> bool:
    """Tell whether the row has one bare tag, where a sentence has a list or several."""
    tag = row.required("tags")
    if isinstance(tag, str):
        return len(tag.split()) < 2 and not tag.lstrip().startswith("[")
    return isinstance(tag, int | None)


def group_sentences(rows: Sequence[Row]) -> list[Row]:
    keys = list(_sentence_keys(rows))
    if len(set(keys)) == 1 and not rows[0].has("sentence_id"):
        raise CosyError(
            f"{rows[0].place}: each row is one word, and nothing says where a sentence ends. "
            "Pass --column sentence_id=NAME, or leave a blank row after each sentence."
        )
    rows[0].remarks[f"{progress.READ_AS}a row for each word"] = 0
    runs = groupby(zip(keys, rows, strict=True), key=lambda pair: pair[0])
    return [_sentence([row for _, row in run]) for _, run in runs]


def _sentence_keys(rows: Sequence[Row]) -> Iterator[str]:
    """Yield each row's sentence. Some tables name only its first word, or leave a gap after it."""
    column = next((name for name in ("sentence_id", "text", "id") if _groups(rows, name)), None)
    key = ""
    for index, row in enumerate(rows):
        if column and row.has(column) and (cell := row.required(column)) not in (None, ""):
            key = str(cell)
        elif not column and isinstance(fields := row.fields, TableRow):
            key = "" if isinstance(fields.origin, ArrowBatch) else str(fields.number - index)
        yield key


def _groups(rows: Sequence[Row], column: str) -> bool:
    """Tell whether a column could identify sentences rather than words."""
    cells = [str(row.required(column)) for row in rows if row.has(column)]
    if column == "sentence_id":
        return bool(cells)
    return sum(one == other for one, other in pairwise(cells)) > len(cells) / 3


def _sentence(words: Sequence[Row]) -> Row:
    for row in words:
        if not (row.has("tokens") and row.has("tags") and _is_one_word(row)):
            return row
    tokens, tags = ([row.required(column) for row in words] for column in ("tokens", "tags"))
    tokens = [token.strip() if isinstance(token, str) else token for token in tokens]
    has_tags = any(tag not in (None, "") for tag in tags)
    filled = ["O" if tag in (None, "") else str(tag).strip() for tag in tags]
    return words[0].with_values(tokens=tokens, tags=filled if has_tags else None)
