"""Define the commands `train`, `adapt` and `distil`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.groups import Keywords, LabelledReading
from cosy.cli.output import print_report, print_teaching

_Train = Annotated[list[str] | None, Option(metavar="DATA...", help="Labelled files or globs.")]
_UNLABELLED = "Unlabelled texts in the target languages."
_ENCODER = "labse, mpnet, minilm, xlm-r, labse+mpnet, a Hub name or a folder. Default: automatic."
_LANGUAGES = "The target languages, such as de,sw. Default: those of the other data, or else any."
_METHOD = "auto (the default), cosy, cosy-plus, plain, naive, san, gate, red, blue or norm."
_INIT = "Start from a saved model or a transformers checkpoint."
_PHRASES = "Passages for phrase masking as an auxiliary task (LAKM)."
_LABELS = "The labels' names, and any descriptions. With it, --train is optional."
_STUDENT = "The student's encoder. Default: minilm, or automatic for a transformers teacher."
_COUNT = "The most rows that a transformers teacher answers. Default: 2,000."
_ANSWERS = "Where its answers are kept. Default: DIR.answers.jsonl, beside --out."
_READS = "The languages that it reads, or any. Default: en."


def _run_options(
    *,
    unlabelled: Annotated[
        list[str] | None, Option("--unlabelled", "--unlabeled", metavar="DATA...", help=_UNLABELLED)
    ] = None,
    dev: Annotated[
        list[str] | None, Option(metavar="DATA...", help="Rows for epoch choice and calibration.")
    ] = None,
    test: Annotated[list[str] | None, Option(metavar="DATA...", help="Rows to score on.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to save the model.")],
    epochs: Annotated[int | None, Option(metavar="N", help="Default: automatic.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Sample each training file.")] = None,
    eval_limit: Annotated[
        int | None, Option(metavar="N", help="Sample N rows of each dev and test file.")
    ] = None,
    threads: options.Threads = None,
    reading: LabelledReading,
    config: options.Config = None,
    assignments: options.Assignments = None,
    resume: options.Resume = False,
    overwrite: options.Overwrite = False,
) -> Keywords:
    from cosy.config.keywords import SettingKeywords
    from cosy.config.settings import require_known
    from cosy.config.sources import as_keywords, parse_assignments

    settings = as_keywords(parse_assignments(assignments or []))
    require_known(settings, SettingKeywords.__annotations__)
    settings = _with_flags(settings, epochs=epochs, seed=seed, limit=limit, eval_limit=eval_limit)
    settings = _with_flags(settings, threads=threads)
    data = {"unlabelled": options.files(unlabelled), "dev": dev or None, "test": test or None}
    folder = {"out": out, "resume": resume, "overwrite": overwrite}
    return {**settings, **data, **folder, **reading, "config": config}


_Run = Annotated[Keywords, _run_options]


def _with_flags(keywords: Keywords, **flags: object) -> Keywords:
    """Add the flags that were given, which override `--set`."""
    return keywords | {name: value for name, value in flags.items() if value is not None}


def train(
    *,
    task: Annotated[str | None, Option(metavar="NAME", help=options.TASKS)] = None,
    target: options.Targets = None,
    train: _Train = None,
    label_file: Annotated[Path | None, Option("--labels", metavar="FILE", help=_LABELS)] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help=_ENCODER)] = None,
    languages: Annotated[str | None, Option(metavar="CODES", help=_LANGUAGES)] = None,
    method: Annotated[str | None, Option(metavar="NAME", help=_METHOD)] = None,
    parser: options.ParserName = None,
    init: Annotated[str | None, Option(metavar="MODEL", help=_INIT)] = None,
    run: _Run,
    phrases: Annotated[list[str] | None, Option(metavar="DATA...", help=_PHRASES)] = None,
) -> None:
    """Train a model on labelled rows or from label names, and save it.

    \b
    cosy train --task classify --train train.en.jsonl --test test.*.jsonl --out model
    cosy train --task classify --labels labels.yaml --unlabelled inbox.txt --out model
    """
    run = _with_flags(run, task=task, encoder=encoder, languages=languages, method=method)
    run = _with_flags(
        run, parser=parser, init=init, target=options.pairs(target, "--target") or None
    )
    run = _with_flags(run, labels=label_file)
    _print_scores(cosy.train(train=train or None, phrases=options.files(phrases), **run), run)


def adapt(
    model: options.ModelFolder,
    *,
    train: Annotated[list[str] | None, Option(metavar="DATA...", help="Labelled files.")] = None,
    shots: Annotated[
        int | None, Option(metavar="K", help="Use K rows per label (or K questions) per language.")
    ] = None,
    meta: Annotated[
        bool, Option("--meta", help="Run X-MAML, with --train as the auxiliary languages.")
    ] = False,
    parser: options.ParserName = None,
    run: _Run,
) -> None:
    """Continue training a model on a few labelled rows, or on unlabelled text.

    \b
    cosy adapt model --train dev.de.jsonl --shots 16 --test test.de.jsonl --out model-de
    """
    run = _with_flags(run, shots=shots, meta=meta or None, parser=parser)
    _print_scores(cosy.adapt(model, train=train or None, **run), run)


def distil(
    model: options.ModelFolder,
    *,
    static: Annotated[
        bool, Option("--static", help="Make a student with no transformer, from --unlabelled.")
    ] = False,
    train: Annotated[
        list[str] | None, Option(metavar="DATA...", help="Labelled files. Optional with --static.")
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help=_STUDENT)] = None,
    languages: Annotated[str | None, Option(metavar="CODES", help=_LANGUAGES)] = None,
    count: Annotated[int | None, Option(metavar="N", help=_COUNT)] = None,
    answers: Annotated[Path | None, Option(metavar="FILE", help=_ANSWERS)] = None,
    teacher_languages: Annotated[str | None, Option(metavar="CODES", help=_READS)] = None,
    run: _Run,
) -> None:
    """Make a cosy model small, or an English transformers model multilingual. Also `distill`.

    \b
    cosy distil model --train train.en.jsonl --unlabelled inbox.txt --out small
    cosy distil model --static --unlabelled inbox.txt --out tiny
    cosy distil dslim/bert-base-NER --unlabelled inbox.txt --out names
    """
    run = _with_flags(run, encoder=encoder, languages=languages)
    run = _with_flags(run, count=count, answers=answers, teacher_languages=teacher_languages)
    _print_scores(cosy.distil(model, train=train or None, static=static, **run), run)


def _print_scores(model: "cosy.Model", run: Keywords) -> None:
    if not progress.is_main_process():
        return
    print_teaching(model.training)
    if run["test"]:
        print_report(model.scores["test"])
    elif "dev" in model.scores:
        from cosy.runtime.report import scores_title

        print(f"{scores_title('dev', model.scores['dev'])}:")
        print_report(model.scores["dev"])
