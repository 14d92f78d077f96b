"""Writes text and tables in Markdown and LaTeX. Users' text never turns into markup."""

import re
from collections.abc import Sequence

from cosy.terminal import without_controls

Rows = Sequence[Sequence[str]]  # the first is the header

_NUMERIC = set("0123456789+-±.,% ")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$@]|:(?! )")  # a colon may start a link or an emoji
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # After `\\` or a rule, these would be read as its options.
    | {"[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "²": "$^2$"}
)


def numeric_columns(rows: Rows) -> list[bool]:
    """Return which columns are numeric. The first holds names, whatever they look like."""
    columns = enumerate(zip(*rows, strict=True))
    return [index > 0 and set("".join(cells[1:])) <= _NUMERIC for index, cells in columns]


def _one_line(text: str) -> str:
    return without_controls(" ".join(text.split()))


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def markdown_table(rows: Rows) -> str:
    header, *body = ([markdown_text(cell) for cell in row] for row in rows)
    rule = ["---:" if is_numeric else "---" for is_numeric in numeric_columns(rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *body))


def latex_text(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def latex_table(rows: Rows) -> str:
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    columns = "".join("r" if is_numeric else "l" for is_numeric in numeric_columns(rows))
    lines = [r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])
