import pytest

import cosy
from tests import toys


@pytest.fixture
def train(quick, tmp_path):
    def train(name="model", **options):
        usual = {"task": "classify", "train": toys.rows("classify", 40), "out": tmp_path / name}
        return cosy.train(**toys.applicable(usual | quick | options))

    return train
