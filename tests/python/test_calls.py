"""A wrong call raises a `CosyError` that names the fix."""

import inspect
import pickle
from typing import Any

import numpy as np
import pyarrow
import pytest

import cosy
from cosy import CosyError
from cosy.arguments import checked

TEXTS = ["The dog sees the cat."]
FUNCTIONS = [name for name in cosy.__all__ if not isinstance(getattr(cosy, name), type)]
METHODS = [name for name in vars(cosy.Model) if not name.startswith("_")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict(TEXTS, top_k="3"), "top_k='3', but it must be an integer or None"),
        (lambda m: m.predict(TEXTS, top_k=True), "must be an integer"),
        (lambda m: m.predict(TEXTS, min_score="0.5"), "must be a number"),
        (lambda m: m.predict(TEXTS, out=3), "must be a string, a path or None"),
        (lambda m: m.predict(TEXTS, overwrite="no"), "must be True or False"),
        (lambda m: m.predict(TEXTS, column="text"), 'pass column={"text": "message"}'),
        (lambda m: m.predict(None), "rows=None.*a list or table"),
        (lambda m: m.predict(TEXTS, topk=1), "Did you mean 'top_k'"),
        (lambda m: m.predict(TEXTS, 3), "only 'rows' by position.*as in top_k="),
        (lambda m: m.predict(TEXTS, rows=TEXTS), "Give it once"),
        (lambda m: m.encode(5), "Model.encode.*rows=5"),
        (lambda m: m.evaluate(), "needs 'data'"),
        (lambda m: cosy.train("rows.csv"), "takes only keywords.*as in train="),
        (lambda m: cosy.train(task="tag"), "Add train="),
        (lambda m: cosy.train(train=TEXTS, unlabeled=TEXTS), "Did you mean 'unlabelled'"),
        (lambda m: cosy.train(train=TEXTS, task="tag", epoch=1), "Did you mean 'epochs'"),
        (lambda m: cosy.export(m, out="export"), "with `save_pretrained`"),
        (lambda m: cosy.Model("runs/mine"), "Call cosy.load"),
    ],
)
def test_the_message_names_the_fix(model_for, call, message):
    with pytest.raises(CosyError, match=message):
        call(model_for("classify"))


@pytest.mark.parametrize("name", FUNCTIONS + METHODS)
def test_every_parameter_of_every_public_function_is_checked(model_for, name):
    function = getattr(model_for("classify") if name in METHODS else cosy, name)
    parameters = inspect.signature(function).parameters.values()
    named = [parameter for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]
    required = {p.name: 1 if p.annotation is int else "./x" for p in named if p.default is p.empty}
    for parameter in named:
        with pytest.raises(CosyError, match=f"got {parameter.name}=.*must be"):
            function(**required | {parameter.name: object()})


def test_numpy_numbers_generators_and_arrow_tables_are_accepted(model_for):
    model = model_for("classify")
    expected = model.predict(TEXTS, top_k=1)
    assert model.predict(iter(TEXTS), top_k=np.int64(1), min_score=0, cache=np.False_) == expected
    assert model.predict(pyarrow.table({"text": TEXTS}), top_k=1) == expected


def test_a_type_error_from_inside_is_not_hidden():
    @checked
    def broken(value: Any):
        return len(value)

    with pytest.raises(TypeError, match="has no len"):
        broken(3)


def test_public_functions_keep_their_identity_and_docstrings():
    assert pickle.loads(pickle.dumps(cosy.train)) is cosy.train and cosy.distill is cosy.distil
    assert cosy.load.__doc__.startswith("Load a saved")
