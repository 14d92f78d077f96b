import numpy as np
import pytest
from scipy import stats

from cosy.research.intervals import independent_clusters, paired_difference

LANGUAGES, ROWS, GAIN = 4, 90, 1.5


def difference(values, units):
    return paired_difference(values, [np.zeros_like(own) for own in values], units)


def simulated(random, seeds, *, of_seeds, of_rows, of_both):
    """Rows come in threes, and an effect of a row is the same in all its translations."""
    shared = (
        random.normal(0, of_seeds, (seeds, 1))
        + random.normal(0, of_rows, ROWS // 3).repeat(3)
        + random.normal(0, of_both, (seeds, ROWS))
    )
    return [GAIN + shared + random.normal(0, 10, (seeds, ROWS)) for _ in range(LANGUAGES)]


def coverage(units, seeds, **spreads):
    random = np.random.default_rng(0)
    found = [difference(simulated(random, seeds, **spreads), units) for _ in range(1000)]
    return np.mean([low <= GAIN <= high for _, low, high in found])


PARALLEL = independent_clusters([range(ROWS)] * LANGUAGES, [np.arange(ROWS) // 3] * LANGUAGES)


@pytest.mark.parametrize("seeds", [2, 3, 6])
@pytest.mark.parametrize(
    ("of_seeds", "of_rows", "of_both"), [(5, 0, 0), (0, 30, 0), (0, 0, 30), (2, 8, 20)]
)
def test_the_interval_covers_95_percent_or_a_little_more(seeds, of_seeds, of_rows, of_both):
    covered = coverage(PARALLEL, seeds, of_seeds=of_seeds, of_rows=of_rows, of_both=of_both)
    assert 0.935 <= covered <= 0.995


def test_taking_translations_for_new_rows_would_not():
    apart = np.arange(LANGUAGES * ROWS).reshape(LANGUAGES, ROWS)
    assert coverage(list(apart), 3, of_seeds=0, of_rows=30, of_both=0) < 0.7


def test_it_is_the_t_interval_when_only_seeds_or_only_rows_differ():
    values = np.random.default_rng(0).normal(size=7)
    expected = (values.mean(), *stats.ttest_1samp(values, 0).confidence_interval())
    by_seed, by_row = np.tile(values[:, None], 7), np.tile(values, (3, 1))
    assert difference([by_seed], [np.arange(7)]) == pytest.approx(expected)
    assert difference([by_row] * 15, [np.arange(7)] * 15) == pytest.approx(expected)


def test_one_seed_or_one_unit_gives_no_interval_and_languages_weigh_alike():
    assert difference([np.ones((1, 9)), np.zeros((1, 2))], [np.arange(9), np.arange(2)]) == (
        0.5,
        None,
        None,
    )
    assert difference([np.ones((3, 4))], [np.zeros(4, int)]) == (1, None, None)


@pytest.mark.parametrize(
    ("ids", "groups", "expected"),
    [
        (["abc", "cab"], [[0, 1, 2], [0, 1, 2]], [[0, 1, 2], [2, 0, 1]]),
        (["abc", "xyz"], [[0, 1, 2], [0, 1, 2]], [[0, 1, 2], [0, 1, 2]]),
        (["abc", "xy"], [[0, 1, 2], [0, 1]], [[0, 1, 2], [3, 4]]),
        (["abc", "bcd"], [[0, 0, 1], [0, 1, 1]], [[0, 0, 1], [0, 1, 1]]),
    ],
)
def test_units_join_translations_and_rows_that_share_a_text(ids, groups, expected):
    assert [own.tolist() for own in independent_clusters(ids, groups)] == expected


def test_a_score_that_is_no_mean_is_resampled_from_its_counts():
    """F1, from each row's right, predicted and gold spans. The oracle leaves rows out by hand."""
    random = np.random.default_rng(0)
    ours, theirs = (random.integers(1, 9, (20, 3)).cumsum(axis=1) for _ in range(2))

    def f1(counts):
        return 200 * counts[..., 0] / (counts[..., 1] + counts[..., 2])

    def gain(rows):
        return f1(ours[rows].sum(axis=0)) - f1(theirs[rows].sum(axis=0))

    rows = np.arange(20)
    error = np.sqrt(19 * np.var([gain(rows != left_out) for left_out in rows]))
    expected = gain(rows), *stats.t.interval(0.95, 19, gain(rows), error)
    same_for_each_seed = ([np.stack([side] * 3)] for side in (ours, theirs))
    assert paired_difference(*same_for_each_seed, [rows], f1) == pytest.approx(expected)
    assert gain(rows) != pytest.approx((f1(ours) - f1(theirs)).mean(), abs=0.1)
