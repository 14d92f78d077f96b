"""Describe the routes in OpenAPI 3.1, with the predictions of the served model's task."""

from collections.abc import Iterable, Mapping
from typing import Any

from cosy.runtime.server import batcher, requests
from cosy.runtime.server.served import Served
from cosy.runtime.static_predictions import ANSWERED_BY, FALLBACK, STUDENT
from cosy.tasks.task import Task
from cosy.version import __version__

Schema = dict[str, Any]

CHECKSUM_HEADER = "Cosy-Model-Checksum"

_TEXT, _FLAG, _COUNT = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0}
_SCORE = {"type": "number", "minimum": 0, "maximum": 1}
_OFFSET = _COUNT | {"description": "An offset in the text, in Unicode code points."}
_ID = {"type": ["string", "number", "boolean", "null"], "description": "The row's id or position."}
_ERROR_HEADERS = {401: "WWW-Authenticate", 429: "Retry-After", 503: "Retry-After"}
_ERRORS = {
    400: "The body is not valid JSON.",
    401: "The key is missing or wrong.",
    403: "The Host or the Origin is not allowed.",
    408: f"The body paused for {requests.BODY_PAUSE_SECONDS} seconds, "
    f"or took over {requests.BODY_SECONDS}.",
    413: f"The request exceeds {requests.MOST_BODY_BYTES:,} bytes or {requests.MOST_ROWS:,} rows.",
    415: "The Content-Type is not application/json.",
    422: "A row or an option is invalid.",
    429: f"Over {batcher.MOST_WAITING_ROWS:,} rows or {batcher.MAX_QUEUED_CHARACTERS:,} "
    "characters are queued.",
    500: "The model failed on these rows.",
    503: "The server stopped before it could answer.",
}


def openapi(served: Served, *, has_key: bool) -> Schema:
    """Return the document. Anybody may read it, so it lists the labels only if there is no key."""
    refusal = 401 if has_key else 403
    guarded: Schema = {"security": [{"bearer": []}, {"header": []}]} if has_key else {}
    predict = _operation(
        "predict",
        "Return one prediction for each input, in order.",
        _json(_reference("Predictions")),
        sorted({*_ERRORS} - {401, 403} | {refusal}),
    )
    predict["requestBody"] = {"required": True, "content": _json(_reference("Request"))}
    predict["responses"]["200"]["headers"] = {
        CHECKSUM_HEADER: {"description": "The model that answered, as in /info.", "schema": _TEXT}
    }
    info = _operation("info", "Describe the model.", _json(_reference("Info")), [refusal])
    text = {"text/plain": {"schema": _TEXT}}
    metrics = _operation("metrics", "Return the metrics for Prometheus.", text, [refusal])
    status = _json(_object({"status": {"const": "ok"}}))
    health = _operation("health", "Tell that the server is up.", status, [] if has_key else [403])
    return {
        "openapi": "3.1.0",
        "info": {"title": "cosy", "version": __version__},
        "paths": {
            "/predict": {"post": predict | guarded},
            "/info": {"get": info | guarded},
            "/metrics": {"get": metrics | guarded},
            "/health": {"get": health},
        },
        "components": {
            "schemas": {
                "Request": _request(served.columns),
                "Predictions": _object({"predictions": _array(_reference("Prediction"))}),
                "Prediction": _prediction(served, with_labels=not has_key),
                "Info": _info(),
                "Error": _object({"detail": _TEXT | {"description": "The cause and the fix."}}),
            },
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            },
        },
    }


def _operation(name: str, summary: str, content: Schema, errors: Iterable[int]) -> Schema:
    responses: Schema = {"200": {"description": "Success.", "content": content}}
    for status in errors:
        response = {"description": _ERRORS[status], "content": _json(_reference("Error"))}
        if header := _ERROR_HEADERS.get(status):
            response["headers"] = {header: {"schema": _TEXT}}
        responses[str(status)] = response
    return {"operationId": name, "summary": summary, "responses": responses}


def _request(columns: tuple[str, ...]) -> Schema:
    # No column is required, since each has other names.
    row = _object({}, dict.fromkeys([*columns, "lang"], _TEXT) | {"id": _ID})
    single = [row] if columns[1:] else [_TEXT, row]
    several = _array({"anyOf": [*single, _array(_TEXT)]}) | {"maxItems": requests.MOST_ROWS}
    schema: Schema = requests.Body.model_json_schema() | {"title": "Request"}
    schema["properties"]["inputs"] |= {
        "anyOf": [*single, several],
        "examples": [[dict.fromkeys(columns, "Wo bleibt mein Paket?")]],
    }
    return schema


def _prediction(served: Served, *, with_labels: bool) -> Schema:
    fallback = served.model.fallback
    answers = {
        target: _answer(task, fallback.task.parts[target] if fallback else task, with_labels)
        for target, task in served.task.parts.items()
    }
    required, optional = answers.pop(None, ({}, {}))
    required |= {str(target): _object(*fields) for target, fields in answers.items()}
    optional |= {
        "unknown_language": {
            "type": "string",
            "description": "One that the encoder does not know.",
        },
        "truncated": {"const": True, "description": "The model read only part of the row."},
        "error": _TEXT | {"description": "Why the row has an empty prediction."},
    }
    if fallback:
        optional[ANSWERED_BY] = {"type": "string", "enum": [STUDENT, FALLBACK]}
    return _object({"id": _ID} | required, optional)


def _answer(task: Task[Any], fallback: Task[Any], with_labels: bool) -> tuple[Schema, Schema]:
    """Return the required and the optional fields of one task's prediction."""
    label = _TEXT | ({"enum": list(task.labels)} if with_labels and task.labels else {})
    place = {"start": _OFFSET, "end": _OFFSET, "score": _SCORE}
    answer = {"answer": _TEXT | {"description": "It is empty if there is none."}, **place}
    fields = answer | {
        "label": {"anyOf": [label, {"type": "null"}], "description": "It is null if none fits."},
        "labels": _array(label),
        "scores": {"type": "object", "propertyNames": label, "additionalProperties": _SCORE},
        "spans": _array(_object({"label": label, "text": _TEXT, **place})),
        "value": {"type": ["number", "null"]},
        "familiarity": _SCORE | {"description": "How much the row resembles the training rows."},
    }
    ours, theirs = task.decoder.empty_prediction(), fallback.decoder.empty_prediction()
    required = {key: fields.get(key, {}) for key in ours if key in theirs}
    optional = {key: fields.get(key, {}) for key in ours | theirs if key not in required}
    if "answer" in ours:
        optional["answers"] = _array(_object(answer)) | {"description": "The top_k best answers."}
    return required, optional


def _info() -> Schema:
    identity = {key: {"type": ["string", "null"]} for key in ("name", "checksum")}
    task = {"task": _TEXT, "labels": _array(_TEXT)}
    required = {
        **identity,
        **task,
        **dict.fromkeys(["method", "train_language", "version"], _TEXT),
        **dict.fromkeys(["export", "static", "fallback"], _FLAG),
        "columns": _array(_TEXT),
        "limits": _object(dict.fromkeys(["body_bytes", "rows", "waiting_rows"], _COUNT)),
        "last_reload": {"enum": ["ok", "failed", None]},
    }
    targets = {"type": "object", "additionalProperties": _object(task)}
    return _object(required, {"targets": targets, "fallback_model": _object(identity)})


def _object(required: Mapping[str, Any], optional: Mapping[str, Any] | None = None) -> Schema:
    properties = {**required, **{k: v for k, v in (optional or {}).items() if k not in required}}
    return {"type": "object", "properties": properties, "required": list(required)}


def _array(items: Mapping[str, Any]) -> Schema:
    return {"type": "array", "items": items}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}
