"""Reads the records of an xlsx workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from cosy.errors import CosyError, first_line, listed
from cosy.io.read import limits
from cosy.io.read.columns import Columns
from cosy.io.read.files import OpenFile
from cosy.io.read.origins import Worksheet
from cosy.io.read.rows import Record, TypedCell
from cosy.io.read.tables import ROWS_TO_INSPECT, Cells, find_layout, table_records

_ZERO_PADDED = re.compile("0+")
_MOST_SHEET_ROWS = 1_048_576  # the format's own limit


def workbook_records(file: OpenFile, columns: Columns) -> Iterator[Record]:
    content = file.stream.read()
    try:
        with zipfile.ZipFile(stream := io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check_expansion(file.name, len(content), size)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(book):
            yield from _records(book, content, file, columns)
    except CosyError:
        raise
    except Exception as error:  # openpyxl may raise anything for a damaged file
        raise CosyError(
            f"{file.name} is not a whole xlsx workbook ({first_line(error)}). "
            "Save it again; if it is an archive, unpack it."
        ) from None


def _records(book: Any, content: bytes, file: OpenFile, columns: Columns) -> Iterator[Record]:
    """Read the one visible sheet that has known columns. Two might be train and test."""
    tables = []
    for sheet in book.worksheets:
        rows = _rows(sheet)
        opening = list(islice(rows, ROWS_TO_INSPECT))
        width = max(map(len, opening), default=0)
        layout = find_layout([_padded(cells, width) for cells in opening], columns)
        if layout.names and sheet.sheet_state == "visible":
            tables.append((sheet.title, layout, chain(opening, rows)))
    headed = [table for table in tables if table[1].is_certain and table[1].rows_before]
    chosen = headed or [table for table in tables if table[1].is_certain] or tables[:1]
    if len(chosen) > 1:
        raise CosyError(
            f"{file.name} has rows in the sheets {listed(table[0] for table in chosen)}. "
            "Save each as a separate file."
        )
    for title, layout, cells_of_rows in chosen:
        if len(tables) > 1:
            file.remarks[f"only the sheet {title!r} was read"] = 0
        placed = (
            (f"{file.name}, sheet {title!r}, row {number}", _padded(cells, len(layout.names)))
            for number, cells in enumerate(cells_of_rows, start=1)
            if number > layout.rows_before
        )
        # Excel refuses a template, or a workbook with macros, under the name of a plain one.
        can_grow = layout.rows_before and file.suffix not in {".xlsm", ".xltx", ".xltm"}
        part = book[title]._worksheet_path
        origin = Worksheet(content, part, layout.rows_before) if can_grow else None
        yield from table_records(
            placed, layout, columns, file.remarks, origin, has_separators=False
        )


def _rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
    for row in islice(sheet.iter_rows(), _MOST_SHEET_ROWS):
        cells = list(map(_typed_cell, row))
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _padded(cells: Cells, width: int) -> Cells:
    return cells + [""] * (width - len(cells))


def _typed_cell(cell: Any) -> str:
    if isinstance(cell.value, str | None):
        return unescape(cell.value or "")
    typed = TypedCell(_shown(cell))
    typed.value, typed.number_format = cell.value, cell.number_format
    return typed


def _shown(cell: Any) -> str:
    """Return a cell that is not text as a CSV file would hold it."""
    match cell.value:
        case bool(truth):
            return str(truth).lower()
        case int() | float() as number:
            digits = len(cell.number_format) if _ZERO_PADDED.fullmatch(cell.number_format) else 0
            return str(number).removesuffix(".0").zfill(digits)
        case datetime.datetime() as moment:
            return str(moment).removesuffix(" 00:00:00")
        case other:
            return str(other)
