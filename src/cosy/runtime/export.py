"""Export a model and its parser, and check the export against the original."""

import gc
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.io.read.languages import UNDETERMINED
from cosy.io.read.sources import Data, Reader, Source
from cosy.io.write.files import copy_permissions
from cosy.nn.encoder import Encoder
from cosy.nn.int8 import quantize
from cosy.nn.onnx_graphs import pool_weights, require_exporter, write_network
from cosy.nn.onnx_session import onnx_runtime
from cosy.runtime.agreement import ModelOutputs
from cosy.runtime.loading import open_model
from cosy.runtime.predictions import reader_for
from cosy.runtime.predictor import Predictor
from cosy.runtime.saving import describe
from cosy.runtime.storage import folder as layout
from cosy.runtime.storage.claims import claimed, claimed_for_model, require_different_folder
from cosy.runtime.storage.manifest import Export, Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.runtime.torch_backend import torch_backend
from cosy.runtime.transformers_export import FILES, checkpoint_agreement, write_checkpoint
from cosy.tasks.examples import Example
from cosy.text.vocabulary import prune_vocabulary
from cosy.threads import use_threads

_SAMPLES = (
    "The parcel that you sent on Monday has not arrived. Where is it now? " * 3,
    "Wir haben die Rechnung schon zweimal bezahlt.",
    "Mi hermana lee un libro en el tren.",
    "Сегодня магазин закрыт.",
    "我想换一件大一点的外套。",
    "لم يصل الطرد بعد.",
    "मेरा फ़ोन चालू नहीं हो रहा है।",
    "Yes",
)
# Rounding cannot explain a difference beyond these limits. The key says whether it is int8.
_MAX_GAP = {False: 0.001, True: 0.25}
_MIN_SAME_WORDS = {False: 98, True: 80}
_UNCHANGED_GOAL = 98


def export(
    model: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    int8: bool = False,
    vocabulary: Data | None = None,
    format: Literal["onnx", "transformers"] = "onnx",
    check: Data | None = None,
    parser: str | Path | None = None,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    quiet: bool = False,
) -> dict[str, float]:
    """Export a saved model to the folder `out` as ONNX, which runs without torch or the Hub.

    `int8` quantizes the weights, `vocabulary` keeps only the tokens that those texts' languages
    need, and `parser` replaces the model's parser. `format="transformers"` instead writes a model
    with no syntax for `transformers.pipeline`. `overwrite` replaces an earlier export.
    `threads` limits the CPU threads of the whole process, and `quiet` hides the progress.

    The result says how well the export agrees with the model on the rows in `check`, or on a few
    built-in sentences: `rows`, the `largest_gap` in a probability, and the percentages `unchanged`
    (predictions) and `same_words` (parsed words). If they differ too much, nothing is written.
    """
    use_threads(threads)
    source, target = model_folder(model), Path(out).expanduser()
    require_different_folder(target, source)
    Manifest.read_original(source)
    if format != "onnx" and (format != "transformers" or int8 or vocabulary is not None):
        raise CosyError("Use the format onnx, or transformers without --int8 and --vocabulary.")

    def open_original() -> tuple[Predictor, Reader]:
        with progress.step("Loading the model"):
            original = open_model(
                source, parser=parser, device="cpu", precision="fp32", share=False
            )
        return original, reader_for(original, lang, column, encoding=encoding)

    shown = nullcontext() if quiet else progress.shown()
    if format == "transformers":
        with shown, claimed(target, resume=None, overwrite=overwrite):
            if (target / layout.MANIFEST).exists():
                raise CosyError(f"{target} holds a cosy model. Choose another --out.")
            original, reader = open_original()
            return _export_transformers(original, _examples(original, check, reader), target)
    if not (find_spec("onnxscript") and find_spec("onnxruntime")):
        raise CosyError("Exporting needs two more libraries: pip install onnxruntime onnxscript")
    require_exporter()
    onnx_runtime()  # before the exporter imports it with its telemetry on
    with shown, claimed_for_model(target, overwrite=overwrite, exported=True):
        original, reader = open_original()
        _encoders(original)  # refuses a parser that cannot be exported
        examples = _examples(original, check, reader)
        unpruned = expected = ModelOutputs(original, examples)
        if vocabulary is not None:
            _prune_vocabularies(original, reader.sources(vocabulary, "train", plain_text=True))
            expected = ModelOutputs(original, examples)
        with layout.transaction(target) as staging:
            record = _write_graphs(original, staging, int8=int8, is_cut=vocabulary is not None)
            with progress.step("Reading the export back"):
                describe(original, staging, target, record)
                exported = open_model(staging)
            agreement = expected.agreement(exported, unpruned.predictions)
            del exported
            gc.collect()  # Windows cannot rename files that ONNX Runtime still has mapped
            _check_agreement(agreement, int8=int8)
    return agreement


def _export_transformers(
    model: Predictor, examples: list[Example[Any]], target: Path
) -> dict[str, float]:
    expected = ModelOutputs(model, examples)
    with TemporaryDirectory(dir=target) as name:
        with progress.step("Writing and checking the checkpoint"):
            write_checkpoint(model, staging := Path(name))
            agreement = checkpoint_agreement(model, expected, staging)
        _check_agreement(agreement, int8=False)
        for file in FILES:
            copy_permissions(target / file, staging / file)
            (staging / file).replace(target / file)
    return agreement


def _encoders(model: Predictor) -> list[Encoder]:
    """Return the model's encoders, followed by the parser's trunk if there is a parser."""
    network, name = torch_backend(model).network, model.task.settings.model.parser
    trunk = model.syntax.exportable_network(name).trunk if model.syntax else None
    return list(filter(None, [network.encoder, network.second_encoder, trunk]))


def _prune_vocabularies(model: Predictor, sources: list[Source]) -> None:
    rows = (row for source in sources for row in source.rows if not row.fault)
    texts = {text for row in rows for text in row.all_texts().values()}
    for encoder in _encoders(model):
        with progress.step("Pruning the vocabulary"):
            vocabulary = prune_vocabulary(encoder.tokenizer_definition, texts)
            encoder.prune_vocabulary(vocabulary)
    progress.note(f"Keeping {len(vocabulary.kept):,} tokens.")


def _examples(model: Predictor, rows: Data | None, reader: Reader) -> list[Example[Any]]:
    if rows is None:
        pairs = enumerate(zip(_SAMPLES, reversed(_SAMPLES), strict=True))
        count = len(model.task.schema.text_names())
        return [Example(index, UNDETERMINED, "a sample", pair[:count]) for index, pair in pairs]
    if examples := [model.task.schema.example(row) for row in reader.inputs(rows)]:
        return examples
    raise CosyError("--check has no rows. Give it some, or leave it out.")


def _write_graphs(model: Predictor, folder: Path, *, int8: bool, is_cut: bool) -> Export:
    network, graphs = torch_backend(model).network, [folder / layout.GRAPH]
    for encoder in (encoders := _encoders(model)):
        encoder.prepare_export()
        if int8:
            with progress.step("Quantizing the weights"):
                quantize(encoder, _SAMPLES)
    try:
        with progress.step("Tracing the network"):
            write_network(network, graphs[0])
    except RuntimeError as error:
        name = model.task.settings.model.encoder
        raise CosyError(
            f"A model on {name!r} cannot be exported ({first_line(error.__cause__ or error)}). "
            "Train on a BERT, DistilBERT or XLM-R encoder."
        ) from error
    network.encoder.save_tokenizer(folder / layout.TOKENIZER)
    if network.second_encoder:
        (folder / layout.SECOND_ENCODER).mkdir()
        network.second_encoder.save_tokenizer(folder / layout.SECOND_ENCODER / layout.TOKENIZER)
    if model.syntax:
        with progress.step("Tracing the parser"):
            graphs.append(model.syntax.export(folder / layout.PARSER, network.encoder))
    with progress.step("Writing the weights"):
        pool_weights(graphs, folder / layout.GRAPH_WEIGHTS)
    pad_id, parser_pad_id = network.encoder.pad_id, encoders[-1].pad_id if model.syntax else 0
    return Export(int8=int8, pad_id=pad_id, parser_pad_id=parser_pad_id, is_cut=is_cut)


def _check_agreement(agreement: Mapping[str, float], *, int8: bool) -> None:
    gap, same_words = agreement["largest_gap"], agreement["same_words"]
    if not (gap <= _MAX_GAP[int8] and same_words >= _MIN_SAME_WORDS[int8]):
        fix = "Leave out --int8." if int8 else "Try other releases of torch and onnxruntime."
        raise CosyError(
            f"The export differs from the model: a probability by {gap:.2g}, and "
            f"{100 - same_words:.1f}% of the parsed words. Nothing was written. {fix}"
        )
    if agreement["unchanged"] < _UNCHANGED_GOAL:
        progress.warn(
            f"{100 - agreement['unchanged']:.1f}% of {agreement['rows']:,} predictions changed. "
            "Score both models with `cosy evaluate`."
        )
