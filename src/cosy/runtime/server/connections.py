"""Free the resources of clients that stall or disconnect."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvicorn
from fastapi import FastAPI, Request
from starlette.requests import ClientDisconnect
from uvicorn.protocols.http.h11_impl import H11Protocol

Result = TypeVar("Result")

HEADER_SECONDS = 10
SHUTDOWN_SECONDS = 20  # Kubernetes kills a process 30 seconds after SIGTERM.


def server_config(app: FastAPI) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=_HeaderTimeoutProtocol,
        ws="none",
        lifespan="off",  # The app needs none, and a second Ctrl-C would print its traceback.
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        log_config=None,
        access_log=False,
    )


async def while_connected(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Await the work, and cancel it if the client leaves. The body must have been read."""
    # After the body, the only message that can come is that of a disconnection.
    task, disconnect = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, disconnect], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        disconnect.cancel()


class _HeaderTimeoutProtocol(H11Protocol):
    """This closes a connection whose headers do not come, for which uvicorn has no setting."""

    _header_timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_header_timer()

    def on_response_complete(self) -> None:
        self._header_timer.cancel()
        self._start_header_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._header_timer.cancel()
        super().connection_lost(exc)

    def _start_header_timer(self) -> None:
        self._header_timer = self.loop.call_later(HEADER_SECONDS, self._close_if_no_request)

    def _close_if_no_request(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
