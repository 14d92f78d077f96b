"""Open a model for serving, and hold everything that changes when another replaces it."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from cosy import progress
from cosy.errors import CosyError
from cosy.io.write.local_paths import public_name
from cosy.runtime.model import Model, load
from cosy.runtime.onnx_backend import OnnxBackend
from cosy.runtime.predictions import reader_for
from cosy.runtime.predictor import Predictor
from cosy.runtime.server import batcher, requests
from cosy.runtime.server.metrics import PredictionMetrics
from cosy.runtime.storage.folder import MANIFEST, owned_files
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.tasks.examples import Example
from cosy.version import __version__

Name = str | os.PathLike[str]


@dataclass(frozen=True)
class Identity:
    """The checksum is that of the manifest, which holds those of the model's other files."""

    name: str | None = None
    checksum: str | None = None

    @classmethod
    def of(cls, folder: Path | None, copy: Path | None = None) -> Self:
        if folder is not None:
            with suppress(OSError):  # The folder of a model in memory may be gone.
                checksum = hashlib.sha256(((copy or folder) / MANIFEST).read_bytes()).hexdigest()
                # A relative path such as `runs/mine` would pass for a name on the Hub.
                return cls(public_name(str(folder.resolve())), checksum)
        return cls()

    def __str__(self) -> str:
        return f"{self.name} ({(self.checksum or '')[:12]})"


class Served:
    """This is a model that has answered once. A request uses the same one from start to end."""

    def __init__(
        self, model: Predictor, identity: Identity | None = None, fallback: Identity | None = None
    ) -> None:
        self.model, self.task, self.reader = model, model.task, reader_for(model)
        self.identity = identity or Identity.of(model.folder)
        self.fallback = fallback or (Identity.of(model.fallback.folder) if model.fallback else None)
        self.metrics = PredictionMetrics(model, self.identity.name, self.identity.checksum)
        # A parser loads at its first use, which must be now, so the text cannot be a cached one.
        text = f"Ready {secrets.token_hex(4)}."
        example: Example[Any] = Example(0, "en", "", (text,) * len(self.columns))
        for each in filter(None, [model, model.fallback]):
            list(each.stream([example], 1, store=False))

    @property
    def columns(self) -> tuple[str, ...]:
        return self.task.schema.text_names()

    def info(self) -> dict[str, object]:
        model, settings = self.model, self.task.settings.model
        targets = {k: {"task": t.name, "labels": t.labels} for k, t in self.task.targets.items()}
        return {
            **asdict(self.identity),
            "task": settings.task,
            "method": settings.method,
            "labels": model.labels,
            **({"targets": targets} if targets else {}),
            "columns": self.columns,
            "train_language": model.train_language,
            "export": isinstance(model.backend, OnnxBackend),
            "static": model.is_static,
            "fallback": model.fallback is not None,
            **({"fallback_model": asdict(self.fallback)} if self.fallback else {}),
            "version": __version__,
            "limits": {
                "body_bytes": requests.MOST_BODY_BYTES,
                "rows": requests.MOST_ROWS,
                "waiting_rows": batcher.MOST_WAITING_ROWS,
            },
        }


def open_served(name: Name, fallback: Model | Name | None, **options: Any) -> Served:
    """Load a model and its fallback with the options of `load`."""
    with ExitStack() as copies:
        folder, identity = copies.enter_context(_private_copy(name))
        fallback_identity = None
        if not (fallback is None or isinstance(fallback, Model)):
            fallback, fallback_identity = copies.enter_context(_private_copy(fallback))
        return Served(load(folder, fallback=fallback, **options), identity, fallback_identity)


@contextmanager
def _private_copy(name: Name) -> Iterator[tuple[Path, Identity]]:
    """Yield a copy of a model's files, which has no name once the model has been opened.

    Weights are mapped into memory. If they were mapped from the user's folder, copying a new
    model over it would change the running model's answers, or crash the process.
    """
    folder = model_folder(name)
    Manifest.read(folder)
    if os.name != "posix":  # Windows refuses to overwrite a mapped file.
        yield folder, Identity.of(folder)
        return
    with ExitStack() as cleanup:
        try:
            copy = Path(cleanup.enter_context(TemporaryDirectory(prefix="cosy-"))).resolve()
            _copy_model(folder.resolve(), copy)
        except OSError as error:
            cleanup.close()
            copy = folder
            progress.warn(
                f"Cannot make a temporary copy of {folder} ({error.strerror}), so do not overwrite "
                "its files while it is served. TMPDIR chooses the place of the copy."
            )
        try:
            yield copy, Identity.of(folder, copy)
        except CosyError as error:
            raise CosyError(str(error).replace(str(copy), str(folder))) from None


def _copy_model(folder: Path, copy: Path) -> None:
    for name in owned_files(folder):
        if (folder / name).is_file():  # Loading reports a missing file.
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, copy / name)
