"""A new task needs one file, and no change to the package. This one's target is a range."""

import json
import random
from typing import NamedTuple

import numpy as np
import pytest
import torch

import cosy
from cosy.config.groups import Group
from cosy.io.read.columns import Columns
from cosy.nn.head import Head, output_layer
from cosy.tasks.decoder import Decoder
from cosy.tasks.metrics import Metrics
from cosy.tasks.registry import TASKS
from cosy.tasks.schema import Schema
from cosy.tasks.task import Task
from cosy.training import checkpoints
from tests import toys


class Range(NamedTuple):
    low: float
    high: float


class RangeHead(Head[Range]):
    def __init__(self, width):
        super().__init__()
        self.linear = output_layer(width, 2)

    def forward(self, features, choices):
        return self.linear((features * choices[..., None]).sum(1) / choices.sum(1, keepdim=True))

    def collate(self, targets):
        return np.array(targets, np.float32)

    def losses(self, logits, targets):
        return (logits - targets).square().mean(dim=1)


class RangeSettings(Group):
    decimals: int = 2


class RangeSchema(Schema[Range]):
    columns = Columns({"job": (), "least": ("min",), "most": ("max",)}, texts=(("job",),))

    def texts(self, row):
        return (row.text("job"),)

    def gold(self, row, *, training):
        return Range(float(row.required("least")), float(row.required("most")))


class RangeDecoder(Decoder[Range]):
    answer_keys = ("low", "high")

    def decode(self, outcome, top_k=None):
        decimals = self.settings.group(RangeSettings).decimals
        return Range(*(round(value, decimals) for value in outcome.logits[0].tolist()))._asdict()


class RangeMetrics(Metrics[Range]):
    names, main = ("overlap",), "overlap"

    def counts(self, rows):
        ends = np.array([[example.gold, (found["low"], found["high"])] for example, found in rows])
        lows, highs = ends[..., 0], ends[..., 1]
        shared = (highs.min(axis=1) - lows.max(axis=1)).clip(min=0)
        return np.stack([shared, highs.max(axis=1) - lows.min(axis=1)], axis=1)

    @staticmethod
    def score_of_counts(means):
        return 100 * means[..., 0] / means[..., 1]

    def score(self, rows):
        return {"overlap": float(self.score_of_counts(self.counts(rows).mean(axis=0)))}


class Estimate(Task[Range]):
    schema_type, decoder_type, metrics_type = RangeSchema, RangeDecoder, RangeMetrics
    settings_group = RangeSettings
    hub_tag = "other"

    def make_head(self, pooling):
        return RangeHead(pooling.input_width)


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(TASKS, "estimate", Estimate)


def write_table(path, count, seed):
    draw, kinds = random.Random(seed), [(toys.ANIMALS, "-1.5,0.5"), (toys.VEHICLES, "0.25,1.75")]
    rows = [f"{toys.sentence(draw, nouns).text},{ends}" for nouns, ends in kinds * (count // 2)]
    path.write_text("\n".join(["A title", "job,min,max", *rows]))
    return path


def test_it_trains_resumes_saves_loads_scores_and_exports(quick, tmp_path, monkeypatch):
    train, test = write_table(tmp_path / "a.csv", 80, 0), write_table(tmp_path / "b.csv", 20, 1)
    options = quick | {"task": "estimate", "train": train, "epochs": 16, "decimals": 1}
    options |= {"learning_rate": 2e-3, "head_rate_factor": 20, "batch_size": 8, "holdout": 0}
    unbroken = cosy.train(out=tmp_path / "unbroken", **options)

    losses, steps = RangeHead.losses, []

    def interrupted(self, *arguments):
        steps.append(1)
        if len(steps) == 7:
            raise KeyboardInterrupt
        return losses(self, *arguments)

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(RangeHead, "losses", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cosy.train(out=tmp_path / "model", resume=True, **options)
    cosy.train(out=tmp_path / "model", resume=True, **options)
    assert len(steps) == unbroken.training["epochs"][-1]["steps"] + 1

    model = cosy.load(tmp_path / "model")
    weights = (each.backend.network.state_dict() for each in (model, unbroken))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert model.evaluate(test)["average"]["overlap"] > 85
    predictions = model.predict(test)
    assert all(found["low"] == round(found["low"], 1) for found in predictions)

    assert cosy.export(tmp_path / "model", out=tmp_path / "export")["largest_gap"] < 1e-4
    assert cosy.load(tmp_path / "export").predict(test) == predictions


def test_a_study_takes_its_differences_from_the_tasks_counts(quick, run, tmp_path):
    table = str(write_table(tmp_path / "a.csv", 16, 0))
    settings = {"task": "estimate", "encoder": str(quick["encoder"]), "epochs": 8, "holdout": 0}
    recipe = {"settings": settings | {"learning_rate": 2e-3}, "train": table, "test": table}
    (tmp_path / "study.yaml").write_text(
        json.dumps(recipe | {"methods": ["plain", "naive"], "seeds": [0, 1]})
    )
    assert run("study", tmp_path / "study.yaml", "--out", tmp_path / "out").status == 0
    found = json.loads((tmp_path / "out/report.json").read_bytes())["tests"]["test"]
    plain, naive = (found["arms"][arm]["average"]["overlap"]["mean"] for arm in ("plain", "naive"))
    (difference,) = found["differences"]
    assert difference["low"] < difference["mean"] == pytest.approx(naive - plain, abs=0.01) != 0
