import shutil
from functools import cache

import pytest

import cosy
from tests import toys


@pytest.fixture(scope="session")
def saved(encoders, tmp_path_factory):
    """The folder of a task's toy model, which is trained so briefly that it makes mistakes."""

    @cache
    def train(task, epochs=3):
        folder = tmp_path_factory.mktemp(task)
        options = {"target": toys.TARGETS} if task == "joint" else {"task": task}
        options |= {"encoder": encoders["xlm-roberta"], "method": "plain", "precision": "fp32"}
        options |= {"learning_rate": 5e-3, "epochs": epochs, "max_length": 32, "quiet": True}
        cosy.train(train=toys.rows(task, 60), out=folder, lang="en", **options)
        return folder

    return train


@pytest.fixture
def copied(saved, tmp_path):
    return lambda task: shutil.copytree(saved(task), tmp_path / task)
