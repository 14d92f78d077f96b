"""Read a tokenizer as published. Rebuilding it from options can lose case and accents."""

import json
from pathlib import Path

_NAMES = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_PATH_KEYS = ("name_or_path", "_file")


def read_tokenizer_files(folder: Path) -> dict[str, bytes]:
    """Return the contents of the tokenizer's files, or nothing if there is no `tokenizer.json`."""
    if not (folder / "tokenizer.json").is_file():
        return {}
    files = {name: (folder / name).read_bytes() for name in _NAMES if (folder / name).is_file()}
    if options := files.get("tokenizer_config.json"):  # which may contain local paths
        config = {k: v for k, v in json.loads(options).items() if not k.endswith(_PATH_KEYS)}
        files["tokenizer_config.json"] = json.dumps(config, indent=2).encode()
    return files
