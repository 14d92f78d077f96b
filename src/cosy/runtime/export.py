"""`cosy.export`: a model and its parser as ONNX, checked against the original."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.io.read.languages import UNDETERMINED
from cosy.io.read.sources import Data, Reader
from cosy.nn.onnx_graphs import write_network
from cosy.parser.builtin import BuiltinParser
from cosy.parser.network import ParserNetwork
from cosy.parser.onnx_graphs import write_parser
from cosy.runtime.agreement import Answers
from cosy.runtime.loading import open_model
from cosy.runtime.onnx_backend import PARSER_GRAPHS, onnx_runtime
from cosy.runtime.predictor import Predictor
from cosy.runtime.saving import describe
from cosy.runtime.storage.claims import claimed_for_model, keep_apart
from cosy.runtime.storage.folder import GRAPH, PARSER, TOKENIZER, transaction
from cosy.runtime.storage.manifest import Export, Manifest
from cosy.runtime.storage.remote import model_folder
from cosy.runtime.torch_backend import torch_backend
from cosy.tasks.examples import Example
from cosy.tasks.registry import make_reader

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
# Past these, an export is broken, and not just rounded. By whether it is int8.
_LARGEST_GAP = {False: 0.001, True: 0.25}
_FEWEST_SAME_WORDS = {False: 98, True: 80}
_UNCHANGED_GOAL = 98


def export(
    model: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    int8: bool = False,
    check: Data | None = None,
    parser: str | Path | None = None,
    lang: str | None = None,
    column: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> dict[str, float]:
    """Write the model saved in that folder to `out`, where it runs without torch or the Hub.

    Returns how well the two agree on the rows in `check`, or else on a few sentences of ours.
    """
    if not (find_spec("onnxscript") and find_spec("onnxruntime")):
        raise CosyError("Exporting needs two more libraries: pip install onnxruntime onnxscript")
    onnx_runtime()  # before the exporter imports it with its reporting on
    source, target = model_folder(model), Path(out).expanduser()
    keep_apart(target, source)
    Manifest.read_original(source)
    with claimed_for_model(target, overwrite=overwrite, exported=True):
        original = open_model(source, parser=parser, device="cpu", precision="fp32")
        if original.parsing and not isinstance(original.parsing.parser, BuiltinParser):
            raise CosyError(
                f"The parser {original.task.settings.model.parser!r} cannot be exported. "
                "Pass --parser builtin, and score the result with `cosy evaluate`."
            )
        expected = Answers(original, _examples(original, check, make_reader(lang, column)))
        progress.note("Writing the graphs.")
        with transaction(target) as staging:
            describe(original, staging, _write_graphs(original, staging, int8=int8))
            agreement = expected.agreement(open_model(staging))
            _judge(agreement, int8=int8)
    return agreement


def _examples(model: Predictor, rows: Data | None, reader: Reader) -> list[Example[Any]]:
    if rows is None:
        pairs = enumerate(zip(_SAMPLES, reversed(_SAMPLES), strict=True))
        return [Example(at, UNDETERMINED, "a sample", pair, None) for at, pair in pairs]
    if examples := [model.task.example(row) for row in reader.inputs(rows)]:
        return examples
    raise CosyError("--check has no rows. Give it some, or leave it out.")


def _write_graphs(model: Predictor, folder: Path, *, int8: bool) -> Export:
    network, parser_pad_id = torch_backend(model).network, 0
    try:
        write_network(network, folder / GRAPH, int8=int8)
    except RuntimeError as error:
        encoder = model.task.settings.model.encoder
        raise CosyError(
            f"A model on {encoder!r} cannot be exported ({first_line(error.__cause__ or error)}). "
            "Train on a BERT, DistilBERT or XLM-R encoder."
        ) from error
    network.encoder.save_tokenizer(folder / TOKENIZER)
    if model.parsing and isinstance(parser := model.parsing.parser, BuiltinParser):
        scorer = parser.scorer
        assert isinstance(scorer, ParserNetwork)
        parser.save(folder / PARSER)
        write_parser(scorer, [folder / PARSER / name for name in PARSER_GRAPHS], int8=int8)
        scorer.trunk.save_tokenizer(folder / PARSER / TOKENIZER)
        parser_pad_id = scorer.trunk.pad_id
    return Export(int8=int8, pad_id=network.encoder.pad_id, parser_pad_id=parser_pad_id)


def _judge(agreement: Mapping[str, float], *, int8: bool) -> None:
    gap, same_words = agreement["largest_gap"], agreement["same_words"]
    if not (gap <= _LARGEST_GAP[int8] and same_words >= _FEWEST_SAME_WORDS[int8]):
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
