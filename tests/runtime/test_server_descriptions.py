"""`/info`, `/metrics` and `/openapi.json` agree with what the server answers."""

import hashlib
import json
from collections import Counter
from dataclasses import replace

import pytest
from jsonschema import Draft202012Validator
from prometheus_client.parser import text_string_to_metric_families

import cosy
from cosy.runtime.server import batcher, metrics, requests
from cosy.runtime.server.reloading import Service
from cosy.runtime.server.served import open_served
from tests import toys
from tests.runtime.servers import JSON, local_client

KINDS = [*toys.TASKS, "joint", "student", "fallback"]
GREEK = "Πού είναι το δέμα μου;"


@pytest.fixture(scope="module")
def models(trained, tmp_path_factory):
    teacher, pool = trained("classify"), [row["text"] for row in toys.rows("classify", 200, seed=3)]
    out = tmp_path_factory.mktemp("student")
    student = cosy.distil(teacher.model, static=True, unlabelled=pool, out=out, quiet=True)
    own = {"student": student, "fallback": cosy.load(out, fallback=teacher.model)}
    return lambda kind: own.get(kind) or trained(kind).model


def inputs_for(model):
    """Return usual rows, and then an unfamiliar, a long and an empty one."""
    names = model.task.schema.text_names()
    rows = [{name: row[name] for name in names} for row in toys.rows(model.task.name, 6, seed=1)]
    return rows + [dict.fromkeys(names, text) for text in (GREEK, "the dog " * 600, "")]


def closed(schema):
    """Forbid the keys that a schema does not describe, which the published one allows."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if schema.get("required") else {}
    return {key: closed(value) for key, value in schema.items()} | extra


def validator(document, route, status, media_type="application/json"):
    (operation,) = document["paths"][route].values()
    part = operation["responses"][str(status)] if status else operation["requestBody"]
    components = closed(document["components"])
    return Draft202012Validator(part["content"][media_type]["schema"] | {"components": components})


def check(document, response):
    validator(document, response.url.path, response.status_code).validate(response.json())


@pytest.mark.parametrize("kind", KINDS)
def test_real_responses_fit_the_document(models, kind):
    model = models(kind)
    with local_client(model) as client:
        document = client.get("/openapi.json").json()
        for schema in document["components"]["schemas"].values():
            Draft202012Validator.check_schema(schema)
        example = document["components"]["schemas"]["Request"]["properties"]["inputs"]["examples"]
        bodies = [{"inputs": inputs_for(model), **own} for own in ({"top_k": 2}, {"min_score": 1})]
        for body in *bodies, {"inputs": example[0]}:
            validator(document, "/predict", None).validate(body)
            response = client.post("/predict", json=body)
            assert response.status_code == 200
            check(document, response)
        for route in "/info", "/health":
            check(document, client.get(route))
    other = models("tag" if kind == "qa" else "qa")
    wrong = {"predictions": other.predict(inputs_for(other)[:1])}
    assert not validator(document, "/predict", 200).is_valid(wrong)


def test_every_error_is_described(trained, monkeypatch):
    model, body = replace(trained("classify").model), {"inputs": "dog"}
    with local_client(model, "key") as client:
        guarded = client.get("/openapi.json").json()
        for response in client.post("/predict"), client.get("/info"), client.get("/metrics"):
            check(guarded, response)
        assert "vehicle" not in json.dumps(guarded)
    with local_client(model) as client:
        document = client.get("/openapi.json").json()
        responses = [
            client.post("/predict", content="{", headers=JSON),
            client.post("/predict", json=body, headers={"Origin": "http://other.example"}),
            client.post("/predict", json={"inputs": ["a"] * (requests.MOST_ROWS + 1)}),
            client.post("/predict", content="dog"),
            client.post("/predict", json={"inputs": 7}),
        ]
        model.stream = None
        responses.append(client.post("/predict", json=body))
        monkeypatch.setattr(batcher, "MOST_WAITING_ROWS", 0)
        responses.append(client.post("/predict", json=body))
    for response in responses:
        check(document, response)
    # 408 and 503 need a real connection, and are provoked in test_server_turns.py.
    seen = {str(response.status_code) for response in responses} | {"200", "408", "503"}
    assert seen == document["paths"]["/predict"]["post"]["responses"].keys()


def samples(client, name):
    families = text_string_to_metric_families(client.get("/metrics").text)
    own = [sample for family in families for sample in family.samples if sample.name == name]
    return {tuple(v for _, v in sorted(s.labels.items())): s.value for s in own if s.value}


@pytest.mark.parametrize("min_score", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_the_metrics_count_what_the_client_got(models, kind, min_score):
    model = models(kind)
    with local_client(model) as client:
        body = {"inputs": inputs_for(model), "min_score": min_score}
        *rows, _ = client.post("/predict", json=body).json()["predictions"]
    expected = {name: Counter() for name in ("labels", "empty_rows", "unfamiliar_rows")}
    sums = {"score": Counter(), "value": Counter()}
    for target in model.task.targets or [""]:
        for own in (row.get(target, row) for row in rows):
            spans, given = own.get("spans", []), own.get("labels", [])
            labels = [*filter(None, [own.get("label")]), *given, *(s["label"] for s in spans)]
            expected["labels"].update((label, target) for label in labels)
            expected["empty_rows"][target,] += not (labels or own.get("answer") or "value" in own)
            expected["unfamiliar_rows"][target,] += own.get("familiarity", 1) < 0.05
            sums["score"][target,] += own.get("score", 0) + sum(span["score"] for span in spans)
            sums["score"][target,] += sum(own["scores"][label] for label in given)
            sums["value"][target,] += own.get("value", 0)
    expected |= {
        "rows": Counter({(): len(rows)}),
        "invalid_rows": Counter({(): 1}),
        "truncated_rows": Counter(() for row in rows if "truncated" in row),
        "fallback_rows": Counter(() for row in rows if row.get("answered_by") == "fallback"),
    }
    for name, counts in expected.items():
        assert samples(client, f"cosy_{name}_total") == +counts
    for name, totals in sums.items():
        assert samples(client, f"cosy_{name}_sum") == pytest.approx(dict(+totals))
    assert kind != "student" or +expected["unfamiliar_rows"]


def test_the_number_of_label_series_is_bounded(trained, monkeypatch):
    monkeypatch.setattr(metrics, "MAX_LABEL_SERIES", 1)
    with local_client(trained("classify").model) as client:
        for text in "The dog sees the cat.", "The bus sees the van.", "The dog sees the cat.":
            client.post("/predict", json={"inputs": text})
        assert samples(client, "cosy_labels_total") == {("animal", ""): 2, ("__other__", ""): 1}


def test_info_names_both_models_and_no_path(models, trained, monkeypatch):
    student, teacher = models("student").folder, trained("classify").folder
    monkeypatch.chdir(student.parent.parent)
    relative = f"{student.parent.name}/{student.name}"  # It looks like a name on the Hub.
    with local_client(Service(open_served(relative, teacher))) as client:
        info, everything = client.get("/info").json(), client.get("/metrics").text
        response = client.post("/predict", json={"inputs": GREEK})
    for own, folder in (info, student), (info["fallback_model"], teacher):
        checksum = hashlib.sha256((folder / "cosy.json").read_bytes()).hexdigest()
        assert (own["name"], own["checksum"]) == (folder.name, checksum)
    assert response.headers["Cosy-Model-Checksum"] == info["checksum"]
    assert info["checksum"] in everything and student.parent.name not in everything + str(info)
