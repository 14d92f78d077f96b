"""Define the commands `evaluate`, `predict` and `suggest`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.groups import LabelledReading, Loading, Reading
from cosy.cli.output import print_json, print_report


def evaluate(
    model: options.ModelFolder,
    data: Annotated[
        list[str],
        Argument(metavar="DATA...", help="Files, globs or hf:ID. Without labels, it estimates."),
    ],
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
    against: Annotated[
        str | None, Option(metavar="OLD_MODEL", help="Compare with this model on the same rows.")
    ] = None,
    precision_target: Annotated[
        float | None, Option(metavar="P", help="Find each language's threshold for this precision.")
    ] = None,
    save_thresholds: Annotated[
        bool, Option("--save-thresholds", help="Make predict and serve use those thresholds.")
    ] = False,
    as_json: options.AsJson = False,
    fallback: options.Fallback = None,
    reading: LabelledReading,
    loading: Loading,
) -> None:
    """Score a model, language by language.

    \b
    cosy evaluate model test.*.jsonl --per-label
    cosy evaluate model dev.*.jsonl --precision-target 0.95 --save-thresholds
    """
    from cosy.runtime.launch import launched_group

    with launched_group(loading["device"]):
        scores = cosy.load(model, fallback=fallback, **loading).evaluate(
            options.files(data) or [],
            limit=limit,
            per_label=per_label,
            report=report,
            errors=errors,
            overwrite=overwrite,
            against=cosy.load(against, device=loading["device"]) if against else None,
            precision_target=precision_target,
            save_thresholds=save_thresholds,
            **reading,
        )
    if not progress.is_main_process():
        return
    if as_json:
        print_json(scores, indent=2)
    else:
        print_report(scores)
    for path in filter(None, (report, errors)):
        progress.note(f"Wrote {path}.")
    if save_thresholds:
        progress.note(f"Saved the thresholds in {model}. --min-score overrides them.")


def predict(
    model: options.ModelFolder,
    file: options.InputFile = "-",
    *,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write to an xlsx, csv, parquet or jsonl file.")
    ] = None,
    overwrite: options.Overwrite = False,
    top_k: Annotated[
        int | None, Option(metavar="N", min=1, help="Give the N best scores or answers.")
    ] = None,
    min_score: Annotated[
        float | None,
        Option(metavar="P", help="Give no answer below this score. Default: the saved thresholds."),
    ] = None,
    min_familiarity: Annotated[
        float, Option(metavar="X", help="Give no label below this familiarity, from 0 to 1.")
    ] = 0.0,
    cache: Annotated[bool, Option("--cache", help="Keep these texts' parses on disk.")] = False,
    fallback: options.Fallback = None,
    reading: Reading,
    loading: Loading,
) -> None:
    """Print one line of JSON for each row, in order.

    \b
    echo 'Wo bleibt mein Paket?' | cosy predict model
    """
    from cosy.io.read.sources import file_names
    from cosy.io.write.sheets import check_output_file
    from cosy.runtime.predictions import (
        PredictOptions,
        input_runs,
        predict_runs,
        reader_for,
        sheet_has_scores,
        write_predictions,
    )

    if out:
        check_output_file(out, file_names(file), overwrite=overwrite)
    loaded = cosy.load(model, fallback=fallback, **loading)
    predict_options = PredictOptions(top_k, min_score, min_familiarity)
    runs = input_runs(loaded, reader_for(loaded, **reading), file)
    with_scores = not out or sheet_has_scores(out, predict_options)
    results = predict_runs(loaded, runs, predict_options, store=cache, with_scores=with_scores)
    if out:
        write_predictions(out, loaded.task, results, predict_options)
        progress.note(f"Wrote {out}.")
        return
    for run, predictions in results:
        for prediction in predictions:
            print_json(prediction)
        if run.is_awaited:
            sys.stdout.flush()


def suggest(
    model: options.ModelFolder,
    data: Annotated[list[str], Argument(metavar="DATA...", help="Unlabelled rows, or lines.")],
    *,
    count: Annotated[int, Option(metavar="N", help="How many rows to pick.")],
    out: Annotated[Path, Option(metavar="FILE", help="The sheet: xlsx, csv, parquet or jsonl.")],
    overwrite: options.Overwrite = False,
    reading: Reading,
    loading: Loading,
) -> None:
    """Pick the rows most worth labelling, and write them with the model's predictions.

    \b
    cosy suggest model inbox.txt --count 100 --out to-label.xlsx
    """
    loaded = cosy.load(model, **loading)
    files = options.files(data) or []
    rows = cosy.suggest(loaded, files, count=count, out=out, overwrite=overwrite, **reading)
    print(f"Wrote {len(rows):,} rows to {out}. Correct the guesses, and add it to --train.")
