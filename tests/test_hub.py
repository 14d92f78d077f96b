"""The Hub's cache, laid out by hand, with downloads replaced by a mock."""

import huggingface_hub
import pytest

from cosy import CosyError, hub
from tests import toys

COMMIT = "a" * 40


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The names that were asked of a network that is down."""
    asked = []

    def snapshot_download(name, *, local_files_only, **options):
        if not local_files_only:
            asked.append(name)
            raise ConnectionError("no network")
        return huggingface_hub.snapshot_download(
            name, local_files_only=True, cache_dir=tmp_path, **options
        )

    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    return asked


@pytest.fixture
def cached(tmp_path, encoders):
    return toys.cache_as_the_hub_does(encoders["bert"], tmp_path / "models--owner--toy", COMMIT)


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_an_encoder_on_disk_needs_no_network(downloads, cached, revision):
    assert hub.encoder_folder("owner/toy", revision) == cached
    assert downloads == []


@pytest.mark.parametrize("lost", ["model.safetensors", "tokenizer.json", "config.json"])
def test_an_encoder_that_is_not_whole_names_the_command_to_run(downloads, cached, lost):
    (cached / lost).unlink()
    with pytest.raises(CosyError, match=f"`hf download owner/toy --revision {COMMIT}`"):
        hub.encoder_folder("owner/toy", COMMIT)
    assert downloads == ["owner/toy"]
