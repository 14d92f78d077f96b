"""Train and score a study's runs, one after another."""

import gc
import os
import traceback
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from cosy import progress
from cosy.config.sources import as_keywords
from cosy.errors import CosyError, first_line
from cosy.nn.hardware import Hardware
from cosy.research.probe import probe_examples
from cosy.research.study.results import Layout, Result, Rows, Scored
from cosy.research.study.runs import Run, short_hash
from cosy.research.study.study import Study
from cosy.runtime.model import Model
from cosy.runtime.report import build_report
from cosy.runtime.storage.claims import require_writable
from cosy.runtime.storage.manifest import Manifest
from cosy.tasks.examples import Examples
from cosy.tasks.reading import read_labelled
from cosy.tasks.registry import make_reader
from cosy.training.commands import adapt, train
from cosy.training.splits import fingerprint
from cosy.version import __version__


def execute_runs(study: Study, work: Sequence[Run], *, keep_models: bool) -> list[Run]:
    """Execute the runs, and return those that failed. One failure does not stop the others."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise CosyError("A study uses one process for each GPU. Start each with --shard I/N.")
    require_writable(study.folder.path)
    precisions = _precisions(study, work)
    failed: list[Run] = []
    for number, run in enumerate(work, start=1):
        progress.note(f"Run {number} of {len(work)}: {run.name}")
        try:
            if run.parent in failed:
                raise CosyError("The run that it starts from failed.")
            _complete(study, run, precisions[run.seed])
        except Exception as error:  # whatever it was, the next run may be free of it
            message = details = str(error)
            if not isinstance(error, CosyError):
                message = f"{type(error).__name__}: {first_line(error)}"
                details = f"{message}\n{traceback.format_exc()}"
            progress.warn(f"{run.name} failed: {message}")
            study.folder.save_failure(run, details)
            failed.append(run)
        gc.collect()  # a network has reference cycles, and two may not fit on a GPU
        for earlier in (*run.ancestors, run):
            if not keep_models and not study.is_model_needed(earlier):
                study.folder.remove_model(earlier)
    return failed


def _precisions(study: Study, work: Sequence[Run]) -> dict[int, str]:
    """Return one precision for each seed, so that it cannot confound a comparison of arms."""
    results = study.folder.results(study.runs)
    settled = {run.seed: result.precision for run, result in results.items()}
    named = {arm.chosen.get("precision", "auto") for arm in study.arms} - {"auto"}
    if len(named) > 1:
        raise CosyError("The arms of a study share a precision. Set it once, under `settings:`.")
    best = Hardware.choose(work[0].arm.chosen.get("device", "auto")).precision
    precisions = {}
    for seed in dict.fromkeys(run.seed for run in work):
        precision = settled.get(seed) or next(iter(named), None)
        precisions[seed] = precision or study.folder.claim_precision(seed, best)
        if named - {precisions[seed]}:
            raise CosyError(
                f"Seed {seed} has results in {precisions[seed]}, and its arms share a precision. "
                "Leave precision unset, or delete those results."
            )
        if not named and precisions[seed] != best:
            progress.warn(f"Seed {seed} stays in {precisions[seed]}; {best} suits this machine.")
    return precisions


def _complete(study: Study, run: Run, precision: str) -> None:
    stage, folder = run.arm.stage, study.folder
    options: dict[str, Any] = {
        **{role: study.located(names) for role, names in run.data.items()},
        "out": folder.model(run),
        "lang": stage.lang,
        "column": stage.column,
        "resume": True,
        "quiet": not progress.is_shown(),
        **as_keywords({k: v for k, v in run.arm.chosen.items() if k not in run.arm.unused}),
        "seed": run.seed,
        "precision": precision,
    }
    if run.parent and stage.adapt:
        model = adapt(folder.model(run.parent), **options)
    else:
        model = train(init=folder.model(run.parent) if run.parent else None, **options)
    if folder.is_finished(run):  # only its model was missing
        return
    manifest = Manifest.read(folder.model(run))
    result = Result(
        order=run.order(),
        settings={k: v for k, v in manifest.settings.items() if k not in {"init", "parser"}},
        parser=manifest.syntax.parser_identity if manifest.syntax else None,
        training={key: value for key, value in manifest.training.items() if key != "recipe"},
        versions={"cosy": __version__} | {n: version(n) for n in ("torch", "transformers")},
        tests={name: _scored(study, run, name, model) for name in stage.test},
    )
    folder.save(run, result)


def _scored(study: Study, run: Run, name: str, model: Model) -> Scored:
    stage, task = run.arm.stage, model.task
    sources = make_reader(stage.lang, stage.column).sources(study.located(run.tests[name]))
    test = stage.test[name]
    limit = None if test.whole else test.limit or model.trained_with.get("eval_limit")
    examples = read_labelled(task, sources, limit)
    if test.scorer:
        task = replace(task, settings=task.settings.changed(scorer=test.scorer))
        model = replace(model, task=task)
    if run.is_probed and task.settings.model.syntax:
        probe, predictions = probe_examples(model, examples, run.seed)
    else:
        probe, predictions = None, model.predict_examples(examples)
    report = build_report(task, examples, predictions, model.train_language)

    layouts, rows = {}, {}
    for lang in dict.fromkeys(example.lang for example in examples):
        indices = [i for i, example in enumerate(examples) if example.lang == lang]
        subset = [examples[i] for i in indices]
        counts = task.metrics.counts([(examples[i], predictions[i]) for i in indices]).round(3)
        counts = counts.astype(int) if (counts == counts.round()).all() else counts
        scores = (counts if counts.shape[1] > 1 else counts[:, 0]).tolist()
        layout = _layout(subset)
        layouts[key := short_hash(layout.model_dump())] = layout
        rows[lang] = Rows(fingerprint=fingerprint(subset), layout=key, scores=scores)
    return Scored(report=report, probe=probe, layouts=layouts, rows=rows)


def _layout(examples: Examples) -> Layout:
    numbers: dict[str, int] = {}
    groups = [numbers.setdefault(example.group, len(numbers)) for example in examples]
    return Layout(ids=[str(example.id) for example in examples], groups=groups)
