"""Define the server's routes and metrics."""

import asyncio
import hmac
import secrets
import time
from typing import Annotated, Any

import prometheus_client as prom
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from cosy.io.write.json_text import json_text
from cosy.io.write.pages import render
from cosy.runtime.inputs import example_of
from cosy.runtime.onnx_backend import OnnxBackend
from cosy.runtime.predictions import reader_for
from cosy.runtime.predictor import Predictor
from cosy.runtime.server import batcher, requests
from cosy.runtime.server.access import Hosts, SameOriginOnly
from cosy.runtime.server.connections import while_connected
from cosy.tasks.examples import Example, Prediction
from cosy.version import __version__

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_RETRY = {"Retry-After": "1"}
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": requests.Body.model_json_schema()}},
}


class _Metrics:
    def __init__(self) -> None:
        self.registry = prom.CollectorRegistry()
        shared: dict[str, Any] = {"registry": self.registry}
        prom.ProcessCollector(**shared)
        self.requests = prom.Counter("cosy_requests", "Requests to /predict.", ["status"], **shared)
        self.seconds = prom.Histogram("cosy_request_seconds", "Latency of /predict.", **shared)
        self.waiting = prom.Gauge("cosy_waiting_rows", "Rows waiting or running.", **shared)
        sizes = [2**power for power in range(11)]
        self.batches = prom.Histogram("cosy_batch_rows", "Rows per batch.", buckets=sizes, **shared)


def make_app(model: Predictor, key: str | None = None, hosts: Hosts | None = None) -> FastAPI:
    task, reader, metrics = model.task, reader_for(model), _Metrics()
    queue = batcher.Batcher(model, metrics.batches.observe)
    metrics.waiting.set_function(lambda: queue.rows)
    texts = task.schema.text_names()
    # A parser loads at its first use, and no client should wait for that.
    for each in filter(None, [model, model.fallback]):
        list(each.stream([Example(0, "en", "", ("Ready.",) * len(texts))], 1, store=False))
    app = FastAPI(title="cosy", version=__version__, redoc_url=None)
    if not key:  # Another site's page cannot know a key, and a proxy may pass on any host.
        app.add_middleware(SameOriginOnly, hosts=hosts or Hosts())

    async def require_key(request: Request, bearer: _Bearer) -> None:
        given = bearer.credentials if bearer else request.headers.get("x-api-key", "")
        if key and not hmac.compare_digest(given.encode("latin-1"), key.encode()):
            metrics.requests.labels(401).inc()
            advice = "Send the key as the header 'Authorization: Bearer KEY'."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    async def predictions(request: Request) -> list[Prediction]:
        try:
            rows, options = requests.read_rows(await requests.read_body(request), task, reader)
            pairs = [(row, example_of(task, row)) for row in rows]
            examples = [item for _, item in pairs if isinstance(item, Example)]
            stream = iter(await while_connected(request, queue.predict(examples, options.top_k)))
        except ClientDisconnect:
            raise HTTPException(499, "The client left.") from None  # Only the metrics see this.
        except asyncio.CancelledError:  # uvicorn cancels what outlasts the shutdown timeout.
            raise HTTPException(503, "The server is stopping. Try again.", _RETRY) from None
        except batcher.Full:
            raise HTTPException(429, "The queue is full. Try again.", _RETRY) from None
        except batcher.Failed:
            raise HTTPException(500, "The model failed on these rows.") from None
        return [options.result(task, row, item, stream) for row, item in pairs]

    @app.post("/predict", dependencies=[Depends(require_key)], openapi_extra={"requestBody": _BODY})
    async def predict(request: Request) -> Response:
        """Return one prediction for each input, in order."""
        started, status = time.perf_counter(), 200
        try:
            return _json({"predictions": await predictions(request)})
        except HTTPException as error:
            status = error.status_code
            return _json({"detail": error.detail}, status, error.headers)
        finally:
            metrics.requests.labels(status).inc()
            metrics.seconds.observe(time.perf_counter() - started)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/info", dependencies=[Depends(require_key)])
    async def info() -> Response:
        return _json(_model_info(model))

    @app.get("/metrics", dependencies=[Depends(require_key)])
    async def exposition() -> Response:
        return Response(prom.generate_latest(metrics.registry), media_type=prom.CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        nonce = secrets.token_urlsafe()
        html = render(
            __package__,
            "page.html",
            task=task.name,
            targets=list(task.targets),
            texts=texts,
            needs_key=bool(key),
            nonce=nonce,
        )
        policy = f"default-src 'nonce-{nonce}'; connect-src 'self'; base-uri 'none'"
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    return app


def _json(value: object, status: int = 200, headers: Any = None) -> Response:
    content = json_text(value).encode(errors="backslashreplace")
    return Response(content, status, headers, "application/json")


def _model_info(model: Predictor) -> dict[str, object]:
    settings = model.task.settings.model
    targets = {k: {"task": t.name, "labels": t.labels} for k, t in model.task.targets.items()}
    return {
        "task": settings.task,
        "method": settings.method,
        "labels": model.labels,
        **({"targets": targets} if targets else {}),
        "columns": model.task.schema.text_names(),
        "train_language": model.train_language,
        "export": isinstance(model.backend, OnnxBackend),
        "static": model.is_static,
        "fallback": model.fallback is not None,
        "version": __version__,
        "limits": {
            "body_bytes": requests.MOST_BODY_BYTES,
            "rows": requests.MOST_ROWS,
            "waiting_rows": batcher.MOST_WAITING_ROWS,
        },
    }
