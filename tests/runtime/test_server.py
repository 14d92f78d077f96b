import json
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from cosy.runtime.server import batcher
from tests import toys
from tests.runtime.servers import JSON, local_client

DOG, BUS = "The dog sees the cat.", "The bus sees the van."


@pytest.fixture(scope="module")
def client(trained):
    with local_client(trained("classify").model) as client:
        yield client


def ask(client, inputs, **options):
    return client.post("/predict", json={"inputs": inputs, **options})


@pytest.mark.parametrize("task", toys.TASKS)
def test_it_answers_as_the_model_does(trained, task):
    model, rows = trained(task).model, toys.rows(task, 3, seed=1)
    with local_client(model) as client:
        assert ask(client, rows, top_k=2).json()["predictions"] == model.predict(rows, top_k=2)
        assert ask(client, rows[0]).json()["predictions"] == model.predict(rows[:1])
        assert client.get("/info").json()["task"] == task


def test_a_string_is_a_text_and_never_a_file(client, trained, tmp_path):
    path = str(toys.write_rows(tmp_path / "rows.jsonl", toys.rows("classify", 3)))
    assert ask(client, path).json()["predictions"] == trained("classify").model.predict([path])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"inputs": ', 400, "not valid JSON"),
        (b"[" * 100_000, 400, "not valid JSON"),
        (b'["a"]', 422, "must be an object"),
        (b"{}", 422, "'inputs': Field required"),
        (b'{"inputs": "a", "topk": 1}', 422, "'topk'"),
        (b'{"inputs": "a", "top_k": 0}', 422, "'top_k'"),
        (b'{"inputs": "a", "min_score": NaN}', 422, "'min_score'"),
        (b'{"inputs": ["a", 7]}', 422, "inputs[1]: found 7"),
        (b'{"inputs": {"body": "a"}}', 422, "inputs[0]: no 'text' among 'body'."),
        (json.dumps({"inputs": ["a"] * 1001}), 413, "at most 1,000"),
        (json.dumps({"inputs": "a" * 1_000_000}), 413, "1,000,000 bytes"),
        (iter([b" " * 600_000] * 2), 413, "1,000,000 bytes"),
    ],
    ids=range(12),
)
def test_a_bad_request_is_told_its_cause(client, body, status, cause):
    answer = client.post("/predict", content=body, headers=JSON)
    assert answer.status_code == status and cause in answer.json()["detail"]


def test_odd_text_is_answered(client):
    answer = client.post(
        "/predict", content=b'{"inputs": ["", {"text": "\\ud800", "id": "\\ud800"}]}', headers=JSON
    )
    empty, lone = answer.json()["predictions"]
    assert (empty["label"], lone["id"]) == (None, "\ud800")


def test_requests_that_wait_share_a_batch_and_none_spoils_another(trained, monkeypatch, caplog):
    model, batches = replace(trained("classify").model), []
    stream, has_begun, may_go_on = model.stream, threading.Event(), threading.Event()
    monkeypatch.setattr(batcher, "MOST_WAITING_ROWS", 4)

    def slow(examples, *options, **named):
        batches.append(texts := [example.texts[0] for example in examples])
        has_begun.set()
        assert may_go_on.wait(60)
        if "secret" in texts:
            raise RuntimeError(texts)
        return stream(examples, *options, **named)

    with local_client(model) as client, ThreadPoolExecutor(4) as pool:
        model.stream = slow
        asked = [pool.submit(ask, client, DOG)]
        assert has_begun.wait(60)
        asked += [pool.submit(ask, client, text) for text in (BUS, "secret", DOG)]
        while "cosy_waiting_rows 4.0" not in client.get("/metrics").text:
            assert not any(own.done() for own in asked)
        assert ask(client, DOG).status_code == 429 and client.get("/health").status_code == 200
        may_go_on.set()
        answers = [own.result() for own in asked]
    assert [len(batch) for batch in batches[:2]] == [1, 3]
    assert [own.status_code for own in answers] == [200, 200, 500, 200]
    assert [answers[at].json()["predictions"][0]["label"] for at in (1, 3)] == ["vehicle", "animal"]
    assert "RuntimeError" in caplog.text and "secret" not in caplog.text


def test_a_key_guards_all_but_the_pages_and_health(trained):
    with local_client(trained("classify").model, "open sesame") as client:
        statuses = [
            client.get(f"/{path}").status_code
            for path in ("info", "metrics", "health", "", "docs", "openapi.json")
        ]
        assert statuses == [401, 401, 200, 200, 200, 200] and ask(client, DOG).status_code == 401
        for key, status in {"wrong": 401, "open sesame": 200}.items():
            client.headers["Authorization"] = f"Bearer {key}"
            assert ask(client, DOG).status_code == status


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_sigterm_finishes_what_was_accepted(trained):
    command = [sys.executable, "-m", "cosy", "serve", trained("classify").folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(
                re.fullmatch(r"Serving on http://127.0.0.1:(\d+)\n", server.stderr.readline())[1]
            )
            with (
                closing(HTTPConnection("127.0.0.1", port)) as slow,
                closing(HTTPConnection("127.0.0.1", port)) as other,
            ):
                body = json.dumps({"inputs": DOG}).encode()
                slow.request("POST", "/predict", body[:5], JSON | {"Content-Length": len(body)})
                other.request("GET", "/health")
                assert other.getresponse().read()
                server.send_signal(signal.SIGTERM)
                assert other.sock.recv(1) == b""  # it has begun to stop
                slow.send(body[5:])
                assert json.load(slow.getresponse())["predictions"][0]["label"] == "animal"
            assert server.wait(60) == 0 and server.stderr.read() == ""
        finally:
            server.kill()


def test_a_port_in_use_is_a_short_error(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run("serve", "absent", "--port", taken.getsockname()[1])
    assert outcome.status == 2 and "another --host or --port" in outcome.err
