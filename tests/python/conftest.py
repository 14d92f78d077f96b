from functools import cache

import pytest

import cosy
from tests import toys


@pytest.fixture(scope="session")
def plain(encoders):
    """Settings for a toy model without syntax, which needs no parser."""
    settings = {"encoder": encoders["xlm-roberta"], "method": "plain", "precision": "fp32"}
    return settings | {"learning_rate": 5e-3, "epochs": 2, "device": "cpu", "lang": "en"}


@pytest.fixture(scope="session")
def model_for(plain, tmp_path_factory):
    """A saved toy model for a task, trained once. Tests must leave it as it is."""

    @cache
    def train(task):
        settings = plain | {"out": tmp_path_factory.mktemp(task), "quiet": True}
        settings["epochs"] = 8 if task == "tag" else 1
        return cosy.train(
            task=task, train=toys.rows(task, 120 if task == "tag" else 60), **settings
        )

    return train
