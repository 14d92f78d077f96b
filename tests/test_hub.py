"""The Hub's cache, laid out by hand, with downloads replaced by a mock."""

import errno
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import huggingface_hub
import pytest

from cosy import CosyError, hub, load
from tests import toys

COMMIT = "a" * 40


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The names that were asked of a network that is down."""
    asked = []

    def download(name, *file, **options):
        asked.append(name)
        raise ConnectionError("no network")

    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(
        hub, "snapshot_download", partial(huggingface_hub.snapshot_download, cache_dir=tmp_path)
    )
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


@pytest.fixture
def mock_hub(tmp_path, monkeypatch):
    """A server of our own that gives every request the one answer that a test sets."""

    class Answering(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(server.status)
            self.send_header("X-Error-Code", server.code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *unused):
            pass

    with HTTPServer(("127.0.0.1", 0), Answering) as server:
        server.options = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def of_the_mock(download, *given, **options):
            return download(*given, cache_dir=tmp_path, **options | server.options)

        for name in ("hf_hub_download", "snapshot_download"):
            redirected = partial(of_the_mock, getattr(huggingface_hub, name))
            monkeypatch.setattr(hub, name, redirected)
            monkeypatch.setattr(huggingface_hub, name, redirected)  # for code that imports late
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "code", "token", "reason"),
    [
        (404, "RepoNotFound", False, "no such name"),
        (401, "", False, "no such name"),
        (401, "", "made-up", "refused your token"),
        (403, "GatedRepo", "made-up", "it is gated"),
        (404, "RevisionNotFound", False, "no such revision"),
        (404, "EntryNotFound", False, "lacks a file"),
        (418, "", False, "status 418"),
    ],
)
def test_a_download_that_fails_says_why(mock_hub, status, code, token, reason):
    mock_hub.status, mock_hub.code, mock_hub.options["token"] = status, code, token
    with pytest.raises(CosyError, match=reason):
        hub.encoder_folder("owner/toy")


def test_a_repository_of_another_kind_is_a_clear_error(mock_hub):
    mock_hub.status, mock_hub.code = 404, "EntryNotFound"
    with pytest.raises(CosyError, match=r"by that name: it has no cosy\.json"):
        load("owner/bert")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (OSError(errno.ENOSPC, "full"), "disk is full"),
        (RuntimeError("I/O error: No space left on device (os error 28)"), "disk is full"),
        (Exception("connection reset"), "cannot be reached"),
    ],
)
def test_a_fault_of_any_class_is_a_short_error(downloads, monkeypatch, fault, reason):
    monkeypatch.setattr(hub, "hf_hub_download", Mock(side_effect=fault))
    with pytest.raises(CosyError, match=reason):
        hub.encoder_folder("owner/toy")


def test_every_file_is_of_the_commit_that_the_config_came_from(cached, monkeypatch):
    def snapshot_download(name, *, revision, **options):
        if revision != COMMIT:
            raise huggingface_hub.errors.LocalEntryNotFoundError("the index is out of date")
        return cached

    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    monkeypatch.setattr(hub, "hf_hub_download", Mock(return_value=cached / "config.json"))
    assert hub.encoder_folder("owner/toy") == cached
