import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from cosy.tasks.classify import linear
from cosy.tasks.classify.names import names_as_texts


def clouds(sizes=(40, 10, 5), width=12):
    torch.manual_seed(0)
    labels = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    inputs = torch.randn(len(labels), width) + torch.randn(len(sizes), width)[labels]
    return inputs - inputs.mean(dim=0), torch.eye(len(sizes))[labels]


def test_it_is_scikit_learns_balanced_regression_on_whitened_rows_and_half_sure():
    inputs, wanted = clouds()
    whitened = (inputs @ linear._whitening(inputs, wanted)).numpy()
    oracle = LogisticRegression(C=20, class_weight="balanced", fit_intercept=False, tol=1e-8)
    expected = oracle.fit(whitened, wanted.argmax(dim=1)).decision_function(whitened)
    logits = inputs @ linear.fit_labels(inputs, wanted).T
    np.testing.assert_allclose(logits / logits.std(), expected / expected.std(ddof=1), atol=0.01)
    loss = torch.nn.functional.cross_entropy(logits, wanted)
    assert loss.item() == pytest.approx(0.5 * np.log(3), abs=0.01)


def test_the_scale_of_a_channel_changes_only_how_sure_the_head_is():
    inputs, wanted = clouds()
    scaled = inputs * torch.logspace(-2, 2, 12)
    usual, other = (rows @ linear.fit_labels(rows, wanted).T for rows in (inputs, scaled))
    torch.testing.assert_close(usual / usual.std(), other / other.std(), atol=0.01, rtol=0)


def test_rows_that_lie_close_do_not_get_long_weights():
    inputs, wanted = clouds()
    lengths = linear.fit_labels(inputs / 100, wanted).norm(dim=1)
    assert lengths.square().mean().sqrt().item() == pytest.approx(1.2)


def test_rows_that_are_all_alike_or_a_label_with_no_row_give_finite_weights():
    inputs, wanted = clouds()
    assert not linear.fit_labels(inputs * 0, wanted).any()
    assert linear.fit_labels(inputs[:50], wanted[:50]).isfinite().all()
    assert linear.fit_labels(inputs[[0, 45]], wanted[[0, 45]]).isfinite().all()


@pytest.mark.parametrize(
    ("labels", "texts"),
    [
        (["card_lost", "PlayMusic", "alarm/set"], ["card lost", "play music", "alarm set"]),
        (["Größe", "退款", "वापसी"], ["größe", "退款", "वापसी"]),
        (["0", "1", "B", "c2"], []),
        (["LABEL_0", "LABEL_1", "other"], ["other"]),
    ],
)
def test_a_name_is_a_text_unless_it_is_a_code(labels, texts):
    assert list(names_as_texts(labels).values()) == texts
