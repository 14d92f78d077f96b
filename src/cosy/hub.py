"""Find an encoder's files in a folder, in the local Hub cache, or on the Hub."""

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

_TOKENIZER_FILES = ["tokenizer.json", "vocab.txt", "*.model"]
_CONFIG_FILES = [
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "README.md",
    "modules.json",
    "config_sentence_transformers.json",
    "*_Pooling/config.json",
    "*_Dense/config.json",
]
_FAILURE_REASONS = {
    PermissionError: "its cache cannot be written. Set HF_HOME to a folder of your own.",
    GatedRepoError: "it is gated. Accept its terms on the Hub, and run `hf auth login`.",
    RevisionNotFoundError: "it has no such revision. Check the revision.",
    RemoteEntryNotFoundError: "it lacks a file that a model needs, such as config.json. "
    "Check the name.",
}
_WEIGHTS_BY_PREFERENCE = ["model*.safetensors*", "pytorch_model*.bin*"]


def encoder_folder(name: str, revision: str | None = None) -> Path:
    """Return an encoder's folder. Files already on disk are used without a network request."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        if not (folder := _cached_folder(name, revision)):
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


def _cached_folder(name: str, revision: str | None) -> Path | None:
    for weights in _WEIGHTS_BY_PREFERENCE:
        try:
            folder = _snapshot(name, revision, weights, offline=True)
        except LocalEntryNotFoundError:
            continue
        has_tokenizer = any(any(folder.glob(pattern)) for pattern in _TOKENIZER_FILES)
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
    except Exception as error:  # the HTTP and storage libraries' errors have no common class
        reason = download_failure_reason(error)
    command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
    raise CosyError(
        f"The encoder {name!r} is not on disk and could not be downloaded: {reason}\n"
        f"`{command}` downloads it too."
    )


def download_failure_reason(error: BaseException) -> str:
    """Say why a download failed and how to fix it. The Hub library often wraps the cause."""
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    errnos = {getattr(cause, "errno", None) for cause in causes}
    if errnos & {errno.ENOSPC, errno.EDQUOT} or "no space" in " ".join(map(str, causes)).lower():
        return "the disk is full. Free some space, or set HF_HOME to another disk."
    for error_type, reason in _FAILURE_REASONS.items():
        if any(isinstance(cause, error_type) for cause in causes):
            return reason
    responses = [cause.response for cause in causes if isinstance(cause, HfHubHTTPError)]
    if any(r.status_code == 401 and "authorization" in r.request.headers for r in responses):
        return "the Hub refused your token. Check HF_TOKEN, or run `hf auth login`."
    if any(response.status_code in {401, 404} for response in responses):
        return "the Hub has no such name. Check it; for a private model, run `hf auth login`."
    if responses:
        return f"the Hub answered with status {responses[0].status_code}. Try again later."
    return f"the Hub cannot be reached ({first_line(causes[-1])}). Check the network."


def _snapshot(name: str, revision: str | None, weights: str, *, offline: bool) -> Path:
    patterns = [*_CONFIG_FILES, *_TOKENIZER_FILES, weights, f"*_Dense/{weights}"]
    return Path(
        snapshot_download(
            name, revision=revision, allow_patterns=patterns, local_files_only=offline
        )
    )
