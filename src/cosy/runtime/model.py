"""Define `cosy.Model` and `cosy.load`, which add file input and output to a predictor."""

import os
import shutil
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, Literal, Self, TypedDict, Unpack, overload

from cosy.arguments import checked
from cosy.arrays import Floats
from cosy.config.groups import Precision
from cosy.config.keywords import Location
from cosy.errors import CosyError
from cosy.io.read.sources import Data, file_names
from cosy.io.write.sheets import check_output_file
from cosy.runtime.evaluate import Evaluation
from cosy.runtime.loading import check_fallback, open_model
from cosy.runtime.predictions import (
    PredictOptions,
    input_runs,
    predict_probabilities,
    predict_runs,
    reader_for,
    write_predictions,
)
from cosy.runtime.predictor import Predictor
from cosy.runtime.report import Report
from cosy.runtime.saving import save
from cosy.runtime.static_backend import ONLY_PREDICTS
from cosy.runtime.storage.folder import owned_files
from cosy.runtime.storage.manifest import Manifest
from cosy.runtime.storage.remote import model_folder, upload
from cosy.runtime.summary import summary_html
from cosy.tasks.examples import Prediction
from cosy.threads import use_threads


class _PredictKeywords(TypedDict, total=False):
    top_k: int | None
    min_score: float | None
    min_familiarity: float
    out: Location | None
    overwrite: bool
    cache: bool
    lang: str | None
    column: Mapping[str, str | Sequence[str]] | None
    encoding: str | None


class Model(Predictor):
    """A model comes from `cosy.train` or `cosy.load`. Several threads may use one at once."""

    def __new__(cls, *args: object, **fields: object) -> Self:
        if args or "backend" not in fields:
            raise CosyError("A Model is not made directly. Call cosy.load(folder) or cosy.train().")
        return super().__new__(cls)

    @overload
    def predict(
        self, rows: Data, *, as_frame: Literal[False] = False, **options: Unpack[_PredictKeywords]
    ) -> list[Prediction]: ...

    @overload
    def predict(
        self, rows: Data, *, as_frame: bool, **options: Unpack[_PredictKeywords]
    ) -> Any: ...

    @checked
    def predict(
        self,
        rows: Data,
        *,
        top_k: int | None = None,
        min_score: float | None = None,
        min_familiarity: float = 0.0,
        as_frame: bool = False,
        out: Location | None = None,
        overwrite: bool = False,
        cache: bool = False,
        lang: str | None = None,
        column: Mapping[str, str | Sequence[str]] | None = None,
        encoding: str | None = None,
    ) -> list[Prediction] | Any:
        """Return one prediction for each row, in order.

        `rows` is a file, a table, or a list of texts, pairs or dicts. An empty or invalid row gets
        an empty prediction with an `error`. `lang` is the language of rows that give none, `column`
        maps cosy's column names to yours, and `encoding` overrides a text file's detected encoding.

        `top_k` keeps that many `scores`, or for QA adds that many best `answers`. Below `min_score`
        or `min_familiarity`, the label is None or the answer is empty. By default, `min_score` is
        the model's saved threshold for the row's language, if it has any. `cache` stores new parses
        on disk. `out` also writes the rows and their predictions as xlsx, CSV, Parquet or JSON
        Lines, and replaces an existing file only with `overwrite`.

        With `as_frame`, a pandas or polars frame comes back as a new frame of the same kind, with
        its index, its columns, and the columns that `out` would add.
        """
        options = PredictOptions(top_k, min_score, min_familiarity)
        if as_frame:
            from cosy.runtime.frames import open_frame, with_predictions

            frame = open_frame(rows)
        if path := Path(out).expanduser() if out else None:
            check_output_file(path, file_names(rows), overwrite=overwrite)
        reader = reader_for(self, lang, column, encoding=encoding)
        results = list(predict_runs(self, input_runs(self, reader, rows), options, store=cache))
        if path:
            write_predictions(path, self.task, results, options)
        predictions = [prediction for _, own in results for prediction in own]
        if as_frame:
            return with_predictions(frame, self.task, predictions, has_scores=bool(top_k))
        return predictions

    @checked
    def predict_proba(
        self,
        rows: Data,
        *,
        lang: str | None = None,
        column: Mapping[str, str | Sequence[str]] | None = None,
        encoding: str | None = None,
    ) -> Floats:
        """Return `[rows, labels]` probabilities, with the columns in the order of `labels`.

        They are the `scores` of `predict`, so the task must be classify, nli or multilabel.
        An empty or invalid row gets NaN in every column, and `predict` gives the reason.
        """
        if self.task.targets or "scores" not in self.task.decoder.empty_prediction():
            raise CosyError(
                "predict_proba needs a model with the single task classify, nli or multilabel, "
                f"but this one's is {self.task.name}. Use predict."
            )
        reader = reader_for(self, lang, column, encoding=encoding)
        return predict_probabilities(self, input_runs(self, reader, rows))

    @checked
    def encode(
        self,
        rows: Data,
        *,
        lang: str | None = None,
        column: Mapping[str, str | Sequence[str]] | None = None,
        encoding: str | None = None,
    ) -> Floats:
        """Return the model's embeddings of the rows, as a `[rows, width]` NumPy array.

        Rows are read and cleaned as in `predict`. A long text gets the mean of its passages.
        An export and a static student have no embeddings, so use the original model.
        """
        if self.is_static:
            raise CosyError(ONLY_PREDICTS)
        from cosy.runtime.embeddings import encode_examples

        inputs = reader_for(self, lang, column, encoding=encoding).inputs(rows)
        return encode_examples(self, map(self.task.schema.example, inputs))

    @checked
    def evaluate(
        self,
        data: Data,
        *,
        limit: int | None = None,
        per_label: bool = False,
        report: Location | None = None,
        errors: Location | None = None,
        overwrite: bool = False,
        against: Predictor | Location | None = None,
        precision_target: float | None = None,
        save_thresholds: bool = False,
        lang: str | None = None,
        column: Mapping[str, str | Sequence[str]] | None = None,
        map_label: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Report:
        """Score the model by language, as `cosy evaluate --json` does.

        `limit` takes a fixed sample of each file, `per_label` adds each label's scores, and
        `map_label` renames labels as they are read. `report` names an HTML page to write. `errors`
        names a sheet for the wrong rows, which is replaced only with `overwrite`.

        `against` is an older model to compare with. `precision_target` finds each language's
        threshold, and `save_thresholds` stores those in this model and its folder, for `predict`.
        Saved thresholds never change these scores. Rows with no labels get `estimated` figures.
        """
        if against is not None and not isinstance(against, Predictor):
            against = load(against)
        evaluation = Evaluation(
            model=self,
            limit=limit,
            per_label=per_label,
            page=Path(report).expanduser() if report else None,
            sheet=Path(errors).expanduser() if errors else None,
            overwrite=overwrite,
            old=against,
            precision_target=None if precision_target is None else float(precision_target),
            saves_thresholds=save_thresholds,
        )
        return evaluation.run(reader_for(self, lang, column, map_label, encoding), data)

    @checked
    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Save the model in a folder that `cosy.load` can open, replacing any model there.

        A fallback is not saved with it.
        """
        save(self, Path(folder).expanduser())

    @checked
    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: str | None = None,
        commit_message: str | None = None,
    ) -> str:
        """Upload the model and its card to the Hub repository `owner/name`, and return its URL."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return upload(Path(folder), repo_id, private, token, commit_message)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[object, ...]]:
        """Pickle the files of the saved model, so that the pickle is as portable as they are."""
        with TemporaryDirectory() as directory:
            self.save_pretrained(folder := Path(directory))
            files = {name: (folder / name).read_bytes() for name in sorted(owned_files(folder))}
        hardware = getattr(self.backend, "hardware", None)
        is_on_cpu = hardware is None or hardware.device.type == "cpu"
        return _unpickled, (files, "cpu" if is_on_cpu else "auto", self.fallback)

    def __repr__(self) -> str:
        settings = self.task.settings.model
        return f"<cosy.Model: {settings.task}, {settings.method}, {settings.encoder}>"

    def _repr_html_(self) -> str:
        return summary_html(self)


def load(
    path: str | os.PathLike[str],
    *,
    fallback: Model | str | os.PathLike[str] | None = None,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    revision: str | None = None,
    threads: int | None = None,
) -> Model:
    """Load a saved or exported model from a folder, or from `owner/name` on the Hub at `revision`.

    `parser` replaces the parser that the model was trained with. `device` is auto, cpu, cuda,
    cuda:N or mps. By default the precision suits the hardware, but a model that was trained with
    `precision=fp32` keeps it. An export always runs on the CPU. `threads` limits the CPU threads
    of the whole process.

    `fallback` is a larger model, which answers the rows that a static student is unsure of. Each
    prediction then has `answered_by`, and `parser`, `device` and `precision` are the fallback's.
    """
    use_threads(threads)
    folder = model_folder(path, revision)
    if fallback is None:
        return Model(**vars(open_model(folder, parser=parser, device=device, precision=precision)))
    if not Manifest.read(folder).static:
        raise CosyError(
            f"Only a static student takes a fallback, and {path} is not one. "
            "Leave out the fallback, or make a student with `cosy distil --static`."
        )
    if not isinstance(fallback, Model):
        fallback = load(fallback, parser=parser, device=device, precision=precision)
    elif parser or precision or device != "auto":
        raise CosyError("The fallback is already loaded. Leave out parser, device and precision.")
    check_fallback(student := open_model(folder), fallback)
    return Model(**vars(student) | {"fallback": fallback})


def _unpickled(files: Mapping[str, bytes], device: str, fallback: Model | None = None) -> Model:
    folder = Path(mkdtemp())
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    model = load(folder, fallback=fallback) if fallback else load(folder, device=device)
    weakref.finalize(model, shutil.rmtree, folder, ignore_errors=True)  # its weights are mapped
    return model
