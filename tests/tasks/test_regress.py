import numpy as np
import pytest
from scipy import stats

import cosy
from cosy.tasks.examples import Example
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tasks.regress.scores import spearman_by_row
from tests import toys


def related(count):
    random = np.random.default_rng(0)
    golds = random.integers(0, 6, count).astype(float)
    return golds, (golds + random.normal(0, 1.5, count)).round(1)


def read(*cells):
    task = make_task(resolve({"task": "regress"}))
    sources = make_reader().sources([{"text": "a", "score": cell} for cell in cells])
    return [example.gold for example in task.read_training(sources)[0]]


def test_scores_are_those_of_scipy():
    golds, values = related(80)
    examples = [Example(0, "en", "", ("",), gold) for gold in golds]
    found = make_task(resolve({"task": "regress"})).score(examples, [{"value": v} for v in values])
    assert found["spearman"] == pytest.approx(100 * stats.spearmanr(golds, values).statistic)
    assert found["pearson"] == pytest.approx(100 * stats.pearsonr(golds, values).statistic)
    assert found["mae"] == pytest.approx(np.abs(golds - values).mean())


def test_a_rows_count_is_what_leaving_it_out_would_show():
    golds, values = related(300)
    whole = stats.spearmanr(golds, values).statistic
    without = [stats.spearmanr(np.delete(golds, at), np.delete(values, at))[0] for at in range(300)]
    counts = spearman_by_row(golds, values)
    assert counts.mean() == pytest.approx(whole)
    np.testing.assert_allclose(counts, 300 * whole - 299 * np.array(without), atol=0.05)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4,875", "1,5", "−2", "1.234,5", ""], [4.875, 1.5, -2, 1234.5]),
        (["4,875", "1.5", "1e2", None, "#DIV/0!"], [4875, 1.5, 100]),
        ([1, 2.5, 3, 4, "many"], [1, 2.5, 3, 4]),
    ],
)
def test_numbers_are_read_as_the_whole_file_writes_them(cells, values):
    assert read(*cells) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["4,875", "3"], r"rows\[0\]: '4,875' may have a decimal comma or a thousands"),
        (["1", "inf"], r"rows\[1\]: the score is 'inf'"),
        ([2, 2.0], "At least two"),
    ],
)
def test_what_is_no_clear_number_is_refused(cells, message):
    with pytest.raises(cosy.CosyError, match=message):
        read(*cells)


def test_values_are_in_the_datas_own_units(trained):
    scores = trained("regress").model.evaluate(toys.rows("regress", 40, seed=1))["average"]
    assert scores["mae"] < 0.7 and scores["pearson"] > 90


def test_an_error_cannot_pick_the_best_epoch():
    with pytest.raises(cosy.CosyError, match="'spearman', 'pearson'"):
        make_task(resolve({"task": "regress", "dev_metric": "mae"}))


@pytest.mark.parametrize(
    ("last", "count"),
    [("Total;6,5", 3), ("Grand total:;6,5", 3), ("Total;5", 4), ("Superb;6,5", 4)],
)
def test_a_last_row_is_left_out_only_if_it_holds_the_totals(last, count, tmp_path):
    (tmp_path / "rows.csv").write_text(f"text;score\nBad;1\nFair;2,5\nGood;3\n{last}\n")
    task = make_task(resolve({"task": "regress"}))
    sources = make_reader().for_columns(task.columns).sources(tmp_path / "rows.csv")
    assert len(task.read_training(sources)[0]) == count
