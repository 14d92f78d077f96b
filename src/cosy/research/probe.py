"""Define `cosy.probe`, which measures how much a model relies on syntax."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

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
from cosy.tasks.examples import Examples, Prediction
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
    column: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    threads: int | None = None,
) -> Report:
    """Measure how much a saved model relies on syntax, by scoring it with corrupted parses.

    The model must use syntax. `data` holds labelled rows, of which `limit` are sampled from each
    source, and `seed` fixes the corruption. `lang`, `column` and `encoding` are as in `cosy.train`,
    and the rest as in `cosy.load`.

    The report is what `cosy probe --json` prints. It has the intact `score`, and under `conditions`
    each corruption's `score`, `drop` and percentage of `changed` predictions. `features` and
    `geometry` hold statistics of the fused features and of the relation embeddings.
    """
    check_positive("limit", limit)
    seed = validated(TrainingSettings, {"seed": seed}).seed
    loaded = load(model, parser=parser, device=device, precision=precision, threads=threads)
    if not loaded.task.settings.model.syntax:
        raise CosyError(f"The model in {model} uses no syntax. Probe one trained as cosy or san.")
    if loaded.task.targets:
        raise CosyError(f"The model in {model} has several targets. Probe one with a single task.")
    sources = make_reader(lang, column, encoding=encoding).sources(data)
    examples = read_labelled(loaded.task, sources, limit)
    return probe_examples(loaded, examples, seed)[0]


def probe_examples(model: Model, examples: Examples, seed: int) -> tuple[Report, list[Prediction]]:
    """Return the probe's report, and the predictions with the syntax intact."""
    backend, task = torch_backend(model), model.task
    features = model.featurize(examples)
    with backend.hardware.seeded(seed):
        probed = map_within_budget(
            lambda rows: probe_rows(backend, rows), features, backend.tokens_per_pass, "Probing"
        )
    logits = {name: [row.logits[name] for row in probed] for name in probed[0].logits}
    predictions = {k: model.predictions(examples, features, {"logits": logits[k]}) for k in logits}

    def score(predicted: list[Prediction]) -> float:
        report = build_report(task, examples, predicted, model.train_language)
        return float(report["average"][task.metrics.main])

    intact, answer = predictions.pop(INTACT), task.decoder.answer
    intact_score = score(intact)
    conditions = {}
    for name, predicted in predictions.items():
        changed = fmean(answer(a) != answer(b) for a, b in zip(intact, predicted, strict=True))
        corrupted = score(predicted)
        drop = intact_score - corrupted
        conditions[name] = {"score": corrupted, "drop": drop, "changed": 100 * changed}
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
    """Return the mean absolute cosine of each relation with its inverse, and of random pairs."""
    table = relation_table[FORWARD:EDGE_LABEL_COUNT]
    table = table / np.linalg.norm(table, axis=1, keepdims=True)
    cosines = np.abs(table @ table.T)
    random = np.random.default_rng(seed)
    firsts = random.integers(len(table), size=_RANDOM_PAIRS)
    seconds = (firsts + random.integers(1, len(table), size=_RANDOM_PAIRS)) % len(table)
    inverse = float(cosines.diagonal(INVERSE - FORWARD).mean())
    unrelated = float(cosines[firsts, seconds].mean())
    return {"inverse_cosine": inverse, "random_cosine": unrelated, "ratio": inverse / unrelated}
