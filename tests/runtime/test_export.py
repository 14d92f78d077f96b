import json
import logging
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext

import onnx
import pytest
import torch
import transformers

import cosy
from cosy.nn.onnx_graphs import require_exporter
from cosy.runtime import export as exporting
from cosy.tasks.examples import Example
from tests import toys

# Exporting takes a while, so these tests share one process and its fixtures.
pytestmark = pytest.mark.xdist_group("export")

WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "accelerate", "scipy", "onnx"]))
from cosy.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    cosy.export(trained("qa").folder, out=folder)
    return folder


@pytest.fixture(scope="module")
def plain(quick, encoders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    options = toys.applicable(quick | {"encoder": encoders["bert"], "method": "plain", "epochs": 8})
    cosy.train(task="nli", train=toys.rows("nli", 90), out=folder, **options)
    return folder


def assert_alike(predictions, expected, tolerance):
    for ours, theirs in zip(predictions, expected, strict=True):
        for key, value in theirs.items():
            reach = 0.1 if key == "familiarity" else tolerance  # a rank among a few rows
            assert ours[key] == pytest.approx(value, abs=reach), key


def test_an_export_predicts_as_the_model_does_in_a_batch_and_alone(trained, exported):
    rows = toys.rows("qa", 30, seed=5)
    rows += [{"context": text, "question": "What"} for text in ("a", "", "猫在睡觉 " * 80)]
    model = cosy.load(exported)
    assert_alike(model.predict(rows), trained("qa").model.predict(rows), 1e-4)
    for row in rows[-4:]:
        assert_alike(model.predict([row]), trained("qa").model.predict([row]), 1e-4)


@pytest.mark.parametrize(("method", "int8"), [("cosy-plus", False), ("plain", True)])
def test_an_export_matches_words_as_the_model_does(quick, tmp_path, method, int8):
    options = toys.applicable(quick | {"method": method, "matching": True, "epochs": 3})
    model = cosy.train(task="nli", train=toys.rows("nli", 48), out=tmp_path / "model", **options)
    cosy.export(tmp_path / "model", out=tmp_path / "export", int8=int8)
    rows = [*toys.rows("nli", 9, seed=5), {"premise": "", "hypothesis": "猫在睡觉 Horses"}]
    expected, tolerance = model.predict(rows), 0.02 if int8 else 1e-4
    assert_alike(cosy.load(tmp_path / "export").predict(rows), expected, tolerance)


def test_an_exported_parser_gives_the_same_trees(trained, exported):
    texts = [row["context"] for row in toys.rows("qa", 20, seed=6)] + ["dog", "Αθήνα 她住上海"]
    original = trained("qa").model.syntax.parser
    assert cosy.load(exported).syntax.parser.parse(texts) == original.parse(texts)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_an_export_needs_no_torch_no_network_and_no_other_file(
    trained, exported, tmp_path, run, command
):
    folder = toys.without_checksums(shutil.copytree(exported, tmp_path / "moved"))
    description = json.loads((folder / "parser/parser.json").read_text("utf-8"))
    (folder / "parser/parser.json").write_text(json.dumps(description | {"trunk": "gone"}))
    rows = toys.write_rows(tmp_path / "rows.jsonl", toys.rows("qa", 4, seed=7))
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, command, folder, rows],
        env=os.environ | {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    expected = run(command, trained("qa").folder, rows).out
    if command == "predict":
        assert_alike(*(map(json.loads, o.splitlines()) for o in (done.stdout, expected)), 1e-4)
    else:
        assert done.stdout == expected


def test_without_torch_an_original_model_names_the_fix(plain):
    command = [sys.executable, "-c", WITHOUT_TORCH, "predict", plain]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.endswith("pip install torch\n")


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_every_file_is_as_readable_as_any_new_one(plain, exported, tmp_path):
    (usual := tmp_path / "usual").touch()
    files = [path for folder in (plain, exported) for path in folder.rglob("*") if path.is_file()]
    assert {path.stat().st_mode for path in files} == {usual.stat().st_mode}


def test_int8_is_close_and_does_not_depend_on_the_batch(plain, tmp_path, run):
    rows = toys.rows("nli", 20, seed=3)
    check = toys.write_rows(tmp_path / "rows.jsonl", rows)
    outcome = run("export", plain, "--int8", "--check", check, "--out", tmp_path / "small")
    assert "On 20 rows, 100.0% of predictions are unchanged" in outcome.out
    small = cosy.load(tmp_path / "small")
    assert_alike(small.predict(rows), cosy.load(plain).predict(rows), 0.02)
    assert_alike(small.predict(rows[:1]), small.predict(rows)[:1], 1e-4)
    graph = onnx.load(tmp_path / "small/network.onnx").graph
    matrices = [own for own in graph.initializer if list(own.dims) in ([32, 64], [64, 32])]
    assert [own.data_type for own in matrices] == [onnx.TensorProto.INT8] * 6


def test_an_export_that_differs_is_not_written(plain, tmp_path, monkeypatch):
    write = exporting.write_network

    def write_another(network, *arguments, **options):
        network.head.linear.bias.data[0] += 1
        write(network, *arguments, **options)

    monkeypatch.setattr(exporting, "write_network", write_another)
    with pytest.raises(cosy.CosyError, match="differs from the model"):
        cosy.export(plain, out=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_export_can_be_saved_elsewhere_and_holds_no_traceback(exported, tmp_path):
    cosy.load(exported).save_pretrained(tmp_path)
    rows = toys.rows("qa", 2)
    assert cosy.load(tmp_path).predict(rows) == cosy.load(exported).predict(rows)
    graphs = list(tmp_path.rglob("*.onnx"))
    assert len(graphs) == 4
    assert not [path for path in graphs if b".py" in path.read_bytes()]


@pytest.mark.parametrize("name", ["network.onnx.data", "parser/words.onnx", "tokenizer.json"])
def test_a_damaged_export_names_the_file(exported, tmp_path, name):
    folder = toys.without_checksums(shutil.copytree(exported, tmp_path / "copy"))
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(cosy.CosyError, match=name.removesuffix(".data")):
        cosy.load(folder)


def test_what_needs_the_weights_asks_for_the_original(exported, tmp_path):
    rows = toys.rows("qa", 4)
    for work in (
        lambda: cosy.probe(exported, rows),
        lambda: cosy.adapt(exported, train=rows, out=tmp_path),
        lambda: cosy.export(exported, out=tmp_path),
        lambda: cosy.load(exported, precision="bf16"),
    ):
        with pytest.raises(cosy.CosyError, match="the original model"):
            work()


def test_an_export_replaces_neither_its_model_nor_another_file(plain, tmp_path):
    with pytest.raises(cosy.CosyError, match="would replace the model"):
        cosy.export(plain, out=plain, overwrite=True)
    (tmp_path / "tokenizer.json").write_text("mine")
    with pytest.raises(cosy.CosyError, match="not part of a saved model"):
        cosy.export(plain, out=tmp_path, overwrite=True)


def test_another_kind_of_parser_or_a_missing_library_names_the_fix(
    trained, treebank, tmp_path, monkeypatch
):
    with pytest.raises(cosy.CosyError, match="--parser builtin"):
        cosy.export(trained("qa").folder, out=tmp_path, parser=treebank)
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(cosy.CosyError, match="pip install onnxruntime onnxscript"):
        cosy.export(trained("qa").folder, out=tmp_path)


def test_an_export_opens_from_the_hubs_cache(exported, tmp_path):
    snapshot = toys.cache_as_the_hub_does(exported, tmp_path, "c" * 40)
    rows = toys.rows("qa", 2)
    assert cosy.load(snapshot).predict(rows) == cosy.load(exported).predict(rows)


def test_an_export_holds_shared_weights_once_and_keeps_familiarity(trained, tmp_path):
    model, folder = trained("classify")
    handlers, level = list(logging.root.handlers), logging.root.level
    cosy.export(folder, out=tmp_path)
    assert (logging.root.handlers, logging.root.level) == (handlers, level)
    rows = toys.rows("classify", 10, seed=5)
    assert_alike(cosy.load(tmp_path).predict(rows), model.predict(rows), 0.02)
    table = model.backend.network.encoder.transformer.get_input_embeddings().weight.numpy()
    assert sum(path.read_bytes().count(table.tobytes()) for path in tmp_path.rglob("*.data")) == 1


@pytest.mark.parametrize("task", ["tag", "multilabel", "regress"])
def test_the_other_tasks_are_exported_in_int8(trained, tmp_path, task):
    model, folder = trained(task)
    options = {"int8": True, "vocabulary": toys.rows(task, 20)}
    assert cosy.export(folder, out=tmp_path, **options)["largest_gap"] < 0.1
    rows = toys.rows(task, 20, seed=5)
    assert all(
        map(model.task.decoder.agree, cosy.load(tmp_path).predict(rows), model.predict(rows))
    )
    assert "猫" not in (tmp_path / "tokenizer.json").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("task", "kind", "pooling"),
    [
        ("nli", "bert", "mean"),
        ("classify", "xlm-roberta", "first"),
        ("multilabel", "xlm-roberta", "mean"),
    ],
)
def test_a_pipeline_gives_the_models_own_scores(quick, encoders, tmp_path, task, kind, pooling):
    options = toys.applicable(
        quick
        | {
            "encoder": encoders[kind],
            "method": "plain",
            "pooling": pooling,
            "epochs": 3,
        }
    )
    model = cosy.train(task=task, train=toys.rows(task, 60), out=tmp_path / "model", **options)
    cosy.export(tmp_path / "model", out=tmp_path / "stock", format="transformers")
    classify = transformers.pipeline(
        "text-classification", str(tmp_path / "stock"), top_k=None, device="cpu"
    )
    rows = toys.rows(task, 6, seed=5)
    inputs = [
        row.get("text") or {"text": row["premise"], "text_pair": row["hypothesis"]} for row in rows
    ]
    for theirs, ours in zip(classify(inputs, batch_size=3), model.predict(rows), strict=True):
        assert {own["label"]: own["score"] for own in theirs} == pytest.approx(
            ours["scores"], abs=1e-3
        )


def test_a_pipeline_tags_and_syntax_is_refused(quick, trained, tmp_path):
    options = toys.applicable(quick | {"method": "plain", "epochs": 20})
    model = cosy.train(task="tag", train=toys.rows("tag", 60), out=tmp_path / "model", **options)
    cosy.export(tmp_path / "model", out=tmp_path / "stock", format="transformers")
    tag = transformers.pipeline("ner", str(tmp_path / "stock"), ignore_labels=[], device="cpu")
    example = Example(0, "en", "", ("The dog sees the van.",))
    features = model.task.featurize([example], model.featurizer(store=False), training=False)
    ours = torch.from_numpy(model.logits(features)[0]).softmax(dim=1).max(dim=1).values
    found = tag(example.texts[0])
    assert [own["score"] for own in found] == pytest.approx(
        [ours[own["index"]].item() for own in found], abs=1e-4
    )
    assert "B-animal" in [own["entity"] for own in found if own["word"].endswith("dog")]
    with pytest.raises(cosy.CosyError, match="--method plain"):
        cosy.export(trained("tag").folder, out=tmp_path / "other", format="transformers")


@pytest.mark.parametrize(("release", "is_refused"), [("2.6.0+cu124", True), ("2.10.0", False)])
def test_an_old_torch_is_told_to_export_elsewhere(monkeypatch, release, is_refused):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(release))
    with pytest.raises(cosy.CosyError, match="needs torch 2") if is_refused else nullcontext():
        require_exporter()
