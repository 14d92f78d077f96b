"""No client holds the server, whether it sends much, stalls or leaves."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from cosy.runtime.server import connections, requests
from cosy.runtime.server.app import make_app
from tests import toys
from tests.runtime.servers import JSON, PATIENCE, local_client, running

MANY_ROWS = ["The dog sees the cat. " * 3] * 40
ONE_LONG_ROW = ["The dog sees the cat. " * 100]
large_requests = pytest.mark.parametrize("large", [MANY_ROWS, ONE_LONG_ROW], ids=["many", "long"])


class Gate:
    """This back end has small forward passes, notes them, and holds them while it is shut."""

    tokens_per_pass, second_tokenizer = 64, None

    def __init__(self, backend):
        self.backend, self.tokenizer, self.passes = backend, backend.tokenizer, []
        self.reached, self.open = threading.Event(), threading.Event()
        self.open.set()

    def predict(self, rows):
        self.passes.append("short" if max(map(len, rows)) < 5 else "large")
        self.reached.set()
        assert self.open.wait(PATIENCE)
        return self.backend.predict(rows)


@contextmanager
def held_by(large, model):
    """Yield a server whose model is in the first pass of a large request, and that request."""
    gate = Gate(model.backend)
    app = make_app(replace(model, backend=gate))
    for state in (gate.passes, gate.reached, gate.open):
        state.clear()
    with running(app) as server:
        try:
            connection = server.send(large)
            assert gate.reached.wait(PATIENCE)
            yield server, gate, connection
        finally:
            gate.open.set()


def predictions(connection):
    return json.load(connection.getresponse())["predictions"]


def rounded(value):
    """Scores depend in their last digits on which rows share a pass."""
    return json.loads(json.dumps(value), parse_float=lambda x: pytest.approx(float(x), abs=1e-4))


@pytest.mark.parametrize("task", toys.TASKS)
def test_slices_give_what_the_model_gives_and_in_order(trained, task):
    model = trained(task).model
    rows = [
        {name: row[name] for name in model.task.schema.text_names() if name in row}
        for row in toys.rows(task, 30, seed=2)
    ]
    rows[7] = {name: " ".join([text] * 20) for name, text in rows[7].items()}
    with local_client(replace(model, backend=Gate(model.backend))) as client:
        answer = client.post("/predict", json={"inputs": rows}).json()
    assert answer["predictions"] == rounded(model.predict(rows))


@large_requests
def test_short_requests_wait_for_one_slice_however_many_are_large(trained, large):
    with held_by(large, trained("tag").model) as (server, gate, first):
        others = [server.send(large) for _ in range(2)]
        server.wait_for_metric(f"cosy_waiting_rows {3 * len(large)}.0")
        short = [server.send("dog", top_k=top_k) for top_k in (1, 2)]
        server.wait_for_metric(f"cosy_waiting_rows {3 * len(large) + 2}.0")
        gate.open.set()
        sizes = [len(predictions(connection)) for connection in (first, *others, *short)]
    assert sizes == [len(large)] * 3 + [1, 1]
    assert gate.passes[:4] == ["large", "short", "short", "large"]


def test_large_requests_take_turns(trained):
    with held_by(MANY_ROWS, trained("tag").model) as (server, gate, first):
        second = server.send(["dog"] * 10)
        server.wait_for_metric("cosy_waiting_rows 50.0")
        gate.open.set()
        assert (len(predictions(first)), len(predictions(second))) == (40, 10)
    assert gate.passes[:3] == ["large", "short", "large"]


@large_requests
def test_work_is_dropped_when_its_client_leaves(trained, large, caplog):
    with held_by(large, trained("tag").model) as (server, gate, first):
        leaving = [first, server.send(large), server.send("cat")]
        server.wait_for_metric(f"cosy_waiting_rows {2 * len(large) + 1}.0")
        for count, connection in enumerate(leaving, 1):
            connection.close()
            server.wait_for_metric(f'cosy_requests_total{{status="499"}} {count}.0')
        gate.open.set()
        server.wait_for_metric("cosy_waiting_rows 0.0")
        for _ in range(2):
            assert len(predictions(server.send("dog"))) == 1
    assert gate.passes == ["large", "short", "short"] and not caplog.text


def test_parsing_a_long_text_stops_when_its_client_leaves(trained, monkeypatch):
    model = trained("tag").model
    scorer, passes = model.syntax.parser.scorer, []
    read, reached, may_go_on = scorer.read, threading.Event(), threading.Event()

    def held(rows, letters):
        passes.append("short" if len(rows[0]) < 5 else "large")
        reached.set()
        assert may_go_on.wait(PATIENCE)
        return read(rows, letters)

    with running(make_app(model)) as server:
        monkeypatch.setattr(scorer, "read", held)
        first = server.send(ONE_LONG_ROW[0] * 5)
        assert reached.wait(PATIENCE)
        first.close()
        server.wait_for_metric("cosy_waiting_rows 0.0")
        may_go_on.set()
        for _ in range(2):
            assert len(predictions(server.send("dog"))) == 1
    assert passes == ["large", "short", "short"]


def test_a_client_that_leaves_during_its_batch_harms_no_other(trained):
    with held_by("cat", trained("tag").model) as (server, gate, first):
        second = server.send("dog")
        server.wait_for_metric("cosy_waiting_rows 2.0")
        first.close()
        server.wait_for_metric("cosy_waiting_rows 1.0")
        gate.open.set()
        assert len(predictions(second)) == 1


@large_requests
def test_a_slice_that_fails_ends_its_request(trained, large):
    with held_by(large, trained("tag").model) as (server, gate, first):
        gate.backend = None
        gate.open.set()
        assert first.getresponse().status == 500
        server.wait_for_metric("cosy_waiting_rows 0.0")
    assert gate.passes == ["large"]


@large_requests
def test_what_outlasts_the_shutdown_timeout_gets_503(trained, large, monkeypatch, caplog):
    monkeypatch.setattr(connections, "SHUTDOWN_SECONDS", 0)
    monkeypatch.setattr(requests, "BODY_PAUSE_SECONDS", 2 * PATIENCE)
    with held_by(large, trained("tag").model) as (server, gate, first):
        stalled = server.connect()
        stalled.request("POST", "/predict", b'{"in', JSON | {"Content-Length": 50})
        server.wait_for_metric(f"cosy_waiting_rows {len(large)}.0")
        server.should_exit = True
        assert [first.getresponse().status, stalled.getresponse().status] == [503, 503]
        gate.open.set()
        server.stopped.result(PATIENCE)
    assert gate.passes == ["large"] and "Traceback" not in caplog.text


@pytest.mark.parametrize("limit", ["BODY_SECONDS", "BODY_PAUSE_SECONDS"])
def test_half_a_body_gets_408(trained, monkeypatch, limit):
    for name in ("BODY_SECONDS", "BODY_PAUSE_SECONDS"):
        monkeypatch.setattr(requests, name, 0.01 if name == limit else 2 * PATIENCE)
    with running(make_app(trained("tag").model)) as server:
        stalled = server.connect()
        stalled.request("POST", "/predict", b'{"in', JSON | {"Content-Length": 50})
        answer = stalled.getresponse()
        assert answer.status == 408 and answer.will_close


@pytest.mark.parametrize("is_reused", [False, True])
def test_a_connection_with_half_its_headers_is_closed(trained, monkeypatch, is_reused):
    monkeypatch.setattr(connections, "HEADER_SECONDS", PATIENCE * 2 if is_reused else 0.01)
    with running(make_app(trained("tag").model)) as server:
        server.config.timeout_keep_alive = PATIENCE * 2
        stalled = server.connect()
        if is_reused:
            stalled.request("POST", "/predict", b"{", JSON | {"Content-Length": 2})
            server.wait_for_metric("cosy_waiting_rows 0.0")
            monkeypatch.setattr(connections, "HEADER_SECONDS", 0.01)
            stalled.send(b"}")
            assert stalled.getresponse().read()
        with suppress(ConnectionError):  # It may close before it has read them.
            stalled.send(b"POST /predict HTTP/1.1\r\nHo")
            assert stalled.sock.recv(1) == b""
