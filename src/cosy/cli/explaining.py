"""Define the command `explain`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.groups import Loading, Reading
from cosy.cli.output import print_json
from cosy.terminal import printable

if TYPE_CHECKING:
    from cosy.tasks.task import Task
    from cosy.tools.explain.reasons import ExplainedRow

_DEFAULT_ROWS = 20
_LIMIT = f"Explain the first N rows. Default: {_DEFAULT_ROWS}, or all of them with --json alone."


def explain(
    model: options.ModelFolder,
    file: options.InputFile = "-",
    *,
    out: Annotated[Path | None, Option(metavar="PAGE.html", help="The page to write.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each row.")] = False,
    train: Annotated[
        list[str] | None, Option(metavar="DATA...", help="Show the nearest of these labelled rows.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help=_LIMIT)] = None,
    reading: Reading,
    loading: Loading,
) -> None:
    """Show the words that decided each prediction, and the fewest that would change it.

    \b
    echo 'Wo bleibt mein Paket?' | cosy explain model --out why.html
    """
    from cosy.io.write.pages import check_page_name
    from cosy.tools.explain.reasons import explain_rows

    if out:
        check_page_name(out, "--out")
    if limit is None and (out or not as_json):
        limit = _DEFAULT_ROWS
    loaded = cosy.load(model, **loading)
    keywords: dict[str, Any] = reading | {"train": options.files(train), "limit": limit}
    if out:
        explanation = cosy.explain(loaded, file, **keywords)
        explanation.save(out)
        progress.note(f"Wrote {out}.")
        for result in explanation.rows if as_json else ():
            print_json(result)
        return
    with progress.hidden() if sys.stdout.isatty() else nullcontext():  # a bar would cut the lines
        for row in explain_rows(loaded, file, **keywords):
            if as_json:
                print_json(row.as_json())
            else:
                print(*map(printable, _summary(loaded.task, row)), sep="\n")
            sys.stdout.flush()


def _summary(task: "Task[Any]", row: "ExplainedRow") -> list[str]:
    from cosy.tools.explain.decisions import of_target
    from cosy.tools.explain.reasons import heaviest

    title, lines = f"Row {row.prediction['id']}", []
    if row.example is None:
        return [f"{title} has no prediction. {row.prediction['error']}"]
    for target, part in task.parts.items():
        found = of_target(row.prediction, target)
        weights = (f"{word['text']} {word['weight']:+.3g}" for word in heaviest(found["words"]))
        lines.append(f"{title}{f', {target}' if target else ''}: {part.decoder.headline(found)}")
        lines.append(f"  words: {', '.join(weights) or 'none'}")
        if other := found["counterfactual"]:
            removed = ", ".join(word["text"] for word in other["words"])
            lines.append(f"  without {removed}: {part.decoder.headline(other)}")
    lines += [f"  near {near['place']} ({near['similarity']:.2f})" for near in row.nearest or ()]
    return lines + [f"  {note}" for note in row.notes]
