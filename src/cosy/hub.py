"""Finding an encoder's files: in a folder, in the local Hub cache, or on the Hub."""

import errno
from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download, metadata_load, snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    RemoteEntryNotFoundError,
    RevisionNotFoundError,
)
from yaml import YAMLError

from cosy import progress
from cosy.errors import CosyError, first_line

_DESCRIPTION = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "vocab.txt",
    "*.model",
    "README.md",
    "modules.json",
    "config_sentence_transformers.json",
    "*_Pooling/config.json",
    "*_Dense/config.json",
]
_OF_A_FULL_DISK = {errno.ENOSPC, errno.EDQUOT}
_WEIGHTS_BY_PREFERENCE = ["model*.safetensors*", "pytorch_model*.bin*"]


def encoder_folder(name: str, revision: str | None = None) -> Path:
    """The folder of an encoder. Files already on disk are used without asking the network."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        if not (folder := _on_disk(name, revision)):
            return _download(name, revision)
        # `transformers` leaves a sentence encoder in the cache without its pooling.
        if name.startswith("sentence-transformers/") and not (folder / "modules.json").exists():
            with suppress(CosyError):
                return _download(name, revision)
        return folder
    except HFValidationError:
        raise CosyError(f"The encoder {name!r} is neither a folder nor a Hub name.") from None


def published_licence(folder: Path) -> str | None:
    """Return the licence that the card in an encoder's folder names."""
    with suppress(OSError, ValueError, YAMLError):
        if licence := (metadata_load(folder / "README.md") or {}).get("license"):
            return str(licence)
    return None


def _on_disk(name: str, revision: str | None) -> Path | None:
    for weights in _WEIGHTS_BY_PREFERENCE:
        try:
            folder = _snapshot(name, revision, weights, offline=True)
        except LocalEntryNotFoundError:
            continue
        has_tokenizer = any(
            any(folder.glob(own)) for own in ("tokenizer.json", "vocab.txt", "*.model")
        )
        if has_tokenizer and any(folder.glob(weights)) and (folder / "config.json").exists():
            return folder
    return None


def _download(name: str, revision: str | None) -> Path:
    progress.note(f"Downloading {name}.")
    try:
        # Ask a file for its commit: a mirror's index may name one whose files it does not have.
        commit = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        for weights in _WEIGHTS_BY_PREFERENCE:
            folder = _snapshot(name, commit, weights, offline=False)
            if any(folder.glob(weights)):
                return folder
        reason = "it has no weights. Check the name."
    except HFValidationError:
        raise
    except Exception as error:  # those of the HTTP and storage libraries have no common class
        reason = why_not(error)
    command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
    raise CosyError(
        f"The encoder {name!r} is not on disk and could not be downloaded: {reason}\n"
        f"`{command}` downloads it too."
    )


def why_not(error: BaseException) -> str:
    """Why a download failed, and the fix. The Hub's library often wraps the real cause."""
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    answers = [own.response for own in causes if isinstance(own, HfHubHTTPError)]
    told = " ".join(map(str, causes)).lower()
    if any(getattr(own, "errno", None) in _OF_A_FULL_DISK for own in causes) or "no space" in told:
        return "the disk is full. Free some space, or set HF_HOME to another disk."
    if any(isinstance(own, PermissionError) for own in causes):
        return "its cache cannot be written. Set HF_HOME to a folder of your own."
    if any(isinstance(own, GatedRepoError) for own in causes):
        return "it is gated. Accept its terms on the Hub, and run `hf auth login`."
    if any(isinstance(own, RevisionNotFoundError) for own in causes):
        return "it has no such revision. Check that."
    if any(isinstance(own, RemoteEntryNotFoundError) for own in causes):
        return "it lacks a file that a model needs, such as config.json. Check the name."
    if any(own.status_code == 401 and "authorization" in own.request.headers for own in answers):
        return "the Hub refused your token. Check HF_TOKEN, or run `hf auth login`."
    if any(own.status_code in {401, 404} for own in answers):
        return "the Hub has no such name. Check it; for a private model, run `hf auth login`."
    if answers:
        return f"the Hub answered with status {answers[0].status_code}. Try again later."
    return f"the Hub cannot be reached ({first_line(causes[-1])}). Check the network."


def _snapshot(name: str, revision: str | None, weights: str, *, offline: bool) -> Path:
    patterns = [*_DESCRIPTION, weights, f"*_Dense/{weights}"]
    return Path(
        snapshot_download(
            name, revision=revision, allow_patterns=patterns, local_files_only=offline
        )
    )
