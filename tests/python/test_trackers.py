from contextlib import ExitStack

import pytest
from accelerate.tracking import LOGGER_TYPE_TO_CLASS

import cosy
from cosy.tasks.registry import resolve
from cosy.training.trackers import Trackers
from tests import toys


@pytest.fixture
def logged(monkeypatch):
    """Collects what the tracker `tensorboard` is given while it is open."""
    values = {}

    class Recorder:
        requires_logging_directory = False

        def __init__(self, name): ...

        def start(self): ...

        def store_init_configuration(self, settings): ...

        def log(self, scores, step):
            assert "finished" not in values
            values.update(scores)

        def finish(self):
            values["finished"] = True

    monkeypatch.setitem(LOGGER_TYPE_TO_CLASS, "tensorboard", Recorder)
    return values


def test_trackers_get_the_dev_and_test_scores(plain, logged):
    rows = toys.rows("classify", 20)
    test = [*rows[:4], *(row | {"lang": "de", "label": "animal"} for row in rows[:4])]
    data = {"train": rows, "dev": rows[:6], "test": test}
    scores = cosy.train(task="classify", trackers="tensorboard", quiet=True, **data, **plain).scores
    assert logged["dev/macro_f1"] == scores["dev"]["average"]["macro_f1"]
    assert logged["test/accuracy"] == scores["test"]["average"]["accuracy"]
    german = scores["test"]["languages"]["de"]["accuracy"]
    assert logged["test/de/accuracy"] == logged["test/transfer/accuracy"] == german
    assert logged["finished"] and "epoch_loss" in logged


def test_each_of_several_targets_is_logged(logged):
    part = {"average": {"f1": 70}, "languages": {"de": {"n": 9, "f1": 70}}}
    report = {"targets": {"slots?": part}, "exact_match": {"de": 40, "average": 50}}
    with ExitStack() as closing:
        trackers = Trackers(None, closing)
        with trackers.start(resolve({"task": "tag", "trackers": "tensorboard"})):
            pass
        trackers.log_report("test", report)
        assert logged == {
            "test/exact_match": 50,
            "test/de/exact_match": 40,
            "test/slots_/f1": 70,
            "test/slots_/de/f1": 70,
        }
