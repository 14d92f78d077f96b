"""`cosy.Model` and `cosy.load`: a predictor as users meet it, with files in and out."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from cosy.config.groups import Precision
from cosy.errors import check_positive
from cosy.io.read.sources import Data
from cosy.runtime.loading import open_model
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report
from cosy.runtime.saving import save
from cosy.runtime.storage.remote import model_folder, upload
from cosy.tasks.base import Prediction
from cosy.tasks.registry import make_reader


class Model(Predictor):
    """Made by `cosy.train` and `cosy.load`. Several threads may use one model at once.

    `predict`, `evaluate`, `save_pretrained`, `push_to_hub`, `labels` and `scores` are stable.
    """

    def predict(
        self,
        rows: Data,
        *,
        top_k: int | None = None,
        min_score: float = 0.0,
        cache: bool = False,
        lang: str | None = None,
        column: Mapping[str, str] | None = None,
    ) -> list[Prediction]:
        """One prediction for each row, in order. `rows` may also be a file, or a list of texts.

        `top_k` keeps that many `scores`, or for QA adds that many best `answers`.
        Below `min_score`, the label is None or the answer empty.
        `cache` lets new parses be written to the cache on disk.
        """
        check_positive("top_k", top_k)
        examples = map(self.task.example, make_reader(lang, column).inputs(rows))
        return list(self.stream(examples, top_k, min_score, store=cache))

    def evaluate(
        self,
        data: Data,
        *,
        limit: int | None = None,
        per_label: bool = False,
        lang: str | None = None,
        column: Mapping[str, str] | None = None,
    ) -> Report:
        """Scores by language, as `cosy evaluate --json` prints them."""
        check_positive("limit", limit)
        sources = make_reader(lang, column).sources(data)
        return self.score(self.task.read_labelled(sources, limit), per_label=per_label)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the model where `cosy.load` can open it. Any model already there is replaced."""
        save(self, Path(folder).expanduser())

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: str | None = None,
        commit_message: str | None = None,
    ) -> str:
        """Upload the model and its card to `owner/name`, and return its address."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return upload(Path(folder), repo_id, private, token, commit_message)

    def __repr__(self) -> str:
        settings = self.task.settings.model
        return f"<cosy.Model: {settings.task}, {settings.method}, {settings.encoder}>"


def load(
    path: str | os.PathLike[str],
    *,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    revision: str | None = None,
) -> Model:
    """Open a saved or exported model: a folder, or `owner/name` on the Hub at some `revision`.

    It parses with the parser that it was trained with, unless told. Precision is chosen from
    the hardware, but a model trained with `precision=fp32` keeps it.
    """
    folder = model_folder(path, revision)
    return Model(**vars(open_model(folder, parser=parser, device=device, precision=precision)))
