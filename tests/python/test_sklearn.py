import pickle

import numpy as np
import pandas
import polars
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MultiLabelBinarizer

import cosy
from cosy import CosyError
from cosy.sklearn import CosyClassifier
from tests import toys

TEXTS, NAMES = zip(*(row.values() for row in toys.rows("classify", 40)), strict=True)
TAGGED, TAGS = map(list, zip(*(row.values() for row in toys.rows("multilabel", 40)), strict=True))
MATRIX = MultiLabelBinarizer().fit_transform(TAGS)


@pytest.fixture
def estimator(plain):
    return cosy.sklearn.CosyClassifier(**plain | {"epochs": 1, "learning_rate": 1e-4})


@pytest.mark.parametrize(
    "labels",
    [
        [10, -1, 2],
        [True, False],
        ["1", "1.0", "#N/A", "", " a", "a", "a;1", "-"],
        [1, "1", "é", "e\u0301"],
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(estimator, labels, caplog):
    texts = [*toys.ANIMALS, *toys.VEHICLES][: len(labels)]
    predicted = estimator.fit(texts * 3, labels * 3).predict(texts).tolist()
    assert list(map(repr, predicted)) == list(map(repr, labels))
    best = estimator.classes_[estimator.predict_proba(texts).argmax(axis=1)]
    assert best.tolist() == labels and estimator.score(texts, labels) == 1
    assert "--map-label" not in caplog.text and "no label" not in caplog.text


def test_it_takes_texts_in_any_container_and_survives_clone_and_pickle(estimator):
    estimator.set_params(class_weights={"animal": 2}).fit(pandas.Series(TEXTS), np.array(NAMES))
    assert is_classifier(estimator) and estimator.model_.labels == ["animal", "vehicle"]
    expected = estimator.model_.predict_proba(TEXTS)
    frames = [library.DataFrame({"body": TEXTS}) for library in (pandas, polars)]
    for texts in (np.array(TEXTS), np.array(TEXTS)[:, None], *frames):
        np.testing.assert_array_equal(estimator.predict_proba(texts), expected)
    np.testing.assert_array_equal(estimator.predict_proba(["", None]), [[0.5, 0.5]] * 2)
    assert estimator.predict([]).shape == (0,)
    copy = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_allclose(copy.predict_proba(TEXTS), expected, atol=1e-5)
    fresh = clone(estimator)
    assert fresh.get_params() == estimator.get_params() and fresh.epochs == 1
    assert "epochs=1" in repr(fresh) and "epochs" in estimator._repr_html_()
    with pytest.raises(NotFittedError):
        fresh.predict(TEXTS)


def test_texts_that_name_files_are_texts(estimator, tmp_path):
    paths = [str(toys.write_rows(tmp_path / f"{n}.jsonl", toys.rows("classify", 9))) for n in "ab"]
    assert estimator.fit(paths, paths).model_.training["rows"] == 2
    assert len(estimator.predict(paths)) == 2


def test_a_pipeline_is_searched_over_any_setting(estimator):
    select = ColumnTransformer([("text", "passthrough", ["body"])])
    pipeline = Pipeline([("select", select), ("cosy", estimator)])
    search = GridSearchCV(
        pipeline, {"cosy__batch_size": np.array([8, 40])}, cv=2, scoring="roc_auc"
    )
    search.fit(pandas.DataFrame({"body": TEXTS, "age": 1}), [name == "animal" for name in NAMES])
    chosen = search.best_estimator_["cosy"].model_.trained_with["batch_size"]
    assert chosen == search.best_params_["cosy__batch_size"] and search.best_score_ > 0.9


def test_several_labels_come_back_in_the_form_of_y(estimator):
    lists = estimator.fit(TAGGED, TAGS).predict(TAGGED)
    assert estimator.classes_.tolist() == ["animal", "colour", "vehicle"]
    exact = np.mean([row == gold for row, gold in zip(lists, TAGS, strict=True)])
    assert estimator.score(TAGGED, TAGS) == exact > 0.5
    frame = pandas.DataFrame(MATRIX, columns=estimator.classes_).astype(bool).assign(never=False)
    dense = estimator.fit(TAGGED, frame).predict(TAGGED)
    assert dense.dtype == bool and not estimator.predict_proba(TAGGED)[:, 3].any()
    assert [list(frame.columns[row]) for row in dense] == lists.tolist()
    predicted = estimator.fit(TAGGED, sparse.csr_matrix(MATRIX)).predict(TAGGED)
    assert sparse.issparse(predicted) and (predicted.toarray() == MATRIX).mean() > 0.8


@pytest.mark.parametrize("y", [MATRIX, sparse.csr_matrix(MATRIX), TAGS], ids=type)
def test_several_labels_are_cross_validated(estimator, y):
    cv = KFold(2) if y is TAGS else 2
    if not sparse.issparse(y):  # which `cross_val_score` refuses for every estimator
        assert cross_val_score(estimator, TAGGED, y, cv=cv, error_score="raise").mean() > 0.3
    predicted = cross_val_predict(estimator, TAGGED, y, cv=cv)
    assert predicted.shape == ((40,) if y is TAGS else (40, 3))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("train.csv", ["a"], "X is 'train.csv'"),
        (np.ones((2, 3)), ["a", "b"], "no vectorizer"),
        (sparse.eye(2), ["a", "b"], "no vectorizer"),
        (["a", "b"], None, "y is None"),
        (["a", "b"], ["a"], "2 texts and y has 1"),
        (["a", "b"], ["a", np.nan], r"y\[1\] is missing"),
        (["a", "b"], [0.5, 1.5], "regress"),
        (["a", "b"], [7, 7], "only the label 7"),
        (["a", "b"], [["a"], "b"], "other rows are lists"),
        (["a", "b"], np.array([[0, 2], [1, 0]]), "other than 0 and 1"),
    ],
)
def test_wrong_data_names_the_fix(estimator, X, y, message):
    with pytest.raises(CosyError, match=message):
        estimator.fit(X, y)


def test_wrong_settings_name_the_fix(estimator):
    with pytest.raises(CosyError, match="Did you mean 'epochs'"):
        estimator.set_params(epoch=1)
    with pytest.raises(CosyError, match="takes only keywords"):
        CosyClassifier("labse")
    with pytest.raises(CosyError, match="y is for classify"):
        estimator.set_params(task="tag").fit(TEXTS, NAMES)
