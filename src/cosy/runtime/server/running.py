"""Start the HTTP server, and stop it cleanly on a signal."""

import ipaddress
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from cosy import progress
from cosy.config.groups import Precision
from cosy.errors import CosyError
from cosy.runtime.model import Model


def serve(
    model: Model | str | os.PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    fallback: Model | str | os.PathLike[str] | None = None,
    parser: str | Path | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    threads: int | None = None,
) -> None:
    """Serve a model over HTTP until Ctrl-C or SIGTERM, then give requests 20 seconds to finish.

    `model` is a `Model`, or a name that `load` opens with the keywords from `fallback` on.
    SIGHUP opens that name again, and the old model stays if the new one cannot be used.
    `COSY_API_KEY` sets a key that clients must send, and `COSY_ALLOWED_HOSTS` lists host names.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client"))):
        raise CosyError(
            "Serving needs more libraries: pip install fastapi uvicorn prometheus-client"
        )
    if fallback is not None and isinstance(model, Model):
        raise CosyError("This model is already loaded. Give the fallback to cosy.load instead.")
    import uvicorn

    from cosy.runtime.server.access import KEY_VARIABLE, Hosts, read_allowed_hosts, read_key
    from cosy.runtime.server.app import make_app
    from cosy.runtime.server.connections import server_config
    from cosy.runtime.server.reloading import ReloadRequests, Service
    from cosy.runtime.server.served import Served, open_served

    key, allowed_hosts, reloads = read_key(), read_allowed_hosts(), ReloadRequests()
    with _bind(host, port) as listener, _handling(reloads.add, "SIGHUP"):
        options = {"parser": parser, "device": device, "precision": precision, "threads": threads}
        open_model: Callable[[], Served]
        if isinstance(model, Model):
            service, open_model = Service(Served(model)), _refuse_to_reload
        else:
            open_model = partial(open_served, model, fallback, **options)
            service = Service(open_model())
        is_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        app = make_app(service, key, Hosts(allowed_hosts, bound=host, loopback_only=is_loopback))
        if not key and not is_loopback:
            progress.warn(f"Anybody who reaches this port can use the model. Set {KEY_VARIABLE}.")
        listener.listen()
        name = f"[{host}]" if ":" in host else host
        progress.note(f"Serving on http://{name}:{listener.getsockname()[1]}")
        server = uvicorn.Server(server_config(app))
        # uvicorn raises the signal again after shutdown, which would make a clean stop fail.
        with (
            reloads.handled_by(partial(service.reload, open_model)),
            _handling(server.handle_exit, "SIGINT", "SIGTERM"),
        ):
            server.run([listener])


def _refuse_to_reload() -> NoReturn:
    raise CosyError("The server was given a loaded model. Give cosy.serve its folder instead.")


@contextmanager
def _handling(handler: Callable[[int, Any], None], *names: str) -> Iterator[None]:
    """Handle those of the signals that the system has. Only the main thread can do so."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in names if is_main and hasattr(signal, name)]
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _bind(host: str, port: int) -> socket.socket:
    """Bind the port before the model is loaded, so that a port in use is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns off Nagle's algorithm, which would delay each answer, only if TCP is named.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise CosyError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    return listener
