"""`cosy parser train`: from treebanks and settings to a saved parser."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.model.folder import settle, transaction
from cosy.model.out_folder import claim
from cosy.settings import ParserSettings
from cosy.syntax.parse import Parse
from cosy.training.checkpoints import Checkpoints
from cosy.training.parser import train_parser

RECORD = "training.json"


def train_and_save_parser(
    treebanks: Mapping[Path, Sequence[Parse]],
    settings: ParserSettings,
    out: Path,
    *,
    resume: bool,
    overwrite: bool,
) -> None:
    settle(out)
    claim(out, resume=resume, overwrite=overwrite)
    recipe = settings.model_dump(mode="json", exclude={"device", "precision"})
    checkpoints = Checkpoints(out, recipe | {"treebanks": _fingerprint(treebanks)})
    if overwrite:
        checkpoints.remove()
    checkpoints.check()
    if resume and (out / RECORD).exists() and not checkpoints.exists():
        checkpoints.require_same(_recorded_recipe(out))
        progress.note(f"The run in {out} has already finished.")
        return

    files, history = train_parser(treebanks, settings, checkpoints)
    record = {"recipe": checkpoints.recipe, "epochs": [epoch._asdict() for epoch in history]}
    with transaction(out) as staging:
        files.write(staging)
        (staging / RECORD).write_text(json.dumps(record, indent=1) + "\n")
    checkpoints.remove()
    progress.note(f"Saved the parser in {out}.")


def _fingerprint(treebanks: Mapping[Path, Sequence[Parse]]) -> str:
    digest = hashlib.sha256()
    for path, sentences in sorted(treebanks.items()):
        digest.update(ascii(path.name).encode())
        for sentence in sentences:
            digest.update(ascii(sentence.text).encode() + sentence.table.tobytes())
    return digest.hexdigest()[:16]


def _recorded_recipe(out: Path) -> dict[str, object]:
    try:
        return dict(json.loads((out / RECORD).read_bytes())["recipe"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CosyError(
            f"{out / RECORD} cannot be read ({first_line(error)}). Start again with --overwrite."
        ) from None
