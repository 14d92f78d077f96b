"""A reload loses no request, and a bad model never replaces a good one."""

import gc
import hashlib
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from cosy.runtime.server.app import make_app
from cosy.runtime.server.reloading import ReloadRequests, Service
from cosy.runtime.server.served import Served, open_served
from tests.runtime.servers import JSON, PATIENCE, local_client, running

DOG = "The dog sees the cat."

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGHUP")


def checksum_of(folder):
    return hashlib.sha256((folder / "cosy.json").read_bytes()).hexdigest()


def truncate_weights(folder):
    """Empty the files in place, as the start of a copy over them does."""
    for path in folder.rglob("*.safetensors"):
        path.write_bytes(b"")


def wait_until(is_done):
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_sighup_under_load_fails_no_request(trained, tmp_path):
    folder = shutil.copytree(trained("classify").folder, tmp_path / "live")
    old, new = (checksum_of(trained(task).folder) for task in ("classify", "tag"))
    answers, stop = [], threading.Event()

    def call(route, body=None):
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            connection.request("POST" if body else "GET", route, body, JSON)
            response = connection.getresponse()
            return response.status, response.getheader("Cosy-Model-Checksum"), response.read()

    def keep_asking(count):
        while not stop.is_set():
            answers.append(call("/predict", json.dumps({"inputs": [DOG] * count})))

    def reloaded():
        server.send_signal(signal.SIGHUP)
        line, count = server.stderr.readline(), len(answers)
        wait_until(lambda: len(answers) > count + 20)
        return line, json.loads(call("/info")[2])

    command = [sys.executable, "-m", "cosy", "serve", folder, "--port", "0"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        try:
            port = int(re.search(r":(\d+)\n", server.stderr.readline())[1])
            clients = [pool.submit(keep_asking, count) for count in (1, 1, 2, 60)]
            wait_until(lambda: len(answers) > 10)

            truncate_weights(folder)
            line, info = reloaded()
            assert f"live ({old[:12]}) is still served. {folder}" in line and "damaged" in line
            assert (info["checksum"], info["last_reload"]) == (old, "failed")

            shutil.copytree(trained("tag").folder, folder, dirs_exist_ok=True)
            line, info = reloaded()
            assert line == f"Reloaded. Now serving live ({new[:12]}).\n"
            assert (info["checksum"], info["task"], info["last_reload"]) == (new, "tag", "ok")
            assert b'"spans"' in call("/openapi.json")[2]
            metrics = call("/metrics")[2].decode()
            assert 'cosy_reloads_total{result="failed"} 1.0' in metrics and old not in metrics

            stop.set()
            for client in clients:
                client.result()
            server.terminate()
            assert server.wait(PATIENCE) == 0 and server.stderr.read() == ""
        finally:
            stop.set()
            server.kill()
    assert {answer[:2] for answer in answers} == {(200, old), (200, new)}
    for _, checksum, body in answers:
        for row in json.loads(body)["predictions"]:
            assert row["label"] == "animal" if checksum == old else len(row["spans"]) == 3


def test_a_request_ends_with_the_model_that_it_began_with(trained):
    model, reached, may_go_on = (
        replace(trained("classify").model),
        threading.Event(),
        threading.Event(),
    )
    service, stream = Service(Served(model)), model.stream

    def held(*arguments, **options):
        reached.set()
        assert may_go_on.wait(PATIENCE)
        return stream(*arguments, **options)

    model.stream = held
    with running(make_app(service)) as server:
        sent = [server.send(DOG)]
        assert reached.wait(PATIENCE)
        sent.append(server.send(DOG))
        server.wait_for_metric("cosy_waiting_rows 2.0")
        service.reload(lambda: Served(trained("tag").model))
        sent.append(server.send(DOG))
        server.wait_for_metric("cosy_waiting_rows 3.0")
        may_go_on.set()
        rows = [json.load(connection.getresponse())["predictions"][0] for connection in sent]
    assert ["spans" in row for row in rows] == [False, False, True]


def test_a_model_outlives_its_files_and_is_freed_when_replaced(trained, tmp_path):
    original, folder = trained("classify").folder, tmp_path / "live"
    shutil.copytree(original, folder)
    service = Service(open_served(folder, None))
    with local_client(service) as client:
        before = client.post("/predict", json={"inputs": DOG}).json()
        truncate_weights(folder)
        assert client.post("/predict", json={"inputs": DOG}).json() == before
        backend = weakref.ref(service.served.model.backend)
        service.reload(lambda: open_served(original, None))
        gc.collect()
        assert backend() is None


def test_a_model_that_loads_but_cannot_answer_is_not_served(trained, caplog):
    service = Service(served := Served(trained("classify").model))
    service.reload(lambda: Served(replace(trained("tag").model, backend=None)))
    assert (service.served, service.last_reload) == (served, "failed")
    assert "is still served" in caplog.text


def test_with_no_room_for_a_copy_the_folder_itself_is_served(
    trained, tmp_path, monkeypatch, caplog
):
    folder = trained("classify").folder
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    assert open_served(folder, None).identity.checksum == checksum_of(folder)
    assert "do not overwrite" in caplog.text


def test_signals_during_a_reload_lead_to_one_more():
    requests, calls = ReloadRequests(), []

    def reload():
        for _ in range(0 if calls else 3):
            requests.add()
        calls.append(None)

    with requests.handled_by(reload):
        requests.add()
        wait_until(lambda: len(calls) >= 2)
    assert len(calls) == 2
