"""Writes rows to an xlsx workbook."""

import datetime
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText

from cosy import progress
from cosy.io.read.rows import TypedCell
from cosy.io.write.json_text import as_text

_MOST_ROWS, _MOST_CHARACTERS, _MOST_EXACT = 1_048_575, 32_767, 10**15  # the format's own limits
# What XML cannot hold or would change, and what would be taken for an escape of that.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(path: Path, header: Sequence[str], table: Iterable[Sequence[object]]) -> None:
    book, cut = openpyxl.Workbook(write_only=True), 0

    def new_sheet() -> Any:
        sheet: Any = book.create_sheet()
        sheet.freeze_panes = "A2"
        sheet.append([_cell(sheet, name) for name in header])
        return sheet

    content = io.BytesIO()
    try:
        sheet = new_sheet()
        for index, values in enumerate(table):
            sheet = new_sheet() if index and index % _MOST_ROWS == 0 else sheet
            sheet.append([_cell(sheet, value) for value in values])
            cut += sum(len(value) > _MOST_CHARACTERS for value in values if isinstance(value, str))
        for sheet in book.worksheets:
            sheet.close()
    except BaseException:
        _abandon(book)
        raise
    # After a failed write openpyxl leaves its archive open, which fails again when collected.
    book.save(content)
    path.write_bytes(content.getbuffer())
    if cut:
        progress.warn(
            f"Cells cut to the {_MOST_CHARACTERS:,} characters of xlsx: {cut:,}. CSV cuts none."
        )


def _abandon(book: Any) -> None:
    """Close each sheet's temporary file, which would report a full disk when garbage collected."""
    for sheet in book.worksheets:
        for stream in filter(None, (sheet._rows, sheet._writer)):
            with suppress(OSError, ValueError):
                stream.close()


def cell_text(text: str) -> str:
    """Escape a text for a sheet's XML. An escape counts as one character towards the limit."""
    return _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text[:_MOST_CHARACTERS])


def is_exact_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < _MOST_EXACT


def _cell(sheet: Any, value: Any) -> Any:
    cell = WriteOnlyCell(sheet)
    is_date = isinstance(value, datetime.date) and not getattr(value, "tzinfo", None)
    if isinstance(value, TypedCell):
        cell.value, cell.number_format = value.value, value.number_format
    elif is_exact_number(value) or is_date:
        cell.value = value
    elif text := cell_text(as_text(value)):
        # openpyxl would cut a plain string whose escapes take it past the limit.
        cell.value = text if len(text) <= _MOST_CHARACTERS else CellRichText(text)
        cell.data_type = "s"  # never a formula, whatever it starts with
    return cell
