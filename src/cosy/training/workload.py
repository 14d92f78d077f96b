"""Decide how much a student trains, and on how much of the pool.

Work is counted in tokens trained on, since other languages often take twice as many as English.
"""

from statistics import fmean
from typing import Any, NamedTuple

from cosy.config.defaults import default_epochs
from cosy.tasks.task import Task
from cosy.text.features import Featurizer
from cosy.text.tokens import Tokenizer
from cosy.training.pool import Pool
from cosy.training.stage import Stage

ROUNDS = 3
STUDENT_WORK = 1.75  # times the first stage's, in steps

_MOST_WORK = 1.9  # with the reading of the pool, so that a run takes at most three times as long
# The pool is parsed, answered before each round, and answered at the end. A pass takes
# two fifths as long as training on the same rows.
_READING = 0.4 * (ROUNDS + 2)
_FIXED_WORK = 150_000  # twice what a short run spends besides its steps
_ROWS_TO_MEASURE = 1000


class Workload(NamedTuple):
    rows: int  # that the stages take in all, of which half are labelled if any are
    pool_rows: int


def workload(
    task: Task[Any],
    labelled: Stage[Any],
    pool: Pool,
    tokenizer: Tokenizer,
    *,
    has_first_stage: bool,
) -> Workload:
    first, available = labelled.steps * labelled.schedule.batch_size, len(pool.examples)
    if has_first_stage:
        sample = pool.examples[:_ROWS_TO_MEASURE]
        inputs = task.featurize(sample, Featurizer(tokenizer), training=False)
        windows = len(inputs) / len(sample)  # a long row makes several inputs
        rows, read = _after_a_first_stage(
            first, fmean(labelled.lengths), available * windows, fmean(map(len, inputs))
        )
        return Workload(round(rows), max(1, round(read / windows)))
    pool_visits = available * default_epochs(
        task.settings, task.defaults, available, labelled.schedule.batch_size
    )
    return Workload(2 * max(first, pool_visits) if labelled.items else pool_visits, available)


def _after_a_first_stage(
    first: int, length: float, available: float, pool_length: float
) -> tuple[float, float]:
    """Return the number of inputs to train on, and the number to read from the pool.

    To save time the pool shrinks, down to what one round takes. Then the rounds shrink too.
    """
    mixed = (length + pool_length) / 2
    rows = round(STUDENT_WORK * first * min(1, length / mixed))
    allowed, steps = _MOST_WORK * first * length + _FIXED_WORK, rows * mixed
    affordable = (allowed - steps) / (_READING * pool_length)
    read = min(available, rows // 2, max(rows / 2 / ROUNDS, affordable))
    share = min(1, allowed / (steps + _READING * pool_length * read))
    return share * rows, share * read
