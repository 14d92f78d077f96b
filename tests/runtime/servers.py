"""These helpers run the app in the process of the tests."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import uvicorn
from fastapi.testclient import TestClient

from cosy.runtime.server.app import make_app
from cosy.runtime.server.connections import server_config

JSON = {"Content-Type": "application/json"}
PATIENCE = 60  # seconds, which only a failing test uses up


def local_client(model, key=None, hosts=None):
    return TestClient(make_app(model, key, hosts), base_url="http://localhost:8000")


class Server(uvicorn.Server):
    def __init__(self, app, port, connections):
        super().__init__(server_config(app))
        self.port, self._connections = port, connections

    def connect(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.connect()
        return self._connections.enter_context(closing(connection))

    def send(self, inputs, **options):
        """Send a request, and return its connection without waiting for the answer."""
        connection = self.connect()
        connection.request("POST", "/predict", json.dumps({"inputs": inputs, **options}), JSON)
        return connection

    def wait_for_metric(self, line):
        deadline, connection = time.monotonic() + PATIENCE, self.connect()
        while True:
            connection.request("GET", "/metrics")
            if line in connection.getresponse().read().decode().splitlines():
                return
            assert time.monotonic() < deadline, line


@contextmanager
def running(app):
    """Serve the app on a free port of loopback."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        ThreadPoolExecutor(1) as pool,
        ExitStack() as connections,
    ):
        server = Server(app, listener.getsockname()[1], connections)
        server.stopped = pool.submit(server.run, [listener])
        try:
            yield server
        finally:
            server.should_exit = True
