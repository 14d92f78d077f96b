"""`cosy.probe`: how much a model relies on syntax."""

import os
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from cosy.arrays import Floats
from cosy.batching import map_within_budget
from cosy.config.groups import Precision, TrainingSettings
from cosy.config.settings import validated
from cosy.errors import CosyError, check_positive
from cosy.io.read.sources import Data
from cosy.research.probing import INTACT, probe_rows
from cosy.runtime.model import Model, load
from cosy.runtime.report import Report, build_report
from cosy.runtime.torch_backend import torch_backend
from cosy.syntax.inventory import EDGE_LABEL_COUNT, FORWARD, INVERSE
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.reading import read_labelled
from cosy.tasks.registry import make_reader

_RANDOM_PAIRS = 10_000


def probe(
    model: str | os.PathLike[str],
    data: Data,
    *,
    limit: int | None = None,
    seed: int = 0,
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
    encoding: str | None = None,
    parser: str | None = None,
    device: str = "auto",
    precision: Precision | None = None,
) -> Report:
    """What `cosy probe --json` prints, for the model saved in that folder."""
    check_positive("limit", limit)
    seed = validated(TrainingSettings, {"seed": seed}).seed
    loaded = load(model, parser=parser, device=device, precision=precision)
    if not loaded.task.settings.model.syntax:
        raise CosyError(f"The model in {model} uses no syntax. Probe one trained as cosy or san.")
    sources = make_reader(lang, column, encoding=encoding).sources(data)
    examples = read_labelled(loaded.task, sources, limit)
    return probe_examples(loaded, examples, seed)[0]


def probe_examples(
    model: Model, examples: Sequence[Example[Any]], seed: int
) -> tuple[Report, list[Prediction]]:
    """The report, and the predictions with the syntax intact."""
    backend, task = torch_backend(model), model.task
    features = model.featurize(examples)
    with backend.hardware.seeded(seed):
        probed = map_within_budget(
            lambda rows: probe_rows(backend, rows), features, backend.tokens_per_pass, "Probing"
        )
    predictions = {
        name: model.predictions(
            examples, features, {"logits": [row.logits[name] for row in probed]}
        )
        for name in probed[0].logits
    }

    def score(predicted: list[Prediction]) -> float:
        report = build_report(task, examples, predicted, model.train_language)
        return float(report["average"][task.metrics.main])

    intact = predictions.pop(INTACT)
    intact_score = score(intact)
    conditions = {}
    for name, predicted in predictions.items():
        changes = [
            task.decoder.answer(a) != task.decoder.answer(b)
            for a, b in zip(intact, predicted, strict=True)
        ]
        damaged = score(predicted)
        drop = intact_score - damaged
        conditions[name] = {"score": damaged, "drop": drop, "changed": 100 * fmean(changes)}
    assert backend.network.syntax
    table = backend.network.syntax.graph_attention.relation_table
    report = {
        "main_metric": task.metrics.main,
        "n": len(examples),
        "score": intact_score,
        "conditions": conditions,
        "features": {name: fmean(row.means[name] for row in probed) for name in probed[0].means},
        "geometry": geometry(table.detach().cpu().numpy(), seed),
    }
    return report, intact


def geometry(relation_table: Floats, seed: int) -> dict[str, float]:
    """Mean absolute cosines: of each relation with its inverse, and of random pairs of two."""
    table = relation_table[FORWARD:EDGE_LABEL_COUNT]
    table = table / np.linalg.norm(table, axis=1, keepdims=True)
    cosines = np.abs(table @ table.T)
    random = np.random.default_rng(seed)
    firsts = random.integers(len(table), size=_RANDOM_PAIRS)
    seconds = (firsts + random.integers(1, len(table), size=_RANDOM_PAIRS)) % len(table)
    inverse = float(cosines.diagonal(INVERSE - FORWARD).mean())
    unrelated = float(cosines[firsts, seconds].mean())
    return {"inverse_cosine": inverse, "random_cosine": unrelated, "ratio": inverse / unrelated}
