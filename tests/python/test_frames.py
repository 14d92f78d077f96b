"""Probabilities as arrays, and predictions as data frames."""

import numpy as np
import pandas
import polars
import pytest

from cosy import CosyError
from tests import toys

TEXTS = ["", "The dog sees the cat.", None, "The red bus passes the van."]


@pytest.mark.parametrize("task", ["classify", "multilabel", "nli"])
def test_probabilities_follow_the_labels_and_an_empty_row_is_nan(model_for, task):
    model, rows = model_for(task), toys.rows(task, 4, seed=1)
    expected = [[row["scores"][label] for label in model.labels] for row in model.predict(rows)]
    probabilities = model.predict_proba([None, *rows])
    assert np.isnan(probabilities[0]).all()
    np.testing.assert_array_equal(probabilities[1:], expected)
    assert model.predict_proba([]).shape == (0, len(model.labels))


@pytest.mark.parametrize("task", ["tag", "regress"])
def test_other_tasks_have_no_probabilities(model_for, task):
    with pytest.raises(CosyError, match=f"is {task}. Use predict"):
        model_for(task).predict_proba(TEXTS)


def test_a_pandas_frame_keeps_its_index_and_has_the_columns_of_a_file(model_for, tmp_path):
    model, index = model_for("classify"), pandas.Index([9, 3, 3, 1], name="ticket")
    frame = pandas.DataFrame({"text": TEXTS, "Label": list("abcd"), 7: range(4)}, index=index)
    before, expected = frame.copy(), model.predict(frame)
    labelled = model.predict(frame, as_frame=True, out=tmp_path / "out.csv")
    assert list(map(str, labelled.columns)) == list(pandas.read_csv(tmp_path / "out.csv").columns)
    assert labelled["score"].tolist() == [row["score"] for row in expected]
    assert labelled["predicted_label"].isna().tolist() == [True, False, True, False]
    pandas.testing.assert_frame_equal(labelled[frame.columns], before, check_column_type=False)
    pandas.testing.assert_frame_equal(frame, before)
    series = model.predict(pandas.Series(TEXTS, index), as_frame=True)
    assert series.index.equals(index) and series["score"].equals(labelled["score"])


@pytest.mark.parametrize("kind", [pandas.DataFrame, polars.DataFrame])
@pytest.mark.parametrize(
    ("task", "key"), [("tag", "spans"), ("multilabel", "labels"), ("regress", "value")]
)
def test_a_frame_comes_back_as_its_own_kind(model_for, kind, task, key):
    model, frame = model_for(task), kind({"text": TEXTS})
    labelled = model.predict(frame, as_frame=True)
    assert type(labelled) is kind
    assert labelled[key].to_list()[1::2] == [row[key] for row in model.predict(TEXTS)][1::2]
    assert list(model.predict(frame[:0], as_frame=True).columns) == ["text", key]


def test_polars_keeps_the_top_scores_of_every_row(model_for):
    model = model_for("classify")
    labelled = model.predict(polars.DataFrame({"text": TEXTS}), top_k=1, as_frame=True)
    scores = [{k: v for k, v in row.items() if v} for row in labelled["scores"].to_list()]
    assert scores == [row["scores"] for row in model.predict(TEXTS, top_k=1)]
    assert scores[1].keys() != scores[3].keys()


def test_only_a_frame_comes_back_as_one(model_for):
    with pytest.raises(CosyError, match=r"got a list.*leave out as_frame"):
        model_for("classify").predict(TEXTS, as_frame=True)
