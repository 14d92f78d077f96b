"""The Hub is never asked: its cache is laid out by hand, and its client is a mock."""

import shutil
from unittest.mock import create_autospec

import huggingface_hub
import pytest

import cosy
from tests import toys

COMMIT = "b" * 40
ROWS = toys.rows("classify", 6, seed=4)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_a_model_opens_by_its_hub_name(cache, trained, revision):
    model, folder = trained("classify")
    toys.cache_as_the_hub_does(folder, cache / "models--owner--toy", COMMIT)
    assert cosy.load("owner/toy", revision=revision).predict(ROWS) == model.predict(ROWS)


def test_commands_take_a_hub_name(cache, trained, run):
    folder = trained("classify").folder
    toys.cache_as_the_hub_does(folder, cache / "models--owner--toy", COMMIT)
    rows = toys.write_rows(cache / "rows.jsonl", ROWS)
    assert run("predict", "owner/toy", rows).out == run("predict", folder, rows).out != ""
    assert run("adapt", "owner/toy", "--train", rows, "--out", "adapted").status == 0
    options = ("--task", "classify", "--train", rows, "--epochs", 1)
    assert "with its own head" in run("train", "--init", "owner/toy", *options, "--out", "on").err


def test_a_repository_that_cannot_be_reached_is_a_clear_error(cache):
    with pytest.raises(cosy.CosyError, match=r"none came from the Hub.*cannot be reached"):
        cosy.load("owner/nothing")


def test_a_slip_in_a_path_is_not_looked_for_on_the_hub(cache, tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("runs/typo", "./other/typo", "typo"):
        with pytest.raises(cosy.CosyError, match=r"it has no cosy\.json\. Name the --out"):
            cosy.load(name)


def test_a_model_is_saved_from_memory_with_its_record(trained, tmp_path):
    first = shutil.copytree(trained("classify").folder, tmp_path / "first")
    manifest = (first / "cosy.json").read_text()
    model = cosy.load(first, device="cpu")
    shutil.rmtree(first)
    model.save_pretrained(tmp_path / "second")
    assert (tmp_path / "second/cosy.json").read_text() == manifest
    assert cosy.load(tmp_path / "second", device="cpu").predict(ROWS) == model.predict(ROWS)


def test_saving_spares_a_readme_that_is_not_a_card(trained, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(cosy.CosyError, match=r"README\.md is not part of a saved model"):
        trained("classify").model.save_pretrained(tmp_path)


def test_what_is_pushed_is_a_whole_model_with_a_card_for_the_hub(trained, tmp_path, hub):
    model = trained("classify").model
    assert model.push_to_hub("toy", private=True).endswith("owner/toy")
    assert hub.create_repo.call_args.kwargs["private"] is True
    assert hub.upload_folder.call_args.kwargs["repo_id"] == "owner/toy"
    assert cosy.load(tmp_path / "pushed", device="cpu").predict(ROWS) == model.predict(ROWS)
    card = huggingface_hub.ModelCard.load(tmp_path / "pushed/README.md")
    assert (card.data.language, card.data.base_model) == (["multilingual", "en"], None)
    assert card.data.pipeline_tag == "text-classification"
    assert "epochs=8" in card.text and "cross-validation" in card.text


def test_pushing_offline_is_a_clear_error(cache, trained):
    with pytest.raises(cosy.CosyError, match="Cannot upload to owner/toy"):
        trained("classify").model.push_to_hub("owner/toy")


def test_a_private_model_is_not_sent_to_a_public_repository(trained, monkeypatch):
    client = create_autospec(huggingface_hub.HfApi)
    api = client.return_value
    api.create_repo.return_value = huggingface_hub.RepoUrl("owner/toy")
    api.repo_info.return_value = huggingface_hub.ModelInfo(id="owner/toy", private=False)
    monkeypatch.setattr("huggingface_hub.HfApi", client)
    with pytest.raises(cosy.CosyError, match="exists and is public"):
        trained("classify").model.push_to_hub("owner/toy", private=True)
    api.upload_folder.assert_not_called()
    trained("classify").model.push_to_hub("owner/toy")
    api.upload_folder.assert_called_once()
