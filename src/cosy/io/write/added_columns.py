"""Writes a copy of the user's workbook, with columns added to one sheet.

openpyxl drops the saved values of formulas, and most drawings, from a workbook that it loads and
saves. So the cells are put into the sheet's XML, and every other part is copied as it is.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat
from xml.sax.saxutils import escape

from openpyxl.utils import coordinate_to_tuple, get_column_letter

from cosy.io.read.origins import Worksheet
from cosy.io.write.json_text import as_text
from cosy.io.write.workbook import cell_text, is_exact_number

# The last column of the sheet's size and of its filter, which must take in the new ones.
_RANGE = re.compile(rb'(<(?:\w+:)?(?:dimension|autoFilter) ref="[A-Z]+)(\d+)(?::([A-Z]+)(\d+))?"')


@dataclass
class _Row:
    number: int
    prefix: str  # the XML namespace prefix of its elements
    width: int = 0  # up to its last cell with content
    end: int = 0  # the offset of its closing tag
    spare: list[tuple[int, int]] = field(default_factory=list)  # later cells' columns and offsets


def write_with_columns(path: Path, sheet: Worksheet, rows: Mapping[int, Sequence[object]]) -> None:
    """Write the workbook with the new cells, which `rows` gives by row number."""
    with (
        zipfile.ZipFile(io.BytesIO(sheet.workbook)) as old,
        zipfile.ZipFile(copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, _with_cells(content, rows) if name == sheet.part else content)
    path.write_bytes(copy.getbuffer())


def _with_cells(xml: bytes, added: Mapping[int, Sequence[object]]) -> bytes:
    rows = [row for row in _rows(xml) if row.width]
    width, parts, done = max(row.width for row in rows), [], 0
    for row in rows:
        if row.number in added:
            # Cells that have only a format would collide with the new ones.
            cut = next((offset for column, offset in row.spare if column > width), row.end)
            cells = "".join(_cells(row, width + 1, added[row.number]))
            parts += [xml[done:cut], cells.encode("ascii", "xmlcharrefreplace")]
            done = row.end
    last = get_column_letter(width + max(map(len, added.values()))).encode()
    return _RANGE.sub(
        lambda match: b'%s%s:%s%s"' % (match[1], match[2], last, match[4] or match[2]),
        b"".join([*parts, xml[done:]]),
    )


def _rows(xml: bytes) -> list[_Row]:
    parser, column = expat.ParserCreate(), 0
    rows: list[_Row] = []
    path: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal column
        path.append(tag.rpartition(":")[2])
        match path[1:]:
            case ["sheetData", "row"]:  # a row or cell with no address follows the one before
                number = attributes.get("r") or (rows[-1].number + 1 if rows else 1)
                rows.append(_Row(int(float(number)), tag.removesuffix("row")))
                column = 0
            case ["sheetData", "row", "c"]:
                address = attributes.get("r")
                column = coordinate_to_tuple(address)[1] if address else column + 1
                rows[-1].spare.append((column, parser.CurrentByteIndex))
            case ["sheetData", "row", "c", _]:
                rows[-1].width, rows[-1].spare = column, []

    def end(tag: str) -> None:
        if path[1:] == ["sheetData", "row"]:
            rows[-1].end = parser.CurrentByteIndex
        path.pop()

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.Parse(xml, True)
    return rows


def _cells(row: _Row, first: int, values: Sequence[object]) -> Iterator[str]:
    c, v, inline, t = (row.prefix + name for name in ("c", "v", "is", "t"))
    for column, value in enumerate(values, start=first):
        address = f"{get_column_letter(column)}{row.number}"
        if isinstance(value, bool):
            yield f'<{c} r="{address}" t="b"><{v}>{value:d}</{v}></{c}>'
        elif is_exact_number(value):
            yield f'<{c} r="{address}"><{v}>{value}</{v}></{c}>'
        elif text := escape(cell_text(as_text(value))):
            content = f'<{inline}><{t} xml:space="preserve">{text}</{t}></{inline}>'
            yield f'<{c} r="{address}" t="inlineStr">{content}</{c}>'
