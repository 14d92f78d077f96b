"""Read and write a built-in parser's files: `parser.json` and the head's weights."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from cosy.config.encoders import MINILM
from cosy.errors import CosyError
from cosy.io.write.local_paths import public_name

DESCRIPTION_FILE = "parser.json"
WEIGHTS_FILE = "head.safetensors"
CARD_FILE = "README.md"
TRUNK_FOLDER, TRUNK_DIFFERENCES = "trunk", "trunk.safetensors"  # a saved model has one of them
IDENTITY_PREFIX = "builtin-"
SHIPPED = Path(__file__).parent / "shipped"
# These identify every head that any release has shipped.
_SHIPPED_IDENTITIES = {
    "builtin-d1ec34036a6659ba",
    "builtin-cebbee183e09f9ef",
    "builtin-f570a2a3b995bd0d",
}


def shipped_for(encoder: str) -> Path:
    """Return the shipped head that shares this encoder's lowest layers, or else XLM-R's."""
    return SHIPPED / "minilm" if encoder == MINILM else SHIPPED


def is_shipped(identity: str) -> bool:
    """Tell whether this is a shipped head, whose CC BY-SA licence must go with every copy."""
    return any(shipped in identity for shipped in _SHIPPED_IDENTITIES)


class ParserConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    trunk: str
    revision: str | None
    layers: tuple[int, ...]
    window: int
    letters: tuple[str, ...]

    @property
    def alphabet(self) -> dict[str, int]:
        """Map each letter to its id. Zero is reserved for unknown letters."""
        return {letter: index for index, letter in enumerate(self.letters, start=1)}


@dataclass(frozen=True)
class ParserFiles:
    """The files are held in memory, so a model can save them even if the originals are gone."""

    description: ParserConfig
    weights: bytes

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            description = ParserConfig.model_validate_json((folder / DESCRIPTION_FILE).read_bytes())
            return cls(description, (folder / WEIGHTS_FILE).read_bytes())
        except OSError as error:
            raise CosyError(
                f"{folder} is not a complete parser: cannot read {error.filename}. Copy it again."
            ) from None
        except ValidationError:
            raise CosyError(
                f"{folder / DESCRIPTION_FILE} is damaged or from a newer release. "
                "Copy it again, or upgrade cosy."
            ) from None

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        description = self.description.model_dump_json() + "\n"
        (folder / DESCRIPTION_FILE).write_text(description, encoding="utf-8")
        (folder / WEIGHTS_FILE).write_bytes(self.weights)
        if is_shipped(self.identity):
            (folder / CARD_FILE).write_bytes((SHIPPED / CARD_FILE).read_bytes())

    @cached_property
    def public(self) -> Self:
        """Return the files without the trunk's local path, for a model that saves the trunk."""
        trunk = public_name(self.description.trunk)
        return replace(self, description=self.description.model_copy(update={"trunk": trunk}))

    @cached_property
    def identity(self) -> str:
        """Hash the parser. Saved models record the result, so the formula must never change."""
        config = self.description
        fields = [config.trunk, config.revision, config.layers, config.window]
        digest = hashlib.sha256("\n".join(map(str, [*fields, *config.letters])).encode())
        digest.update(self.weights)
        return IDENTITY_PREFIX + digest.hexdigest()[:16]
