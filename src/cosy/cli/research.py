"""Define the commands `probe` and `study`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import cosy
from cosy import progress
from cosy.cli import options
from cosy.cli.groups import Loading, Reading
from cosy.cli.output import print_json, print_table
from cosy.errors import CosyError

if TYPE_CHECKING:
    from cosy.research.study.runs import Run
    from cosy.research.study.study import Study


def probe(
    model: options.ModelFolder,
    data: options.LabelledData,
    *,
    limit: options.SampleLimit = None,
    seed: Annotated[int, Option(metavar="N", help="The seed of the corruptions.")] = 0,
    as_json: options.AsJson = False,
    reading: Reading,
    loading: Loading,
) -> None:
    """Measure how much a model relies on syntax, by corrupting its parses.

    \b
    cosy probe model dev.*.jsonl --limit 200
    """
    from cosy.research.probe_names import CONDITIONS, MEASURES
    from cosy.runtime.report import metric_title

    report = cosy.probe(model, data, limit=limit, seed=seed, **reading, **loading)
    if as_json:
        print_json(report, indent=2)
        return
    rows = [["syntax", metric_title(report["main_metric"]), "drop", "predictions changed"]]
    rows.append(["intact", f"{report['score']:.2f}", "", ""])
    for key, title in CONDITIONS.items():
        score, drop, changed = (report["conditions"][key][k] for k in ("score", "drop", "changed"))
        rows.append([title, f"{score:.2f}", f"{drop:.2f}", f"{changed:.2f}%"])
    print_table(rows)
    print()
    print_table([[title, f"{report[part][key]:.3f}"] for (part, key), title in MEASURES.items()])


def study(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A YAML file, as in recipes/.")],
    *,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the results.")],
    data: Annotated[Path, Option(metavar="DIR", help="Where the recipe's files are.")] = Path(),
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs, and start none.")] = False,
    only: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Run only matching names. Repeatable.")
    ] = None,
    shard: Annotated[str, Option(metavar="I/N", help="Run only part I of N, from 1.")] = "1/1",
    seeds: Annotated[
        list[int] | None, Option("--seed", metavar="N", help="Replace the seeds. Repeatable.")
    ] = None,
    assignments: options.Assignments = None,
    keep_models: Annotated[
        bool, Option("--keep-models", help="Do not delete each model once it is scored.")
    ] = False,
    report_only: Annotated[
        bool, Option("--report-only", help="Write the report of the runs that have finished.")
    ] = False,
) -> None:
    """Run a grid of methods, settings and seeds, and report their differences.

    Repeat the command to resume after an interruption, or to retry failed runs.

    \b
    cosy study recipes/table3.yaml --out runs/table3 --dry-run
    """
    from cosy.config.sources import parse_assignments
    from cosy.research.study.runs import in_shard, matching
    from cosy.research.study.study import Study

    if not dry_run and not (find_spec("matplotlib") and find_spec("scipy")):
        raise CosyError("A study's report needs the research extra: pip install '.[research]'")
    overrides = parse_assignments(assignments or [])
    opened = Study.open(recipe, out, data_folder=data, seeds=seeds or [], overrides=overrides)
    selected = in_shard(matching(opened.runs, only or []), shard)
    pending = [] if report_only else opened.pending_runs(selected)
    plan = _plan(opened, selected, pending)
    if dry_run:
        print_table(plan)
    opened.check_files(pending)
    progress.note(f"The study has {len(opened.runs):,} runs, and {len(pending):,} are to run now.")
    if dry_run:
        return
    failed = []
    if pending:
        from cosy.research.study.running import execute_runs

        for name, state in plan[1:]:
            progress.note(f"  {name}: {state}")
        failed = execute_runs(opened, pending, keep_models=keep_models)
    _report(opened)
    if failed:
        progress.warn(f"Runs that failed: {len(failed):,}. The same command tries them again.")
        raise typer.Exit(1)


def _plan(study: "Study", selected: "list[Run]", pending: "list[Run]") -> list[list[str]]:
    rows = [["run", "state"]]
    rows += [[run.name, "finished"] for run in selected if run not in pending]
    for run in pending:
        state = "to train again, for its model" if study.folder.is_finished(run) else "to run"
        rows.append([run.name, state + (f", from {run.parent.name}" if run.parent else "")])
    return rows


def _report(study: "Study") -> None:
    from cosy.research.study.report import write_report
    from cosy.research.study.summary import summarize
    from cosy.research.study.tables import tables_of_test

    summary = summarize(study)
    write_report(summary, study.folder)
    for warning in summary["warnings"]:
        progress.warn(warning)
    for name, test in summary["tests"].items():
        for table in tables_of_test(name, test):
            print_table([[table.title]])
            print_table(table.rows)
            print()
    page = study.folder.path / "report.html"
    progress.note(f"Wrote {page}, and the same as .md, .tex and .json.")
