"""`cosy train`, `adapt` and `distil`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.output import print_report, print_teaching

_Train = Annotated[list[str], Option(metavar="DATA...", help="Labelled files or globs.")]
_Unlabelled = Annotated[
    list[str] | None,
    Option(
        "--unlabelled",
        "--unlabeled",
        metavar="DATA...",
        help="Texts with no labels, in the languages to be served.",
    ),
]
_Test = Annotated[list[str] | None, Option(metavar="DATA...", help="Scored at the end.")]
_Out = Annotated[Path, Option(metavar="DIR", help="Where to save the model.")]
_Seed = Annotated[int | None, Option(metavar="N", help="Default: 0.")]
_Limit = Annotated[int | None, Option(metavar="N", help="A fixed sample from each training file.")]
_EvalLimit = Annotated[
    int | None, Option(metavar="N", help="A fixed sample from each dev and test file.")
]


def train(
    *,
    task: Annotated[str | None, Option(metavar="NAME", help=options.TASKS)] = None,
    train: _Train,
    unlabelled: _Unlabelled = None,
    dev: Annotated[
        list[str] | None,
        Option(
            metavar="DATA...",
            help="Picks the best epoch. Default: a tenth of --train, unless its rows are few.",
        ),
    ] = None,
    test: _Test = None,
    phrases: Annotated[
        list[str] | None,
        Option(metavar="DATA...", help="Passages whose phrases are masked beside the task (LAKM)."),
    ] = None,
    out: _Out,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="labse, mpnet, minilm, xlm-r, labse+mpnet, a Hub name or a folder. "
            "Default: chosen from the rows and the languages.",
        ),
    ] = None,
    languages: Annotated[
        str | None,
        Option(
            metavar="CODES",
            help="Those to be served, as de,sw. Default: those of the other data, or else any.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="auto (the default), cosy, cosy-plus, plain, naive, san, gate, red, blue or norm.",
        ),
    ] = None,
    parser: options.ParserName = None,
    init: Annotated[
        str | None,
        Option(metavar="MODEL", help="Start from a saved model or a transformers checkpoint."),
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Default: chosen from the size of the data.")
    ] = None,
    seed: _Seed = None,
    limit: _Limit = None,
    eval_limit: _EvalLimit = None,
    lang: options.Lang = None,
    columns: options.Columns = None,
    labels: options.LabelMap = None,
    encoding: options.Encoding = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labelled rows, and save it.

    \b
    cosy train --task classify --train train.en.jsonl --test test.*.jsonl --out model
    """
    from cosy.config.sources import parse_assignments

    model = cosy.train(
        task=task,
        train=train,
        unlabelled=options.files(unlabelled),
        dev=dev or None,
        test=test or None,
        phrases=options.files(phrases),
        out=out,
        encoder=encoder,
        languages=languages,
        method=method,
        parser=parser,
        init=init,
        epochs=epochs,
        seed=seed,
        limit=limit,
        eval_limit=eval_limit,
        lang=lang,
        column=options.column_names(columns),
        map_label=options.label_map(labels),
        encoding=encoding,
        config=config,
        set=parse_assignments(assignments or []),
        resume=resume,
        overwrite=overwrite,
    )
    _print_scores(model, is_tested=bool(test))


def adapt(
    model: options.ModelFolder,
    *,
    train: Annotated[list[str] | None, Option(metavar="DATA...", help="Labelled files.")] = None,
    unlabelled: _Unlabelled = None,
    dev: Annotated[
        list[str] | None, Option(metavar="DATA...", help="Picks the best epoch. Default: the last.")
    ] = None,
    test: _Test = None,
    out: _Out,
    shots: Annotated[
        int | None,
        Option(metavar="K", help="K rows of each label, or K questions, from each language."),
    ] = None,
    meta: Annotated[
        bool, Option("--meta", help="X-MAML, with the languages of --train as auxiliaries.")
    ] = False,
    parser: options.ParserName = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Default: 3, or with --meta 5 iterations.")
    ] = None,
    seed: _Seed = None,
    limit: _Limit = None,
    eval_limit: _EvalLimit = None,
    lang: options.Lang = None,
    columns: options.Columns = None,
    labels: options.LabelMap = None,
    encoding: options.Encoding = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Go on training a model on other languages: a few labelled rows, or unlabelled text.

    \b
    cosy adapt model --train dev.de.jsonl --shots 16 --test test.de.jsonl --out model-de
    """
    from cosy.config.sources import parse_assignments

    adapted = cosy.adapt(
        model,
        train=train or None,
        unlabelled=options.files(unlabelled),
        dev=dev or None,
        test=test or None,
        out=out,
        shots=shots,
        meta=meta or None,
        parser=parser,
        epochs=epochs,
        seed=seed,
        limit=limit,
        eval_limit=eval_limit,
        lang=lang,
        column=options.column_names(columns),
        map_label=options.label_map(labels),
        encoding=encoding,
        config=config,
        set=parse_assignments(assignments or []),
        resume=resume,
        overwrite=overwrite,
    )
    _print_scores(adapted, is_tested=bool(test))


def distil(
    model: options.ModelFolder,
    *,
    train: _Train,
    unlabelled: _Unlabelled = None,
    dev: Annotated[list[str] | None, Option(metavar="DATA...", help="Calibrates.")] = None,
    test: _Test = None,
    out: _Out,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="The student's. Default: multilingual MiniLM.")
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Over the labelled rows, at least.")
    ] = None,
    seed: _Seed = None,
    limit: _Limit = None,
    eval_limit: _EvalLimit = None,
    lang: options.Lang = None,
    columns: options.Columns = None,
    labels: options.LabelMap = None,
    encoding: options.Encoding = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Teach a small model with no parser what a large one knows. Also spelt `cosy distill`.

    \b
    cosy distil model --train train.en.jsonl --unlabelled inbox.txt --out small
    """
    from cosy.config.sources import parse_assignments

    student = cosy.distil(
        model,
        train=train,
        unlabelled=options.files(unlabelled),
        dev=dev or None,
        test=test or None,
        out=out,
        encoder=encoder,
        epochs=epochs,
        seed=seed,
        limit=limit,
        eval_limit=eval_limit,
        lang=lang,
        column=options.column_names(columns),
        map_label=options.label_map(labels),
        encoding=encoding,
        config=config,
        set=parse_assignments(assignments or []),
        resume=resume,
        overwrite=overwrite,
    )
    _print_scores(student, is_tested=bool(test))


def _print_scores(model: "cosy.Model", *, is_tested: bool) -> None:
    if not progress.speaks():
        return
    print_teaching(model.training)
    if is_tested:
        print_report(model.scores["test"])
    elif "dev" in model.scores:
        from cosy.runtime.report import what_was_scored

        print(f"{what_was_scored('dev', model.scores['dev'])}:")
        print_report(model.scores["dev"])
