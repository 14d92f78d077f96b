"""Define the server's routes."""

import asyncio
import hmac
import secrets
import time
from typing import Annotated, Any

import prometheus_client as prom
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from cosy.io.write.json_text import json_text
from cosy.io.write.pages import render
from cosy.runtime.inputs import example_of
from cosy.runtime.predictions import PredictOptions
from cosy.runtime.predictor import Predictor
from cosy.runtime.server import batcher, requests
from cosy.runtime.server.access import Hosts, SameOriginOnly
from cosy.runtime.server.connections import while_connected
from cosy.runtime.server.openapi import CHECKSUM_HEADER, openapi
from cosy.runtime.server.reloading import Service
from cosy.runtime.server.served import Served
from cosy.tasks.classify.familiarity import UNFAMILIAR_BELOW
from cosy.tasks.examples import Example, Prediction

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_RETRY = {"Retry-After": "1"}


def make_app(
    model: Predictor | Service, key: str | None = None, hosts: Hosts | None = None
) -> FastAPI:
    service = model if isinstance(model, Service) else Service(Served(model))
    metrics = service.metrics
    queue = batcher.Batcher(metrics.batches.observe)
    metrics.waiting.set_function(lambda: queue.rows)
    app = FastAPI(openapi_url=None)  # FastAPI's own document would not follow a reload.
    if not key:  # Another site's page cannot know a key, and a proxy may pass on any host.
        app.add_middleware(SameOriginOnly, hosts=hosts or Hosts())

    async def require_key(request: Request, bearer: _Bearer) -> None:
        given = bearer.credentials if bearer else request.headers.get("x-api-key", "")
        if key and not hmac.compare_digest(given.encode("latin-1"), key.encode()):
            metrics.requests.labels(401).inc()
            advice = "Send the key as the header 'Authorization: Bearer KEY'."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    async def answer(request: Request, headers: dict[str, str]) -> list[Prediction]:
        try:
            body = await requests.read_body(request)
            served = service.served
            if checksum := served.identity.checksum:
                headers[CHECKSUM_HEADER] = checksum
            return await while_connected(request, _predictions(served, queue, body))
        except ClientDisconnect:
            raise HTTPException(499, "The client left.") from None  # Only the metrics see this.
        except asyncio.CancelledError:  # uvicorn cancels what outlasts the shutdown timeout.
            raise HTTPException(503, "The server is stopping. Try again.", _RETRY) from None
        except batcher.Full:
            raise HTTPException(429, "The queue is full. Try again.", _RETRY) from None
        except batcher.Failed:
            raise HTTPException(500, "The model failed on these rows.") from None

    @app.post("/predict", dependencies=[Depends(require_key)])
    async def predict(request: Request) -> Response:
        started, status = time.perf_counter(), 200
        headers: dict[str, str] = {}
        try:
            return _json({"predictions": await answer(request, headers)}, status, headers)
        except HTTPException as error:
            status = error.status_code
            return _json({"detail": error.detail}, status, {**headers, **(error.headers or {})})
        finally:
            metrics.requests.labels(status).inc()
            metrics.seconds.observe(time.perf_counter() - started)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/info", dependencies=[Depends(require_key)])
    async def info() -> Response:
        return _json(service.served.info() | {"last_reload": service.last_reload})

    @app.get("/metrics", dependencies=[Depends(require_key)])
    async def exposition() -> Response:
        registries = metrics.registry, service.served.metrics.registry
        content = b"".join(map(prom.generate_latest, registries))
        return Response(content, media_type=prom.CONTENT_TYPE_LATEST)

    @app.get("/openapi.json")
    async def description() -> Response:
        return _json(openapi(service.served, has_key=bool(key)))

    @app.get("/docs")
    async def documentation() -> HTMLResponse:
        return get_swagger_ui_html(openapi_url="openapi.json", title="cosy")

    @app.get("/")
    def page() -> HTMLResponse:
        nonce, served = secrets.token_urlsafe(), service.served
        html = render(
            __package__,
            "page.html",
            task=served.task.name,
            targets=list(served.task.targets),
            columns=served.columns,
            unfamiliar_below=UNFAMILIAR_BELOW,
            needs_key=bool(key),
            nonce=nonce,
        )
        policy = f"default-src 'nonce-{nonce}'; connect-src 'self'; base-uri 'none'"
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    return app


async def _predictions(
    served: Served, queue: batcher.Batcher, body: requests.Body
) -> list[Prediction]:
    """Answer one request. Its `PredictOptions` are made, checked and applied only here."""
    task = served.task
    options = PredictOptions(body.top_k, body.min_score, body.min_familiarity or 0)
    with requests.as_invalid_request():
        options.check(task)
        rows = requests.read_rows(body, task, served.reader)
    pairs = [(row, example_of(task, row)) for row in rows]
    examples = [item for _, item in pairs if isinstance(item, Example)]
    stream = iter(await queue.predict(served.model, examples, options.top_k))
    predictions = [options.result(task, row, item, stream) for row, item in pairs]
    served.metrics.count(predictions)
    return predictions


def _json(value: object, status: int = 200, headers: Any = None) -> Response:
    content = json_text(value).encode(errors="backslashreplace")
    return Response(content, status, headers, "application/json")
