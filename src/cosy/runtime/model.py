"""`cosy.Model` and `cosy.load`: a predictor as users meet it, with files in and out."""

import os
import shutil
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from cosy.arrays import Floats
from cosy.config.groups import Precision
from cosy.config.keywords import Location
from cosy.errors import check_positive
from cosy.io.read.sources import Data, file_names
from cosy.io.write.files import write_atomically
from cosy.io.write.pages import check_page_name
from cosy.io.write.sheets import check_output_file
from cosy.processes import current_group
from cosy.runtime.loading import open_model
from cosy.runtime.predictions import PredictOptions, answered, reader_for, write_answers
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report, build_report
from cosy.runtime.review.page import report_page
from cosy.runtime.review.sheets import mistakes_of, write_mistakes
from cosy.runtime.saving import save
from cosy.runtime.storage.folder import owned_files
from cosy.runtime.storage.remote import model_folder, upload
from cosy.tasks.examples import Prediction
from cosy.tasks.reading import read_labelled


class Model(Predictor):
    """Made by `cosy.train` and `cosy.load`. Several threads may use one model at once.

    Its stable attributes are the methods below, `labels` and `scores`.
    """

    def predict(
        self,
        rows: Data,
        *,
        top_k: int | None = None,
        min_score: float = 0.0,
        min_familiarity: float = 0.0,
        out: Location | None = None,
        overwrite: bool = False,
        cache: bool = False,
        lang: str | None = None,
        column: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> list[Prediction]:
        """One prediction for each row, in order. `rows` may be a file, a table, or a list of
        texts, pairs or dicts. A row that is empty or broken gets an empty one, with an `error`.

        `top_k` keeps that many `scores`, or for QA adds that many best `answers`.
        Below `min_score` or `min_familiarity`, the label is None or the answer empty.
        `out` also writes the rows with their predictions, as xlsx, CSV, Parquet or JSON Lines.
        A file that exists is replaced only with `overwrite`.
        `cache` lets new parses be written to the cache on disk.
        """
        options = PredictOptions(top_k, min_score, min_familiarity)
        if path := Path(out).expanduser() if out else None:
            check_output_file(path, file_names(rows), overwrite=overwrite)
        reader = reader_for(self, lang, column, encoding=encoding)
        found = list(answered(self, reader.inputs(rows), options, store=cache))
        if path:
            write_answers(path, self.task, found, options)
        return [prediction for _, prediction in found]

    def encode(
        self,
        rows: Data,
        *,
        lang: str | None = None,
        column: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Floats:
        """Return the embeddings that the model learnt, as a NumPy array with a row for each text.

        `rows` is what `predict` takes. A long text is embedded by its first `max_length` tokens.
        An export has no embeddings, so use the original model.
        """
        from cosy.runtime.embeddings import encode_examples

        read = reader_for(self, lang, column, encoding=encoding).inputs(rows)
        return encode_examples(self, map(self.task.schema.example, read))

    def evaluate(
        self,
        data: Data,
        *,
        limit: int | None = None,
        per_label: bool = False,
        report: Location | None = None,
        errors: Location | None = None,
        overwrite: bool = False,
        lang: str | None = None,
        column: Mapping[str, str] | None = None,
        map_label: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Report:
        """Scores by language, as `cosy evaluate --json` prints them.

        `report` is an HTML page to write, and `errors` a sheet of the wrong rows.
        """
        check_positive("limit", limit)
        sources = reader_for(self, lang, column, map_label, encoding).sources(data)
        page, sheet = (Path(name).expanduser() if name else None for name in (report, errors))
        group, names = current_group(), [source.name for source in sources]
        if page:
            check_page_name(page, "--report")
        if sheet:
            group.on_main(lambda: check_output_file(sheet, names, overwrite=overwrite))
        examples = read_labelled(self.task, sources, limit)
        found = self.predict_examples(examples)
        if page:
            group.on_main(lambda: write_atomically(page, report_page(self, examples, found)))
        if sheet:
            group.on_main(lambda: write_mistakes(sheet, self, mistakes_of(self, examples, found)))
        return build_report(self.task, examples, found, self.train_language, per_label)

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

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[object, ...]]:
        """A pickle holds the files of a saved model, so it opens wherever they would."""
        with TemporaryDirectory() as name:
            self.save_pretrained(folder := Path(name))
            files = {own: (folder / own).read_bytes() for own in sorted(owned_files(folder))}
        hardware = getattr(self.backend, "hardware", None)
        is_on_cpu = hardware is None or hardware.device.type == "cpu"
        return _unpickled, (files, "cpu" if is_on_cpu else "auto")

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


def _unpickled(files: Mapping[str, bytes], device: str) -> Model:
    folder = Path(mkdtemp())
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    model = load(folder, device=device)
    weakref.finalize(model, shutil.rmtree, folder, ignore_errors=True)  # its weights are mapped
    return model
