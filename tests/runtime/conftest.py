import shutil
from unittest.mock import create_autospec

import huggingface_hub
import pytest


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A mock of the Hub's client. What is uploaded lands in `pushed`."""
    client = create_autospec(huggingface_hub.HfApi)
    api = client.return_value
    api.create_repo.return_value = huggingface_hub.RepoUrl("owner/toy")
    api.upload_folder.side_effect = lambda folder_path, **_: shutil.copytree(
        folder_path, tmp_path / "pushed"
    )
    monkeypatch.setattr("huggingface_hub.HfApi", client)
    return api
