import re
from pathlib import Path

import pytest
import yaml

import cosy
from cosy import CosyError
from cosy.config.keywords import SettingKeywords
from cosy.config.sources import as_keywords, gather_choices, parse_assignments
from cosy.tasks.registry import resolve

DEFAULTS = resolve({"task": "nli"}).flat() | {"task": None, "method": "auto"}


def test_precedence_is_defaults_method_file_flags(tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text("method: san\nred_branch: true\nlearning_rate: 1e-4\nepochs: 9\n")
    settings = resolve(gather_choices(config, {"task": "nli", "epochs": 3, "learning_rate": None}))
    assert (
        settings.training.warmup,
        settings.flat()["blue_branch"],
        settings.flat()["red_branch"],
    ) == (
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
        ({"method": "best"}, "'plain', 'cosy'.*'naive', 'san'"),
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
    assert SettingKeywords.__annotations__.keys() == DEFAULTS.keys()


def test_null_reopens_a_setting_that_the_file_or_the_method_fixed(tmp_path):
    (config := tmp_path / "settings.yaml").write_text("task: nli\nmethod: naive\nepochs: 9\n")
    keywords = as_keywords(parse_assignments(["epochs=null", "frozen_layers=null"]))
    training = resolve(gather_choices(config, keywords)).training
    assert (training.epochs, training.frozen_layers) == (None, None)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"stride": 64}, "stride"),
        ({"method": "plain", "parser": "builtin"}, "parser"),
        ({"method": "cosy", "syntax": False, "syntax_width": 50}, "syntax_width"),
        ({"method": "san", "draws": 2}, "draws"),
        ({"method": "plain", "counterfactual_weight": 0.3}, "counterfactual_weight"),
        ({"inner_rate": 0.1}, "inner_rate"),
        ({"phrase_weight": 0.1}, "phrase_weight"),
        ({"new_head": True}, "new_head"),
        ({"self_training": True}, "self_training"),
        ({"task": "tag", "pooling": "first"}, "pooling"),
        ({"task": "regress", "class_weights": "balanced"}, "class_weights"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused_before_any_data_is_read(options, name):
    with pytest.raises(CosyError, match=f"setting {name} would do nothing"):
        cosy.train(train="never read", **{"task": "classify", **options})


@pytest.mark.parametrize(
    "options",
    [
        {"task": "qa", "stride": 64},
        {"parser": "builtin"},
        {"method": "plain", "parser": "builtin", "phrases": "never read"},
        {"method": "norm", "counterfactual_weight": 0.3},
        {"method": "plain", "red_branch": False},
    ],
)
def test_a_setting_that_has_an_effect_or_turns_something_off_is_accepted(options):
    with pytest.raises(CosyError, match="No file"):
        cosy.train(train="never read", **{"task": "classify", **options})


def test_a_parser_is_refused_for_a_saved_model_with_no_syntax(run):
    model = Path(__file__).parent / "fixtures/format-2/nli"
    outcome = run("predict", model, "--parser", "builtin", stdin="The dog")
    assert outcome.status == 2 and "--parser would do nothing" in outcome.err


def test_set_takes_only_settings(run):
    outcome = run("train", "--task=tag", "--train=a", "--out=b", "--set", "out=c")
    assert outcome.status == 2 and "no setting 'out'" in outcome.err
