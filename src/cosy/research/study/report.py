"""Write a study's report as JSON, Markdown, LaTeX and one HTML page."""

import base64

from cosy.io.write import markup
from cosy.io.write.files import write_atomically
from cosy.io.write.json_text import json_text
from cosy.io.write.pages import render
from cosy.research.study.plots import plots_of_test
from cosy.research.study.results import StudyFolder
from cosy.research.study.summary import Summary
from cosy.research.study.tables import Table, arms_table, remarks, tables_of_test

_DEPARTURES = "Departures from the paper"


def write_report(summary: Summary, folder: StudyFolder) -> None:
    texts = {
        "json": json_text(summary, indent=1),
        "md": _markdown(summary),
        "tex": _latex(summary),
        "html": _html(summary),
    }
    for suffix, text in texts.items():
        write_atomically(folder.path / f"report.{suffix}", text)


def _tables(summary: Summary) -> list[Table]:
    tests = summary["tests"].items()
    return [*(t for name, test in tests for t in tables_of_test(name, test)), arms_table(summary)]


def _markdown(summary: Summary) -> str:
    text = markup.markdown_text
    blocks = [f"# {text(summary['title'])}", *map(text, remarks(summary))]
    for table in _tables(summary):
        blocks += [f"## {text(table.title)}", text(table.note), markup.markdown_table(table.rows)]
    if summary["departures"]:
        blocks += [f"## {_DEPARTURES}", "\n".join(f"- {text(d)}" for d in summary["departures"])]
    return "\n\n".join(blocks) + "\n"


def _latex(summary: Summary) -> str:
    blocks = [r"% Needs \usepackage{booktabs,adjustbox} and \usepackage[T1]{fontenc}."]
    for table in _tables(summary):
        caption = markup.latex_text(f"{table.title}. {table.note}")
        lines = [r"\begin{table*}", r"\centering", r"\begin{adjustbox}{max width=\textwidth}"]
        lines += [markup.latex_table(table.rows), r"\end{adjustbox}"]
        blocks.append("\n".join([*lines, rf"\caption{{{caption}}}", r"\end{table*}"]))
    return "\n\n".join(blocks) + "\n"


def _html(summary: Summary) -> str:
    tests = summary["tests"].items()
    sections = [(tables_of_test(name, test), plots_of_test(test)) for name, test in tests]
    return render(
        __package__,
        "report.html",
        to_base64=lambda text: base64.b64encode(text.encode()).decode(),
        numeric_columns=markup.numeric_columns,
        title=summary["title"],
        remarks=remarks(summary),
        sections=[*sections, ([arms_table(summary)], [])],
        departures=summary["departures"],
        departures_title=_DEPARTURES,
    )
