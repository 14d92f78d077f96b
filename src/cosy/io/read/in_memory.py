"""Turns the data that a Python caller passes into rows, with no format detection.

Other libraries' tables are recognised by their methods, so that none needs to be installed.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from cosy.errors import CosyError, listed, quoted
from cosy.io.read.file_lists import are_files
from cosy.io.read.hub_data import batch_rows, class_names_of_schema, dataset_rows
from cosy.io.read.languages import UNDETERMINED
from cosy.io.read.layouts.annotations import recognise_tools, tools_in
from cosy.io.read.row_factory import RowFactory
from cosy.io.read.rows import Record, Row
from cosy.io.read.runs import Run
from cosy.io.read.stretches import in_stretches, text_stretches


def rows_of(
    items: list[Any], factory: RowFactory, remarks: Counter[str], plain_text: bool
) -> Iterator[Row]:
    records = _records(items)
    if tools := tools_in(items):  # otherwise a rejected annotation would be read as a label
        records = recognise_tools(records, factory.columns, tools)
    return factory.rows(records, UNDETERMINED, remarks, plain_text)


def runs_of(items: list[Any], factory: RowFactory) -> Iterator[Run]:
    if _are_texts(items):
        records = text_stretches(items, _place)
    else:
        records = recognise_tools(in_stretches(_records(items), lambda: False), factory.columns)
    return factory.runs(records, UNDETERMINED, Counter())


def _place(index: int) -> str:
    return f"rows[{index}]"


def _records(items: list[Any]) -> Iterator[Record]:
    return ((_place(index), item) for index, item in enumerate(items))


def _are_texts(items: list[Any]) -> bool:
    return set(map(type, items)) == {str}


def with_answers(rows: Iterable[Row], answers: list[Any]) -> Iterator[Row]:
    """Give each row its answer from the `y` of scikit-learn's `(X, y)`."""
    for row, answer in zip(rows, answers, strict=True):
        names = row.columns.all_answers & row.columns.of_task.aliases.keys()
        yield row.with_values(**dict.fromkeys(names, answer))


def items_of(data: Any) -> list[Any]:
    """Return the items as plain Python values, with None for a missing value."""
    items = _items(data)
    return items if _are_texts(items) else list(map(_plain, items))


def inputs_and_answers(data: Any) -> tuple[list[Any], list[Any]] | None:
    """Return the items of scikit-learn's `(X, y)`, unless the data has another form."""
    if not (isinstance(data, tuple) and len(data) == 2 and all(map(_is_column, data))):
        return None
    inputs, answers = map(items_of, data)
    if are_files(inputs) and are_files(answers):
        return None
    if len(inputs) != len(answers):
        counts = f"{len(inputs):,} inputs and {len(answers):,} answers"
        raise CosyError(f"(X, y) has {counts}. Give one answer for each input.")
    return inputs, answers


def _is_column(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)


def _plain(value: Any, depth: int = 0) -> Any:
    is_nan = isinstance(value, float) and value != value
    if is_nan or type(value).__name__ in {"NAType", "NaTType"}:
        return None
    if depth:
        return str(value) if isinstance(value, str) else value
    if type(value).__module__ == "numpy":
        names = getattr(value.dtype, "names", None)
        value = dict(zip(names, value.tolist(), strict=True)) if names else value.tolist()
    if type(value) is dict:
        return {name: _plain(cell, 1) for name, cell in value.items()}
    return [_plain(cell, 1) for cell in value] if isinstance(value, list | tuple) else value


def _items(data: Any) -> list[Any]:
    if isinstance(data, Mapping):
        if hasattr(data, "with_format"):
            raise CosyError(f"This data set has the splits {listed(map(str, data))}. Pass one.")
        return _rows_of_columns(data) if _holds_columns(data) else [data]
    if hasattr(data, "features") and hasattr(data, "with_format"):
        return list(dataset_rows(data))
    if hasattr(data, "to_dicts"):  # Polars
        return list(data.to_dicts())
    if hasattr(data, "to_pylist"):  # Arrow
        if not hasattr(data, "schema"):
            return list(data.to_pylist())
        classes = class_names_of_schema(data.schema)
        batches = data.to_batches() if hasattr(data, "to_batches") else [data]
        return [row for batch in batches for row in batch_rows(batch, classes)]
    if hasattr(data, "notna"):  # pandas
        filled = data.astype(object).where(data.notna(), None)
        return list(filled.to_dict("records") if hasattr(data, "columns") else filled)
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise CosyError(f"Expected a file, a glob or rows, but got {quoted(data)}.")
    return list(data)


def _holds_columns(data: Mapping[Any, Any]) -> bool:
    """Tell a dictionary of columns from one row of tokens and tags, which also holds lists."""
    are_columns = bool(data) and all(_is_column(data[name]) for name in data)
    return are_columns and not any(isinstance(token, str) for token in data.get("tokens", ()))


def _rows_of_columns(data: Mapping[Any, Any]) -> list[Any]:
    columns = {name: list(data[name]) for name in data}
    if len(set(map(len, columns.values()))) > 1:
        raise CosyError(f"The columns {listed(columns)} differ in length. Make them the same.")
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
