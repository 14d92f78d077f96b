"""`cosy evaluate`, `predict`, `suggest` and `explain`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    report: Annotated[
        Path | None, Option(metavar="PAGE.html", help="Write a page of scores and confusions.")
    ] = None,
    errors: Annotated[
        Path | None, Option(metavar="FILE", help="Write the wrong rows as a sheet to correct.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the --errors file.")] = False,
    as_json: options.AsJson = False,
    labels: options.LabelMap = None,
    lang: options.Lang = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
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
        scores = cosy.load(model, parser=parser, device=device, precision=precision).evaluate(
            data,
            limit=limit,
            per_label=per_label,
            report=report,
            errors=errors,
            overwrite=overwrite,
            lang=lang,
            column=column,
            map_label=options.label_map(labels),
            encoding=encoding,
        )
    if not progress.speaks():
        return
    if as_json:
        print_json(scores, indent=2)
    else:
        print_report(scores)
    for path in filter(None, (report, errors)):
        progress.note(f"Wrote {path}.")


def predict(
    model: options.ModelFolder,
    file: options.InputFile = "-",
    *,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the rows and predictions: xlsx, csv, parquet or jsonl."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
    top_k: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Keep the N best scores, or add the N best answers."),
    ] = None,
    min_score: Annotated[
        float, Option(metavar="P", help="Leave the label or answer empty below this probability.")
    ] = 0.0,
    min_familiarity: Annotated[
        float, Option(metavar="X", help="Give no label to a row less familiar than this, 0 to 1.")
    ] = 0.0,
    cache: Annotated[bool, Option("--cache", help="Keep these texts' parses on disk.")] = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Print one line of JSON for each row, in order.

    \b
    echo 'Wo bleibt mein Paket?' | cosy predict model
    """
    from cosy.io.read.sources import file_names
    from cosy.io.write.sheets import check_sheet
    from cosy.runtime.answering import Wishes, answered, reader_for, write_answers

    inputs, column = file_names(file), options.column_names(columns)
    if out:
        check_sheet(out, inputs, overwrite=overwrite)
    loaded = cosy.load(model, parser=parser, device=device, precision=precision)
    wishes = Wishes(top_k, min_score, min_familiarity)
    rows = reader_for(loaded, lang, column, encoding=encoding).inputs(file)
    found = answered(loaded, rows, wishes, store=cache)
    if out:
        write_answers(out, loaded.task, found, wishes)
        progress.note(f"Wrote {out}.")
        return
    for row, prediction in found:
        print_json(prediction)
        if row.is_awaited:
            sys.stdout.flush()


def suggest(
    model: options.ModelFolder,
    data: Annotated[list[str], Argument(metavar="DATA...", help="Unlabelled rows, or lines.")],
    *,
    count: Annotated[int, Option(metavar="N", help="How many rows to pick.")],
    out: Annotated[Path, Option(metavar="FILE", help="The sheet: xlsx, csv, parquet or jsonl.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Pick the rows most worth labelling, and write them with the model's guess.

    \b
    cosy suggest model inbox.txt --count 100 --out to-label.xlsx
    """
    column = options.column_names(columns)
    loaded = cosy.load(model, parser=parser, device=device, precision=precision)
    rows = cosy.suggest(
        loaded,
        options.files(data) or [],
        count=count,
        out=out,
        overwrite=overwrite,
        lang=lang,
        column=column,
        encoding=encoding,
    )
    print(f"Wrote {len(rows):,} rows to {out}. Correct the guesses, and add it to --train.")


def explain(
    model: options.ModelFolder,
    file: options.InputFile = "-",
    *,
    out: Annotated[Path, Option(metavar="PAGE.html", help="The page to write.")],
    limit: Annotated[int, Option(metavar="N", help="Explain the first N rows.")] = 20,
    lang: options.Lang = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Draw each row's prediction and syntax, and how much each word's syntax matters.

    \b
    echo 'Wo bleibt mein Paket?' | cosy explain model --out why.html
    """
    from cosy.io.write.pages import check_page_name

    check_page_name(out, "--out")
    column = options.column_names(columns)
    loaded = cosy.load(model, parser=parser, device=device, precision=precision)
    cosy.explain(loaded, file, limit=limit, lang=lang, column=column, encoding=encoding).save(out)
    progress.note(f"Wrote {out}.")
