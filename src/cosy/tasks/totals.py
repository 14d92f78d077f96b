"""The row of sums that people put under a spreadsheet."""

import math
import re
from collections.abc import Sequence

from cosy.io.read.rows import Row

_TITLE = re.compile(r"(grand |sub)?(total|sum|gesamt)\w{0,5}:?", re.IGNORECASE)


def ends_with_totals(rows: Sequence[Row]) -> bool:
    """A title such as `Total` could be a text, so some number must also be its column's sum."""
    if len(rows) < 2:
        return False
    cells = rows[-1].fields
    return any(
        isinstance(cell, str) and _TITLE.fullmatch(cell.strip()) for cell in cells.values()
    ) and any(
        math.isclose(total, sum(_number(row.fields.get(name)) for row in rows[:-1]), rel_tol=1e-3)
        for name, cell in cells.items()
        if (total := _number(cell))
    )


def _number(cell: object) -> float:
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return 0.0
