"""Print results on standard output."""

import sys
from typing import Any

from rich.cells import cell_len

from cosy.io.write.json_text import json_text
from cosy.io.write.markup import numeric_columns
from cosy.terminal import printable

_CHANGES_SHOWN, _CELL = 5, 60


def print_json(value: object, indent: int | None = None) -> None:
    sys.stdout.write(json_text(value, indent))


def print_table(rows: list[list[str]]) -> None:
    """Print a plain table that is never wrapped or truncated, with numbers aligned right."""
    columns: list[list[str]] = []
    for is_numeric, *column in zip(numeric_columns(rows), *rows, strict=True):
        cells = list(map(printable, column))
        width = max(map(cell_len, cells))
        padding = [(cell, " " * (width - cell_len(cell))) for cell in cells]
        columns.append([gap + cell if is_numeric else cell + gap for cell, gap in padding])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def print_report(report: dict[str, Any]) -> None:
    from cosy.runtime.evaluation.tables import extra_tables, unknown_languages_note
    from cosy.runtime.report import calibration_table, label_table, language_table

    if "languages" in report:
        print_table(language_table(report))
    if "scorer" in report:
        print(f"scorer: {report['scorer']}")
    if shares := report.get("fallback"):
        listed = ", ".join(f"{printable(lang)} {share:.0f}%" for lang, share in shares.items())
        print(f"rows that the fallback answered: {listed}")
    if "calibration" in report:
        print("\nAccuracy and coverage, if only rows with a high enough score are answered:")
        print_table(calibration_table(report))
    if "labels" in report:
        print()
        print_table(label_table(report))
    for index, (title, rows, notes) in enumerate(extra_tables(report)):
        print(f"\n{title}:" if index or "languages" in report else f"{title}:")
        print_table(rows)
        for note in notes:
            print(printable(note))
    if "against" in report:
        _print_changes(report["against"])
    if warning := unknown_languages_note(report):
        print(f"\n{printable(warning)}")
    for column, own in report.get("targets", {}).items():
        print(f"\nThe target {printable(column)}:")
        print_report(own)


def _print_changes(against: dict[str, Any]) -> None:
    for kind in ("broken", "fixed"):
        if rows := against[kind]:
            is_cut = len(rows) > _CHANGES_SHOWN
            rest = f", the first {_CHANGES_SHOWN} of {len(rows):,} (--json has all)" * is_cut
            print(f"\n{kind.capitalize()} rows{rest}:")
            table = [["language", "old", "new", "text"]]
            for row in rows[:_CHANGES_SHOWN]:
                cells = [row["lang"], row["old"], row["new"], row["texts"][-1]]
                table.append([c if len(c) <= _CELL else f"{c[:_CELL]}…" for c in cells])
            print_table(table)


def print_teaching(training: dict[str, Any]) -> None:
    """Print what a run with a teacher can measure without labels."""
    from cosy.runtime.report import pool_table
    from cosy.runtime.static_report import agreement_table, outlook

    if compared := training.get("teacher"):
        table = [["", "MB", "rows a second"]]
        for name in ("teacher", "student"):
            table.append([name, *(f"{value or 0:,.0f}" for value in compared[name].values())])
        print_table(table)
        print()
        print_table(agreement_table(compared))
        print(*outlook(compared), "", sep="\n")
    elif record := training.get("unlabelled"):
        print("On the unlabelled rows, before and after learning from them:")
        print_table(pool_table(record))
        print()
