"""Define the command `check`."""

from typing import Annotated, Any

from typer import Option

from cosy.cli import options
from cosy.cli.groups import LabelledReading
from cosy.cli.output import print_json, print_table
from cosy.progress import remark_line
from cosy.terminal import printable


def check(
    data: options.LabelledData,
    *,
    task: Annotated[str | None, Option(metavar="NAME", help=options.TASKS)] = None,
    target: options.Targets = None,
    as_json: options.AsJson = False,
    reading: LabelledReading,
) -> None:
    """Show what would be read from labelled data, without loading a model.

    
    cosy check train.csv test.*.csv --task classify
    """
    from cosy.tasks.joint.implied import implied_targets
    from cosy.tasks.registry import make_reader, make_task, resolve
    from cosy.tools.check import check_data

    targets = options.pairs(target, "--target") or None
    if not (task or targets):
        targets = implied_targets(make_reader(encoding=reading["encoding"]), data)
    data_task = make_task(resolve({"target": targets} | ({"task": task} if task else {})))
    reader = make_reader(**reading).for_columns(data_task.schema.columns)
    report = check_data(data_task, reader.sources(data, "train"))
    if as_json:
        print_json(report, indent=2)
    else:
        _print_findings(report, "spans" if task == "tag" else "rows" if task else "count")


def _print_findings(report: dict[str, Any], label_unit: str) -> None:
    counts = [[f["name"], f"{f['rows']:,}", f"{f['repeated_rows']:,}"] for f in report["files"]]
    total = [["all", f"{report['rows']:,}", ""]] if len(counts) > 1 else []
    print_table([["file", "rows", "repeated"], *counts, *total])
    for title, unit in {"language": "rows", "label": label_unit}.items():
        if amounts := report[f"{title}s"]:
            print()
            print_table([[title, unit], *([name, f"{n:,}"] for name, n in amounts.items())])
    lines = [
        remark_line(file["name"], remark, count)
        for file in report["files"]
        for remark, count in file["remarks"].items()
    ]
    lines += [
        f"Texts in both {' and '.join(shared['files'])}: {shared['texts']:,}."
        for shared in report["shared_texts"]
    ]
    print("", *map(printable, lines or ["Nothing was skipped, repaired or shared."]), sep="\n")
