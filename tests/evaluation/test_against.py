"""The paired comparison of two models."""

import json

import numpy as np
import pytest
from scipy import stats

import cosy
from cosy.runtime.evaluation.comparison import compare
from cosy.tasks.examples import Example
from cosy.tasks.intervals import wilson_interval
from cosy.tasks.registry import make_task, resolve
from tests import toys

TASK = make_task(resolve({"task": "classify"}))


def scored(are_right, lang="de"):
    return [
        (Example(i, lang, "", (f"{lang} {i}",), "a"), {"label": "a" if is_right else "b"})
        for i, is_right in enumerate(are_right)
    ]


def test_the_interval_is_that_of_a_paired_t_test_and_translations_add_nothing():
    new, old = np.random.default_rng(0).random((2, 40)) < [[0.8], [0.5]]
    found = compare(TASK, scored(new) + scored(new, "sw"), scored(old) + scored(old, "sw"))
    expected = stats.ttest_rel(100.0 * new, 100.0 * old).confidence_interval()
    for own in (found["languages"]["de"], found["average"]):
        assert (own["low"], own["high"]) == pytest.approx(tuple(expected), abs=0.01)
    assert [row["id"] for row in found["broken"]] == 2 * np.flatnonzero(old & ~new).tolist()
    assert found["languages"]["sw"]["fixed"] == (new & ~old).sum()
    assert compare(TASK, scored(new[:5]), scored(old[:5]))["average"]["low"] is None


def test_the_wilson_interval_is_that_of_scipy():
    expected = stats.binomtest(57, 60).proportion_ci(method="wilson")
    assert wilson_interval(57, 60) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("task", ["multilabel", "regress", "tag", "qa", "joint"])
def test_the_difference_is_that_of_two_evaluations(task, saved, run, tmp_path):
    new, old = saved(task), saved(task, 1)
    data = toys.write_rows(tmp_path / "test.de.jsonl", toys.rows(task, 20, seed=4))
    report = json.loads(run("evaluate", new, data, "--against", old, "--json").out)
    before = cosy.load(old).evaluate(data)
    targets = [(own, before["targets"][k]) for k, own in report.get("targets", {}).items()]
    for ours, theirs in [(report, before), *targets]:
        metric, own = ours["main_metric"], ours["against"]["languages"]["de"]
        gain = ours["average"][metric] - theirs["average"][metric]
        assert own["difference"] == pytest.approx(gain, abs=1e-6)
        assert own["low"] <= own["difference"] <= own["high"]
    page = tmp_path / "page.html"
    assert "verdict" in run("evaluate", new, data, "--against", old, "--report", page).out
    assert "Against the old model" in page.read_text("utf-8")


def test_another_task_is_refused(saved):
    with pytest.raises(cosy.CosyError, match="has the task tag, and this one has classify"):
        cosy.load(saved("classify")).evaluate(toys.rows("classify", 4), against=saved("tag"))
