"""Plan the supervised stage, which trains on the labelled rows."""

from cosy import progress
from cosy.processes import current_group
from cosy.tasks.classify.names import examples_of_texts, label_name_examples
from cosy.training.merging import merge_inputs
from cosy.training.run import Run
from cosy.training.schedule import Schedule
from cosy.training.stage import Stage


def plan_supervised(run: Run) -> None:
    strata = {part.model.head: _featurize(part) for part in run.parts}
    if run.targets:
        by_head = {part.model.head: part.features for part in run.targets}
        run.features = merge_inputs(by_head, run.backend.tokenizer)
        run.dev_features = [row for part in run.targets for row in part.dev_features]
        run.model.training["truncation_counts"] = run.targets[0].model.training["truncation_counts"]
        labels = [
            next(strata[k][own.example] for k, own in row.target.items()) for row in run.features
        ]
    else:
        labels = [strata[run.model.head][row.example] for row in run.features]
    run.supervised = Stage(
        objective=run.objective,
        items=run.features,
        lengths=[len(row) for row in run.features],
        schedule=Schedule.of(run.settings.training),
        head=run.backend.network.heads,
        labels=labels,
        dev_metric=run.task.dev_metric,
    )
    if run.features and not run.teacher:
        run.stages.append(lambda: run.supervised)  # later planners may replace it


def _featurize(run: Run) -> list[str]:
    """Give the run of one task its examples and features, and return each example's stratum."""
    task, splits, featurizer = run.task, run.splits, run.model.featurizer()
    run.examples = list(splits.train)
    needs_parse_file = run.model.syntax and run.model.syntax.needs_whole_texts
    if run.settings.data.label_names and not needs_parse_file:  # which lacks the label names
        run.examples += label_name_examples(task, run.model.train_language)
    if not needs_parse_file:
        run.examples += examples_of_texts(task, splits.descriptions, run.model.train_language)
    run.features = task.featurize(run.examples, featurizer, training=True)
    run.model.training["truncation_counts"] = dict(+featurizer.truncation_counts)
    for kind, count in (+featurizer.truncation_counts).items():
        progress.note(f"{kind}: {count:,} of {len(splits.train):,}.")
    run.dev_features = run.model.featurize(splits.dev)
    return list(map(task.schema.stratum, run.examples))


def plan_frozen_state_cache(run: Run) -> None:
    """Run the frozen layers once, if each process will see a row more than once."""
    stage = run.supervised
    visits = stage.steps * stage.schedule.batch_size / current_group().size
    if stage.items is run.features and visits > 1.5 * len(run.features):
        budget = run.settings.machine.frozen_cache_mb << 20
        run.backend.cache_frozen_states(run.features + run.dev_features, budget)
