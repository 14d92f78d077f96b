"""What a Python caller may pass as data, and how --column applies to several files."""

import numpy as np
import pandas
import pytest

from cosy import CosyError
from cosy.tasks import labels
from cosy.tasks.reading import read_labelled, read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from tests.io.reading import golds, saved


def texts(data):
    sources = make_reader().sources(data, plain_text=True)
    return [row.text("text") for source in sources for row in source.rows]


@pytest.mark.parametrize("first", ["n/a", "我3/15下的订单还没到。", "5*", "-", ".", "bill.csv"])
def test_a_text_that_looks_like_a_path_is_a_text(first):
    assert texts([first, "It is late."]) == [first, "It is late."]


def test_a_list_of_files_is_read_and_a_slip_in_it_is_refused(tmp_path, run, trained):
    path = str(saved(tmp_path, "a.txt", "It is late.\n"))
    assert texts([path, str(tmp_path / "*.txt")]) == ["It is late."] * 2
    with pytest.raises(CosyError, match="No file is named"):
        texts([path, str(tmp_path / "b")])
    with pytest.raises(CosyError, match="may hold files or texts"):
        texts([path, "b"])
    out = tmp_path / "out.csv"
    told = run("suggest", trained("classify").folder, "inbox", "--count", 1, "--out", out)
    assert "No file is named" in told.err


@pytest.mark.parametrize("held", [list, tuple, np.array, pandas.Series])
def test_texts_and_answers_may_be_two_sequences(held):
    inputs = held(["n/a", "It is late."])
    assert golds((inputs, held(["a", "b"])), "classify") == [("n/a", "a"), ("It is late.", "b")]
    assert [gold for _, gold in golds((inputs, held([1.5, 2])), "regress")] == [1.5, 2]
    with pytest.raises(CosyError, match="2 inputs and 1 answers"):
        golds((inputs, held(["a"])), "classify")


def test_pairs_and_several_labels_may_be_arrays():
    pairs = np.array([["A dog.", "An animal."], ["A van.", "A cat."]])
    assert golds((pairs, [0, 2]), "nli") == [("A dog.", "entailment"), ("A van.", "contradiction")]
    found = golds((pairs[:, 0], np.array([[1, 1, 0], [0, 0, 1]])), "multilabel")
    assert [gold for _, gold in found] == [("0", "1"), ("2",)]


def test_arrays_and_missing_values_keep_their_places(trained):
    model, pair = trained("nli").model, ["The dog sees the cat.", "The bus sees the fox."]
    (expected,) = model.predict([pair])
    frame = pandas.DataFrame([pair, [pair[0], pandas.NA]], columns=["premise", "hypothesis"])
    for rows in (
        frame.to_numpy(),
        frame.to_records(index=False),
        [pair, pandas.NA],
        frame.to_dict("list"),
    ):
        first, second = model.predict(rows)
        assert first == expected and second["label"] is None and "empty" in second["error"]


@pytest.mark.parametrize(
    ("training", "column"),
    [
        ("body,team\nIt broke.,a\nIt is late.,b\n", {"text": "body", "label": "team"}),
        ("a,7,It broke.\nb,8,It is late.\n", {"text": 3, "label": 1}),
    ],
)
def test_a_later_file_may_have_the_usual_names(tmp_path, training, column):
    task = make_task(resolve({"task": "classify"}))
    reader = make_reader(column=column).for_columns(task.schema.columns)
    test = saved(tmp_path, "test.csv", "id,text,label\n1,It is wet.,b\n")
    with pytest.raises(CosyError):  # with no file to bear it out, the name may be a slip
        read_labelled(task, make_reader(column={"label": "team"}).sources(test), None)
    task, _ = read_training(task, reader.sources(saved(tmp_path, "train.csv", training)))
    (example,) = read_labelled(task, reader.sources(test), None)
    assert (example.texts, example.gold) == (("It is wet.",), "b")


def test_a_column_given_twice_is_refused(run, tmp_path):
    path = saved(tmp_path, "rows.csv", "text,a,b\nA,x,p\nB,y,q\n")
    told = run("check", path, "--task", "classify", "--column=label=a", "--column=label=b")
    assert told.status == 2 and "both 'a' and 'b'" in told.err


def test_another_spelling_is_found_without_going_through_every_label(monkeypatch):
    known, seen, twin_key = tuple(f"Team {at}" for at in range(500)), [], labels.normalise_label
    monkeypatch.setattr(
        labels, "normalise_label", lambda label: seen.append(label) or twin_key(label)
    )
    assert [labels.known_spelling(name.upper(), known) for name in known] == list(known)
    assert len(known) <= len(seen) < 10 * len(known)
