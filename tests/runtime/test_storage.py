import json
import shutil

import pytest
import safetensors.torch
import transformers

import cosy
from cosy.runtime.storage import folder as folders
from cosy.tasks.registry import TASKS
from tests import toys


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained("classify").folder, tmp_path / "model")


@pytest.mark.parametrize("task", TASKS)
def test_a_reloaded_model_predicts_the_same(trained, task):
    model, folder = trained(task)
    rows = toys.rows(task, 10, seed=2)
    rows.append(dict.fromkeys(rows[0], "Việt Nam, Αθήνα"))
    reloaded = cosy.load(folder, device="cpu")
    assert reloaded.predict(rows) == model.predict(rows)
    assert (reloaded.labels, reloaded.scores) == (model.labels, model.scores)


def test_a_model_needs_neither_its_first_encoder_nor_its_first_parser(quick, tmp_path):
    own = {key: shutil.copytree(quick[key], tmp_path / key) for key in ("encoder", "parser")}
    rows = toys.rows("classify", 8)
    model = cosy.train(task="classify", train=rows, out=tmp_path / "model", **quick | own)
    for folder in own.values():
        shutil.rmtree(folder)
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    assert cosy.load(moved, device="cpu").predict(rows) == model.predict(rows)


def test_the_folder_holds_a_version_no_pickle_and_an_encoder_for_transformers(copy):
    assert json.loads((copy / "cosy.json").read_text())["format_version"] == 4
    suffixes = {path.suffix for path in copy.rglob("*") if path.is_file()}
    assert suffixes == {".json", ".md", ".safetensors"}
    assert transformers.AutoModel.from_pretrained(copy / "encoder").config.hidden_size == 32


@pytest.mark.parametrize(
    "name", ["weights.safetensors", "encoder/model.safetensors", "parser/head.safetensors"]
)
@pytest.mark.parametrize("damage", ["a weight", "the end", "the file"])
def test_damaged_weights_are_an_error_and_never_random(copy, name, damage):
    path = toys.without_checksums(copy) / name
    content = path.read_bytes()
    path.unlink()
    if damage == "a weight":
        weights = safetensors.torch.load(content)
        safetensors.torch.save_file(dict(sorted(weights.items())[1:]), path)
    elif damage == "the end":
        path.write_bytes(content[:-100])
    with pytest.raises(cosy.CosyError, match=name.partition("/")[0]):
        cosy.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "cosy.json").write_text('{"format_version": 99}')
    with pytest.raises(cosy.CosyError, match=r"format 99.*Upgrade"):
        cosy.load(copy)


def test_a_save_that_fails_leaves_the_earlier_model(copy):
    before = cosy.load(copy).predict(["The dog"])
    with pytest.raises(cosy.CosyError, match="No space"), folders.transaction(copy) as staging:
        (staging / "weights.safetensors").write_text("half")
        raise OSError("No space left on device")
    assert cosy.load(copy).predict(["The dog"]) == before


def test_a_save_killed_after_its_commit_is_finished_on_loading(copy, trained):
    shutil.copytree(trained("nli").folder, copy / ".saved")
    (copy / ".saved/weights.safetensors").replace(copy / "weights.safetensors")
    rows = toys.rows("nli", 3)
    assert cosy.load(copy, device="cpu").predict(rows) == trained("nli").model.predict(rows)
