"""Plan the supervised stage, which trains on the labelled rows."""

from cosy import progress
from cosy.processes import current_group
from cosy.tasks.classify.names import label_name_examples
from cosy.training.run import Run
from cosy.training.schedule import Schedule
from cosy.training.stage import Stage


def plan_supervised(run: Run) -> None:
    task, splits, featurizer = run.task, run.splits, run.model.featurizer()
    run.examples = list(splits.train)
    needs_parse_file = run.model.syntax and run.model.syntax.needs_whole_texts
    if run.settings.data.label_names and not needs_parse_file:  # which lacks the label names
        run.examples += label_name_examples(task, run.model.train_language)
    run.features = task.featurize(run.examples, featurizer, training=True)
    run.model.training["truncation_counts"] = dict(+featurizer.truncation_counts)
    for kind, count in (+featurizer.truncation_counts).items():
        progress.note(f"{kind}: {count:,} of {len(splits.train):,}.")
    run.dev_features = run.model.featurize(splits.dev)
    run.supervised = Stage(
        objective=run.objective,
        items=run.features,
        lengths=[len(row) for row in run.features],
        schedule=Schedule.of(run.settings.training),
        head=run.backend.network.head,
        labels=[task.schema.stratum(run.examples[row.example]) for row in run.features],
        dev_metric=task.dev_metric,
    )
    if run.features and not run.teacher:
        run.stages.append(lambda: run.supervised)  # later planners may replace it


def plan_frozen_state_cache(run: Run) -> None:
    """Run the frozen layers once, if each process will see a row more than once."""
    stage = run.supervised
    visits = stage.steps * stage.schedule.batch_size / current_group().size
    if stage.items is run.features and visits > 1.5 * len(run.features):
        budget = run.settings.machine.frozen_cache_mb << 20
        run.backend.cache_frozen_states(run.features + run.dev_features, budget)
