"""`cosy serve` beside a route that calls `predict`: `python benchmarks/serving.py MODEL DATA`.

The clients share the machine with the server.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from measuring import COSY, record_missing

from cosy.tasks.registry import make_reader

CLIENTS = 16
USUAL_ROUTE = """
import sys, cosy, fastapi, uvicorn
model, app = cosy.load(sys.argv[1]), fastapi.FastAPI()
@app.post("/predict")
def predict(body: dict):
    return {"predictions": model.predict([body["inputs"]])}
uvicorn.run(app, port=int(sys.argv[3]), log_level="error")
"""


@contextmanager
def serving(command: list, ready: Sequence = ("Ready?",) * 3):
    """Start a server, and wait until it has answered the `ready` rows."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen(
        [*command, "--port", str(port)], env=os.environ | {"COSY_CACHE": "off"}
    )
    try:
        while process.poll() is None:
            try:
                ask(port, ready)
                break
            except ConnectionError:
                time.sleep(0.2)
        yield port, process.pid
    finally:
        process.terminate()
        process.wait()


def ask(port: int, texts: Sequence) -> list[tuple[float, str]]:
    """One client: each request's seconds and label."""
    found = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for text in texts:
            started, body = time.perf_counter(), json.dumps({"inputs": text}).encode()
            connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
            (prediction,) = json.load(connection.getresponse())["predictions"]
            found.append((time.perf_counter() - started, prediction.get("label")))
    return found


def under_load(port: int, texts: list[str], clients: int) -> tuple[dict[str, float], list[str]]:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        parts = pool.map(partial(ask, port), [texts[at::clients] for at in range(clients)])
    seconds, labels = zip(*(own for part in parts for own in part), strict=True)
    figures = {"per_second": len(texts) / (time.perf_counter() - started)}
    figures |= {f"p{level}_ms": 1000 * np.percentile(seconds, level) for level in (50, 99)}
    return {name: round(value, 1) for name, value in figures.items()}, list(labels)


def resident_mb(pid: int) -> int:
    return round(
        int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
    )


def compare(model: Path, texts: list[str], soak: int) -> dict[str, object]:
    result, answers = {}, []
    arms = {"route": [sys.executable, "-c", USUAL_ROUTE, model], "serve": [*COSY, "serve", model]}
    for arm, command in arms.items():
        with serving(command) as (port, pid):
            result[f"{arm}, 1 client"] = under_load(port, texts[:200], 1)[0]
            result[f"{arm}, {CLIENTS} clients"], labels = under_load(port, texts[:1000], CLIENTS)
            answers.append(labels)
            if arm == "serve":
                result["mb_by_requests"] = memory = {0: resident_mb(pid)}
                for fifth in range(1, 6):
                    under_load(port, [texts[at % len(texts)] for at in range(soak // 5)], CLIENTS)
                    memory[fifth * soak // 5] = resident_mb(pid)
    return result | {"same_labels": 100 * float(np.mean(np.equal(*answers)))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a classifier, or its export")
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("--name", default="serving", help="of the result file")
    parser.add_argument("--soak", type=int, default=100_000, help="requests to watch memory over")
    options = parser.parse_args()
    texts = [row.text("text") for row in make_reader().inputs(options.data / "xsid/test.*")]
    np.random.default_rng(0).shuffle(texts)
    record_missing({options.name: partial(compare, options.model, texts, options.soak)}, [])


if __name__ == "__main__":
    main()
