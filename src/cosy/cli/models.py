"""`cosy train`, `evaluate` and `predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.output import print_json, print_report


def train(
    *,
    task: Annotated[str | None, Option(metavar="nli|classify|qa", help="What to learn.")] = None,
    train: Annotated[list[str], Option(metavar="DATA...", help="Labelled files or globs.")],
    dev: Annotated[
        list[str] | None,
        Option(metavar="DATA...", help="Picks the best epoch. Default: a tenth of --train."),
    ] = None,
    test: Annotated[list[str] | None, Option(metavar="DATA...", help="Scored at the end.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to save the model.")],
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="A Hub name or folder. Default: FacebookAI/xlm-roberta-base."),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="cosy (the default), san or plain.")
    ] = None,
    parser: options.ParserName = None,
    init: Annotated[Path | None, Option(metavar="MODEL", help="Start from a saved model.")] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Default: chosen from the size of the data.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="A fixed sample from each training file.")
    ] = None,
    eval_limit: Annotated[
        int | None, Option(metavar="N", help="A fixed sample from each dev and test file.")
    ] = None,
    lang: options.Lang = None,
    columns: options.Columns = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labelled rows, and save it.

    \b
    cosy train --task classify --train train.en.jsonl --test test.*.jsonl --out model
    """
    from cosy.settings import parse_assignments, split_pairs

    model = cosy.train(
        task=task,
        train=train,
        dev=dev or None,
        test=test or None,
        out=out,
        encoder=encoder,
        method=method,
        parser=parser,
        init=init,
        epochs=epochs,
        seed=seed,
        limit=limit,
        eval_limit=eval_limit,
        lang=lang,
        column=split_pairs(columns or [], "--column"),
        config=config,
        set=parse_assignments(assignments or []),
        resume=resume,
        overwrite=overwrite,
    )
    if not progress.speaks():
        return
    if test:
        print_report(model.scores["test"])
    elif "dev" in model.scores:
        print("On the dev rows:")
        print_report(model.scores["dev"])


def evaluate(
    model: options.ModelFolder,
    data: options.LabelledData,
    *,
    limit: Annotated[int | None, Option(metavar="N", help="A fixed sample of each file.")] = None,
    per_label: Annotated[
        bool, Option("--per-label", help="Add each label's precision, recall and confusion.")
    ] = False,
    as_json: options.AsJson = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
) -> None:
    """Score a model, language by language.

    \b
    cosy evaluate model test.*.jsonl --per-label
    """
    from cosy.nn.launch import launched_team
    from cosy.settings import split_pairs

    column = split_pairs(columns or [], "--column")
    with launched_team(device):
        report = cosy.load(model, parser=parser, device=device).evaluate(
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
    cache: Annotated[bool, Option("--cache", help="Keep these texts' parses on disk.")] = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    parser: options.ParserName = None,
    device: options.Device = "auto",
) -> None:
    """Print one line of JSON for each row, in order.

    \b
    echo 'Wo bleibt mein Paket?' | cosy predict model
    """
    rows = options.reader(lang, columns).inputs(file)
    loaded = cosy.load(model, parser=parser, device=device)
    for prediction in loaded.stream(rows, top_k, store=cache):
        print_json(prediction)
