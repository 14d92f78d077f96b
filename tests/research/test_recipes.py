import gzip
import json
from functools import cache
from pathlib import Path
from statistics import fmean

import datasets
import pytest

from cosy.config.methods import PAPERS_TRAINING
from cosy.io.read.hub_data import HUB_PREFIX
from cosy.research.study.study import Study
from tests import toys

ROOT = Path(__file__).parents[2]
RECIPES = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("recipes/**/*.yaml"))


def rows_for(name):
    task = "nli" if "nli" in name else "classify" if "sib200" in name else "qa"
    return toys.rows(task, 3)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_pins_its_choices_and_its_published_figures_fit(recipe, tmp_path):
    study = Study.open(ROOT / recipe, tmp_path)
    assert (ROOT / recipe).read_text("utf-8").startswith(f"# cosy study {recipe} ")
    assert study.recipe.departures
    for arm in study.arms:
        assert "epochs" in arm.chosen
        assert arm.stage.adapt or PAPERS_TRAINING.items() <= arm.chosen.items()
        assert arm.stage.adapt or {"batch_size", "learning_rate"} <= arm.chosen.keys()
        assert arm.stage.adapt or "parser" in arm.chosen
        assert arm.stage.adapt or arm.stage.dev or arm.chosen["holdout"] == 0
    for test, published in study.recipe.published.items():
        assert published.arms.keys() <= {arm.name for arm in study.arms if test in arm.stage.test}
        for figures in published.arms.values():
            columns = dict(zip(published.columns, figures, strict=True))
            languages = [figure for name, figure in columns.items() if len(name) == 2]
            if languages and None not in languages:
                assert fmean(languages) == pytest.approx(columns["average"], abs=0.1)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_runs_on_a_toy_encoder(recipe, quick, run, tmp_path, monkeypatch):
    """Each arm with one seed and one of the encoders; of one model a language, one language."""
    toy_data = cache(lambda name: datasets.Dataset.from_list(rows_for(name)))
    monkeypatch.setattr(datasets, "load_dataset", lambda name, config, split: toy_data(name))
    runs = [
        each
        for each in Study.open(ROOT / recipe, tmp_path, seeds=[0]).runs
        if each.arm.place.get("encoder", "mbert") == "mbert" and each.lang in (None, "de")
    ]
    for name in {name for each in runs for name in each.data_names}:
        if not name.startswith(HUB_PREFIX):
            (path := tmp_path / name.replace("*", "de")).parent.mkdir(exist_ok=True)
            path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows_for(name))).encode()))
    settings = {key: quick[key] for key in ("encoder", "parser", "precision")} | {"max_steps": 1}
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    flags += ["--seed=0", *(f"--only={each.name}" for each in runs)]

    outcome = run("study", ROOT / recipe, "--data", tmp_path, "--out", tmp_path / "out", *flags)
    assert outcome.status == 0, outcome.err
    assert len(list(tmp_path.glob("out/results/**/*.json"))) == len(runs)
    report = json.loads((tmp_path / "out/report.json").read_bytes())
    assert not report["warnings"] and all(test["arms"] for test in report["tests"].values())
