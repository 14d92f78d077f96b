import inspect
import re
from pathlib import Path

import pytest
import yaml

import cosy
from cosy import CosyError
from cosy.config.keywords import MoreSettings, MoreTrainingSettings
from cosy.config.sources import gathered, parse_assignments
from cosy.tasks.registry import resolve

DEFAULTS = resolve({"task": "nli"}).flat() | {"task": None, "method": "auto"}


def test_precedence_is_defaults_method_file_flags(tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text("method: san\nred_branch: true\nlearning_rate: 1e-4\nepochs: 9\n")
    settings = resolve(gathered(config, {"task": "nli", "set": parse_assignments(["epochs=3"])}))
    assert (settings.training.warmup, settings.loss.blue_branch, settings.loss.red_branch) == (
        0.1,
        False,
        True,
    )
    assert (settings.training.learning_rate, settings.training.epochs) == (1e-4, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learnig_rate": 1}, "Did you mean 'learning_rate'"),
        ({"epochs": 0}, "epochs=0"),
        ({"learning_rate": "nan"}, "learning_rate='nan'"),
        ({"method": "best"}, "'naive', 'plain', 'san'"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(CosyError, match=message):
        resolve({"task": "nli", **options})


def test_the_docs_give_every_setting_with_its_default():
    page = (Path(__file__).parents[1] / "docs/settings.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `(\w+)` \| (?:`(.+?)`)?", page, re.MULTILINE))
    assert {name: yaml.safe_load(default) for name, default in documented.items()} == DEFAULTS


def test_no_two_groups_share_a_name():
    assert sum(len(kind.model_fields) for kind in resolve({"task": "qa"}).groups) == len(DEFAULTS)


def test_every_setting_is_a_typed_keyword():
    def keywords(function, more):
        return inspect.signature(function).parameters.keys() | more.__annotations__.keys()

    assert DEFAULTS.keys() - keywords(cosy.train, MoreTrainingSettings) == set()
    assert MoreTrainingSettings.__annotations__.keys() <= DEFAULTS.keys()
    from_the_model = {"task", "method", "encoder", "init", "languages"}
    assert DEFAULTS.keys() - keywords(cosy.adapt, MoreSettings) == from_the_model
