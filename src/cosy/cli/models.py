"""`cosy evaluate`, `predict` and `explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.output import print_json, print_report


def evaluate(
    model: options.ModelFolder,
    data: options.LabelledData,
    *,
    limit: options.SampleLimit = None,
    per_label: Annotated[
        bool, Option("--per-label", help="Add each label's precision, recall and confusion.")
    ] = False,
    as_json: options.AsJson = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Score a model, language by language.

    \b
    cosy evaluate model test.*.jsonl --per-label
    """
    from cosy.runtime.launch import launched_group

    column = options.column_names(columns)
    with launched_group(device):
        report = cosy.load(model, parser=parser, device=device, precision=precision).evaluate(
            data, limit=limit, per_label=per_label, lang=lang, column=column
        )
    if not progress.speaks():
        return
    if as_json:
        print_json(report, indent=2)
    else:
        print_report(report)


def predict(
    model: options.ModelFolder,
    file: options.InputFile = "-",
    *,
    top_k: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Keep the N best scores, or add the N best answers."),
    ] = None,
    min_score: Annotated[
        float, Option(metavar="P", help="Leave the label or answer empty below this probability.")
    ] = 0.0,
    cache: Annotated[bool, Option("--cache", help="Keep these texts' parses on disk.")] = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Print one line of JSON for each row, in order.

    \b
    echo 'Wo bleibt mein Paket?' | cosy predict model
    """
    rows = options.reader(lang, columns).inputs(file)
    loaded = cosy.load(model, parser=parser, device=device, precision=precision)
    for prediction in loaded.stream(map(loaded.task.example, rows), top_k, min_score, store=cache):
        print_json(prediction)


def explain(
    model: options.ModelFolder,
    file: options.InputFile = "-",
    *,
    out: Annotated[Path, Option(metavar="PAGE.html", help="The page to write.")],
    limit: Annotated[int, Option(metavar="N", help="Explain the first N rows.")] = 20,
    lang: options.Lang = None,
    columns: options.Columns = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Draw each row's prediction and syntax, and how much each word's syntax matters.

    \b
    echo 'Wo bleibt mein Paket?' | cosy explain model --out why.html
    """
    if out.suffix.lower() not in {".html", ".htm"}:  # a slip must not write over the data
        raise cosy.CosyError(f"--out is {out}, but must end in .html.")
    column = options.column_names(columns)
    loaded = cosy.load(model, parser=parser, device=device, precision=precision)
    cosy.explain(loaded, file, limit=limit, lang=lang, column=column).save(out)
    progress.note(f"Wrote {out}.")
