import re
from pathlib import Path

import pytest
import yaml

from cosy import CosyError
from cosy.settings import Settings, gathered, parse_assignments, resolve


def test_precedence_is_defaults_method_file_flags(tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text("method: san\nred_branch: true\nlearning_rate: 1e-4\nepochs: 9\n")
    settings = resolve(gathered(config, {"task": "nli", "set": parse_assignments(["epochs=3"])}))
    assert (settings.warmup, settings.blue_branch, settings.red_branch) == (0.1, False, True)
    assert (settings.learning_rate, settings.epochs) == (1e-4, 3)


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
    assert {name: yaml.safe_load(default) for name, default in documented.items()} == {
        name: None if field.is_required() else field.default
        for name, field in Settings.model_fields.items()
    }
