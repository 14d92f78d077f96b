"""The seams of the design: training in memory, embeddings, heads, syntax and the manifest."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
import torch
import transformers
from pydantic import ValidationError

import cosy
from cosy.nn.network import Network
from cosy.nn.onnx_graphs import write_network
from cosy.nn.onnx_session import OnnxSession
from cosy.nn.outputs import nested
from cosy.text.batch import collate
from tests import toys

ROWS = toys.rows("classify", 40)
PLAIN_MODEL = """
import os, sys
import cosy, cosy.cli.main
cosy.train, cosy.export, cosy.suggest, cosy.serve, cosy.explain

rows = [{"text": f"The {noun} sleeps.", "label": noun} for noun in ("dog", "cat")] * 5
model = cosy.train(task="classify", train=rows, encoder=sys.argv[1], epochs=1)
assert not os.listdir()
model.save_pretrained("model")
model = cosy.load("model")
model.evaluate(rows), cosy.suggest(model, ["The fox."], count=1), cosy.explain(model, rows[:1])
print([name for name in sys.modules if name.startswith(("cosy.syntax", "matplotlib"))])
"""


@pytest.mark.parametrize("method", ["plain", "cosy"])
def test_training_in_memory_writes_nothing_and_gives_the_same_model(
    method, quick, tmp_path, monkeypatch
):
    options = toys.applicable(quick | {"task": "classify", "train": ROWS, "method": method})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COSY_CACHE", str(tmp_path / "cache"))
    model = cosy.train(test=ROWS, **options)
    assert list(tmp_path.iterdir()) == [] and model.scores.keys() == {"dev", "test"}
    cosy.train(out="saved", **options)
    model.save_pretrained("later")
    first, second = (
        (tmp_path / name / "weights.safetensors").read_bytes() for name in ("saved", "later")
    )
    assert first == second


@pytest.mark.parametrize(
    "option", [{"resume": True}, {"overwrite": True}, {"trackers": "tensorboard"}]
)
def test_what_needs_a_folder_is_refused_without_one(option):
    with pytest.raises(cosy.CosyError, match="Give out="):
        cosy.train(task="classify", train=ROWS, **option)


@pytest.mark.parametrize("use", [cosy.export, cosy.adapt])
def test_what_needs_a_saved_model_says_how_to_save_one(use, trained, tmp_path):
    data = {"train": ROWS} if use is cosy.adapt else {}
    with pytest.raises(cosy.CosyError, match="save_pretrained"):
        use(trained("classify").model, out=tmp_path, **data)


def test_a_model_in_memory_is_distilled_in_memory(trained, encoders):
    options = {"encoder": encoders["bert"], "learning_rate": 5e-3, "quiet": True}
    student = cosy.distil(trained("classify").model, train=ROWS, **options)
    assert student.folder is None and student.evaluate(ROWS)["average"]["accuracy"] > 90


def test_a_model_with_no_syntax_never_imports_it(encoders, tmp_path):
    command = [sys.executable, "-c", PLAIN_MODEL, encoders["bert"]]
    variables = os.environ | {"OMP_NUM_THREADS": "1"}
    process = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert process.stdout == "[]\n", process.stderr


def test_encode_gives_the_published_pooling_of_the_trained_encoder(quick, tmp_path):
    dense = toys.publish_pooling(encoder := toys.save_encoder("bert", tmp_path / "encoder"))
    options = toys.applicable(quick | {"method": "plain", "encoder": encoder})
    model = cosy.train(task="classify", train=ROWS, out=tmp_path / "model", **options)
    texts = [row["text"] for row in ROWS[:5]]
    stock = transformers.AutoModel.from_pretrained(tmp_path / "model/encoder")
    ids = [torch.tensor([toys.wordpiece().encode(text).ids]) for text in texts]
    expected = torch.cat([dense(stock(row)[0][:, 0]).tanh() for row in ids]).detach()
    np.testing.assert_allclose(model.encode(texts), expected, atol=1e-5)


@pytest.mark.parametrize("task", toys.TASKS)
def test_encode_gives_one_row_for_each_example(task, trained):
    model, rows = trained(task).model, toys.rows(task, 4)
    assert model.encode([]).shape == (0, 32) and model.encode(rows).shape == (4, 32)
    np.testing.assert_allclose(model.encode(rows)[2:3], model.encode(rows[2:3]), atol=1e-4)


def test_several_heads_share_one_pass_in_torch_and_in_onnx(build, tmp_path):
    objective, rows = build("classify", method="plain")
    backend, other = objective.backend, build("multilabel", method="plain")[0]
    heads = {"main": backend.network.head, "topics": other.network.head}
    expected = [toys.logits(each.backend, rows) for each in (objective, other)]
    encoder, passes = backend.network.encoder, []
    hook = encoder.register_forward_hook(lambda *_: passes.append(1))
    backend.network = Network(encoder=encoder, pooling=backend.network.pooling, heads=heads).eval()
    in_torch = backend.predict(rows)
    assert len(passes) == 1
    hook.remove()

    cosy.runtime.export.require_exporter()
    write_network(backend.network, tmp_path / "graph.onnx")
    graph = OnnxSession(tmp_path / "graph.onnx")
    arrays = collate(rows, backend.tokenizer, encoder.pad_id, with_words=False)
    arrays["places"] = np.flatnonzero(arrays["mask"])
    in_onnx = nested(
        zip(graph.output_names, graph(*map(arrays.get, graph.input_names)), strict=True)
    )
    for outputs in (in_torch, in_onnx):
        for name, logits in zip(heads, expected, strict=True):
            np.testing.assert_allclose(outputs[name]["logits"], logits, atol=1e-4)


def test_a_task_and_its_state_cannot_be_changed(trained):
    task = trained("classify").model.task
    with pytest.raises(FrozenInstanceError):
        task.settings = None
    with pytest.raises(ValidationError):
        task.state.temperature = 2.0


def test_a_model_opens_and_adapts_after_its_method_and_settings_are_renamed(trained, tmp_path):
    model, folder = (
        trained("classify").model,
        shutil.copytree(trained("classify").folder, tmp_path / "old"),
    )
    manifest = json.loads((folder / "cosy.json").read_bytes())
    manifest["method"] = "a forgotten name"
    manifest["settings"] = {f"old_{name}": value for name, value in manifest["settings"].items()}
    (folder / "cosy.json").write_text(json.dumps(manifest))
    assert cosy.load(folder, precision="fp32").predict(ROWS) == model.predict(ROWS)
    adapted = cosy.adapt(folder, train=ROWS, epochs=1, quiet=True)
    assert adapted.syntax and adapted.evaluate(ROWS)["average"]["accuracy"] > 90
