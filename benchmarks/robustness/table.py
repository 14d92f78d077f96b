"""Keeps the results, a line for each finished run, and makes their table."""

import json
import re
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from robustness.changes import CLEAN

CLEANING_OFF = "cleaning-off"  # clean rows, read by a model trained with `clean=False`
TITLES = {
    CLEAN: "Clean text: accuracy",
    "unicode": "Unicode forms and width",
    "invisible": "Invisible characters",
    "html": "HTML",
    "capitals": "Capitals",
    "accents": "No accents",
    "typos": "A typo in one word of ten",
    "signature": "Greeting, signature and footer",
    "reply": "Above a quoted reply",
    "forward": "In a forwarded mail",
    "end": "The point at the end",
    CLEANING_OFF: "Clean text, with `clean=False`",
}
SET_TITLES = {"massive": "MASSIVE", "sib200": "SIB-200"}
ENTRANTS = ("cosy", "linear")

_MARKED = re.compile(r"(<!-- robustness -->\n).*?(<!-- end -->)", re.DOTALL)


class Run(NamedTuple):
    set: str
    entrant: str
    change: str
    rows: int  # of each language


Results = dict[Run, dict[str, float]]  # the accuracy in each language


def read(path: Path) -> Results:
    records = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {Run(*(record[key] for key in Run._fields)): record["accuracy"] for record in records}


def append(path: Path, run: Run, accuracy: dict[str, float]) -> None:
    with path.open("a") as file:
        file.write(json.dumps(run._asdict() | {"accuracy": accuracy}) + "\n")


def markdown(results: Results, rows: int) -> str:
    """Return the clean accuracy, and below it the points that each change loses."""

    def cell(run: Run) -> str:
        baseline = run._replace(change=CLEAN)
        if run not in results or baseline not in results:
            return ""
        clean, changed = mean(results[baseline].values()), mean(results[run].values())
        return f"{clean if run == baseline else clean - changed:z.1f}"

    columns = [(name, entrant) for name in SET_TITLES for entrant in ENTRANTS]
    lines = [
        ["points of accuracy lost", *(f"{SET_TITLES[name]}, {who}" for name, who in columns)],
        ["---", *["---:"] * len(columns)],
    ]
    for change, title in TITLES.items():
        if any(cells := [cell(Run(*column, change, rows)) for column in columns]):
            lines.append([title, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def filled(page: str, table: str) -> str:
    """Return the page with the table between its markers, if it has them."""
    return _MARKED.sub(lambda match: f"{match[1]}\n{table}\n\n{match[2]}", page)
