"""Finding an encoder's files: in a folder, in the local Hub cache, or on the Hub."""

from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

from cosy import progress
from cosy.errors import CosyError, first_line

_DESCRIPTION = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "vocab.txt",
    "*.model",
]
_WEIGHTS_BY_PREFERENCE = ["model*.safetensors*", "pytorch_model*.bin*"]


def encoder_folder(name: str, revision: str | None = None) -> Path:
    """The folder of an encoder. Files already on disk are used without asking the network."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        return _on_disk(name, revision) or _download(name, revision)
    except HFValidationError:
        raise CosyError(f"The encoder {name!r} is neither a folder nor a Hub name.") from None


def _on_disk(name: str, revision: str | None) -> Path | None:
    for weights in _WEIGHTS_BY_PREFERENCE:
        try:
            folder = _snapshot(name, revision, weights, offline=True)
        except LocalEntryNotFoundError:
            continue
        has_tokenizer = any(folder.glob("tokenizer.json")) or any(folder.glob("vocab.txt"))
        if has_tokenizer and any(folder.glob(weights)) and (folder / "config.json").exists():
            return folder
    return None


def _download(name: str, revision: str | None) -> Path:
    progress.note(f"Downloading {name}.")
    try:
        for weights in _WEIGHTS_BY_PREFERENCE:
            folder = _snapshot(name, revision, weights, offline=False)
            if any(folder.glob(weights)):
                return folder
        reason = "no weights were found"
    except OSError as error:
        reason = first_line(error)
    command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
    raise CosyError(
        f"The encoder {name!r} is not on disk and could not be downloaded ({reason}).\n"
        f"Check the name, or run `{command}` with the network on."
    )


def _snapshot(name: str, revision: str | None, weights: str, *, offline: bool) -> Path:
    patterns = [*_DESCRIPTION, weights]
    return Path(
        snapshot_download(
            name, revision=revision, allow_patterns=patterns, local_files_only=offline
        )
    )
