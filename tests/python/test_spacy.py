import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

import cosy
import cosy.spacy

TEXT = "The dog sees the bus."
FROM_ENTRY_POINT = """
import sys
sys.modules["torch"] = None  # spaCy itself would import it, if it could
import spacy
spacy.blank("xx").add_pipe("cosy", config={"model": "unread"})
"""


def pipeline(folder):
    nlp = spacy.blank("en")
    nlp.add_pipe("cosy", config={"model": str(folder)})
    return nlp


def entities(spans):
    return [(span.text, span.label_) for span in spans]


def test_the_entry_point_registers_the_component_without_torch(tmp_path):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    target = project["entry-points"]["spacy_factories"]["cosy"]
    (folder := tmp_path / "registered-1.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: registered\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(f"[spacy_factories]\ncosy = {target}\n")
    paths = os.pathsep.join([str(tmp_path), str(Path(cosy.__file__).parents[1])])
    command = [sys.executable, "-c", FROM_ENTRY_POINT]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=True)


def test_cats_are_the_models_scores_and_pipe_predicts_in_batches(model_for, monkeypatch):
    model, calls, predict = model_for("classify"), [], cosy.Model.predict
    texts = [TEXT, "", "The van.", "The owl.", "The fox."]
    expected = [row["scores"] for row in model.predict(texts)]
    monkeypatch.setattr(cosy.Model, "predict", lambda *args: calls.append(1) or predict(*args))
    docs = list(pipeline(model.folder).pipe(texts, batch_size=3))
    assert [doc.cats for doc in docs] == [pytest.approx(row, abs=1e-5) for row in expected]
    assert len(calls) == 2


def test_a_saved_pipeline_needs_no_original(model_for, tmp_path):
    nlp = pipeline(original := shutil.copytree(model_for("tag").folder, tmp_path / "model"))
    expected = [("dog", "animal"), ("sees the", "deed"), ("bus", "vehicle")]
    assert entities(nlp(TEXT).ents) == expected
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(original)
    doc = spacy.load(tmp_path / "pipeline")(TEXT)
    (copy,) = DocBin(docs=[doc], store_user_data=True).get_docs(nlp.vocab)
    assert entities(copy.ents) == expected and len(copy._.cosy["cosy"]["spans"]) == 3


def test_spans_inside_tokens_or_other_entities_are_not_lost(model_for, caplog):
    nlp = pipeline(model_for("tag").folder)
    doc = Doc(nlp.vocab, ["The dog sees", "the", "bus."], [True, True, False])
    doc = nlp(doc)
    assert entities(doc.ents) == [("The dog sees the", "deed"), ("bus.", "vehicle")]
    assert entities(doc.spans["cosy"])[0] == ("The dog sees", "animal")
    assert doc._.cosy["cosy"]["spans"][0]["text"] == "dog" and "not in doc.ents: 1" in caplog.text
    doc = nlp.make_doc(TEXT)
    doc.ents = [Span(doc, 0, 2, "PET")]
    assert [label for _, label in entities(nlp(doc).ents)] == ["PET", "deed", "vehicle"]


def test_each_of_several_targets_has_its_own_keys(model_for, monkeypatch):
    models = {
        "kind": model_for("classify"),
        "slots": model_for("tag"),
        "size": model_for("regress"),
    }
    answers = {name: model.predict([TEXT])[0] for name, model in models.items()}
    task = SimpleNamespace(targets={name: model.task for name, model in models.items()})
    joint = SimpleNamespace(task=task, predict=lambda texts: [{"id": 0, **answers}])
    monkeypatch.setattr(cosy, "load", lambda *args, **options: joint)
    doc = pipeline("joint")(TEXT)
    scores = {f"kind/{label}": score for label, score in answers["kind"]["scores"].items()}
    assert doc.cats == scores | {"size": answers["size"]["value"]}
    assert len(doc.ents) == len(doc.spans["slots"]) == 3


def test_a_model_of_pairs_or_no_model_is_refused(model_for):
    with pytest.raises(cosy.CosyError, match="pairs of texts"):
        pipeline(model_for("nli").folder)(TEXT)
    with pytest.raises(cosy.CosyError, match="needs a model"):
        spacy.blank("en").add_pipe("cosy")
