"""The files of a built-in parser: `parser.json` and the head's weights."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from cosy.config.groups import SMALL_ENCODER
from cosy.errors import CosyError

DESCRIPTION_FILE = "parser.json"
WEIGHTS_FILE = "head.safetensors"
IDENTITY_PREFIX = "builtin-"
SHIPPED = Path(__file__).parent / "shipped"


def shipped_for(encoder: str) -> Path:
    """The head on that encoder's own lowest layers, which then run once; else that on XLM-R."""
    return SHIPPED / "minilm" if encoder == SMALL_ENCODER else SHIPPED


class Description(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    trunk: str
    revision: str | None
    layers: tuple[int, ...]
    window: int
    letters: tuple[str, ...]

    @property
    def alphabet(self) -> dict[str, int]:
        """Letter to id. Zero is kept for unknown letters."""
        return {letter: index for index, letter in enumerate(self.letters, start=1)}


@dataclass(frozen=True)
class ParserFiles:
    """Held in memory, so that a model can save its copy whatever has happened on disk."""

    description: Description
    weights: bytes

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            description = Description.model_validate_json((folder / DESCRIPTION_FILE).read_bytes())
            return cls(description, (folder / WEIGHTS_FILE).read_bytes())
        except OSError as error:
            raise CosyError(
                f"{folder} is not a whole parser: cannot read {error.filename}. Copy it again."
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

    @cached_property
    def identity(self) -> str:
        """Saved models record this, so it hashes named fields and must never change."""
        described = self.description
        fields = [described.trunk, described.revision, described.layers, described.window]
        digest = hashlib.sha256("\n".join(map(str, [*fields, *described.letters])).encode())
        digest.update(self.weights)
        return IDENTITY_PREFIX + digest.hexdigest()[:16]
