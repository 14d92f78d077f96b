import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosy.batching import shuffled_batches, within_budget
from cosy.sampling import fixed_sample, folds, held_out

lengths = st.lists(st.integers(1, 50), min_size=1, max_size=200)


def test_a_sample_is_spread_out_parallel_and_nested():
    sample = fixed_sample(range(1000), 100)
    assert len(sample) == 100 and sample == sorted(sample)
    assert 35 < sum(index < 500 for index in sample) < 65
    assert fixed_sample([str(index) for index in range(1000)], 100) == list(map(str, sample))
    assert set(sample) < set(fixed_sample(range(1000), 200))


def test_a_holdout_is_stratified_and_capped():
    strata = ["a"] * 800 + ["b"] * 200
    assert Counter(strata[at] for at in held_out(range(1000), strata, 0.1)) == {"a": 80, "b": 20}
    assert len(held_out(range(20_000), ["a"] * 20_000, 0.1)) == 1000


@given(rows=st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc")), min_size=1))
def test_a_holdout_splits_no_group_and_takes_no_whole_label(rows):
    groups, strata = zip(*rows, strict=True)
    chosen = held_out(groups, strata, 0.3)
    rest = set(range(len(rows))) - chosen
    assert not {groups[at] for at in chosen} & {groups[at] for at in rest}
    assert {strata[at] for at in rest} == set(strata)


@given(lengths=lengths, size=st.integers(1, 20))
def test_an_epoch_has_every_row_once(lengths, size):
    batches = shuffled_batches(lengths, size, np.random.default_rng(0))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert len(batches) == math.ceil(len(lengths) / size)


@pytest.mark.parametrize(("labels", "most"), [(None, 1.05), ("abcd" * 1600, 1.1)])
def test_batches_need_little_padding(labels, most):
    random = np.random.default_rng(0)
    sizes = random.integers(5, 128, 6400)
    batches = shuffled_batches(sizes.tolist(), 32, random, labels)
    assert sum(len(batch) * sizes[batch].max() for batch in batches) < most * sizes.sum()


@pytest.mark.parametrize("extra_length", [0, 200], ids=["sorted by label", "length tells label"])
def test_each_batch_has_its_share_of_each_label(extra_length):
    random, labels = np.random.default_rng(0), "a" * 4800 + "b" * 1600
    sizes = [random.integers(5, 20) + extra_length * (label == "b") for label in labels]
    for batch in shuffled_batches(sizes, 32, random, labels):
        assert 5 <= sum(labels[at] == "b" for at in batch) <= 11


@given(lengths=lengths, budget=st.integers(1, 200))
def test_a_pass_is_within_budget_or_a_single_row(lengths, budget):
    groups = list(within_budget(lengths, budget))
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    for group in groups:
        assert len(group) == 1 or len(group) * max(lengths[at] for at in group) <= budget


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(2, 5))
def test_folds_keep_a_group_whole_and_deal_out_a_stratum_evenly(values, count):
    assert len(set(zip(values, folds(values, values, count), strict=True))) == len(set(values))
    dealt = Counter(zip(values, folds(range(len(values)), values, count), strict=True))
    for stratum in set(values):
        sizes = [dealt[stratum, fold] for fold in range(count)]
        assert max(sizes) - min(sizes) <= 1
