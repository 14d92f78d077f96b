"""Training steps of some methods, which take turns on the same batches. Prints figures as JSON."""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import torch
from torch import Tensor

from cosy.cli.main import keep_freed_memory
from cosy.config.methods import PAPERS_TRAINING
from cosy.nn.hardware import Hardware
from cosy.nn.inputs import Graph
from cosy.syntax.graph_attention import GraphAttention
from cosy.syntax.inventory import SELF
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.training.fit import plan
from cosy.training.loop import Loop
from cosy.training.splits import read_splits
from cosy.training.supervised import Supervised


class DenseGraphAttention(GraphAttention):
    """Eq. 1 to 3 as printed, with a vector for each pair of tokens."""

    def content_scores(self, hidden: Tensor) -> Tensor:
        return self.key(hidden)[:, :, None] * self.query(hidden)[:, None, :]

    def attention(self, content: Tensor, graph: Graph) -> Tensor:
        labels = torch.full(content.shape[:3], -1, device=content.device)
        labels[graph.rows, graph.targets, graph.sources] = graph.labels
        labels.diagonal(dim1=1, dim2=2).fill_(SELF)
        relations = torch.nn.functional.embedding(labels.clamp(min=0), self.relation_table)
        weights = torch.cat([self.content_weights, self.relation_weights])
        scores = torch.cat([content, relations], dim=-1) @ weights
        return scores.masked_fill(labels < 0, -torch.inf).softmax(dim=-1)


def prepared(arm: str, job: argparse.Namespace) -> Loop:
    method = "cosy" if arm == "dense" else arm
    chosen = {key: getattr(job, key) for key in ("task", "encoder", "parser", "max_length")}
    chosen |= {"method": method, "batch_size": job.full_windows or 32, "holdout": 0}
    chosen |= PAPERS_TRAINING | {"frozen_cache_mb": 0}  # every layer runs at every step
    task = make_task(resolve(chosen))
    run = plan(*read_splits(task, make_reader(), {"train": job.rows}), cache_parses=True)
    stage = run.supervised
    if arm == "dense":
        run.backend.network.syntax.graph_attention.__class__ = DenseGraphAttention
    if job.full_windows:
        items = sorted(stage.items, key=len)[-job.full_windows :] * (job.rounds * job.steps + 1)
        stage = replace(stage, items=items, lengths=list(map(len, items)), labels=None)
    return Loop(stage, run.backend.hardware)


def useful_flops(objective: Supervised, lengths: list[int]) -> int:
    """The encoder's matrix products over real tokens. A backward pass is two forward ones."""
    network = objective.network
    frozen, width = objective.settings.training.frozen_layers, network.encoder.width
    weights = dict(network.encoder.transformer.named_parameters())
    matrices = [w for name, w in weights.items() if w.ndim == 2 and "embeddings" not in name]
    per_layer = sum(matrix.numel() for matrix in matrices) // network.encoder.depth
    forward = sum(2 * length * per_layer + 4 * length**2 * width for length in lengths)
    return forward * (frozen + 3 * (network.encoder.depth - frozen))


def matrix_product_rate(hardware: Hardware, size: int = 3072) -> float:
    """FLOP/s, at the best of a few tries."""
    matrix = torch.randn(size, size, device=hardware.device, dtype=hardware.dtype)
    times = []
    for _ in range(4):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def timed_steps(loop: Loop) -> Iterator[tuple[float, int]]:
    """Each step's seconds and useful FLOPs."""
    while True:
        loop.step = 0
        for batch in loop.remaining_batches():
            started = time.perf_counter()
            loop.take_step(batch)
            loop.epoch_loss.item()  # waits for the device
            lengths = [loop.stage.lengths[index] for index in batch]
            yield time.perf_counter() - started, useful_flops(loop.stage.objective, lengths)


def one_round(arms: dict[str, Iterator[tuple[float, int]]], steps: int) -> dict[str, dict]:
    taken = {arm: [] for arm in arms}
    for turn in range(steps):
        for arm in list(arms)[:: -1 if turn % 2 else 1]:
            taken[arm].append(next(arms[arm]))
    best_rate = matrix_product_rate(Hardware.choose())
    totals = {arm: list(map(sum, zip(*figures, strict=True))) for arm, figures in taken.items()}
    return {
        arm: {"seconds": round(seconds, 3), "useful_share": round(flops / seconds / best_rate, 3)}
        for arm, (seconds, flops) in totals.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arms", help="some of cosy, plain and dense, with commas between")
    parser.add_argument("rows")
    for name in ("task", "encoder", "parser"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("rounds", "steps"):
        parser.add_argument(f"--{name}", type=int, default=1)
    for name in ("full-windows", "max-length"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--profile", action="store_true", help="list the costliest operators")
    job = parser.parse_args()
    keep_freed_memory()
    arms = {arm: timed_steps(prepared(arm, job)) for arm in job.arms.split(",")}
    for steps in arms.values():
        next(steps)  # the first step allocates the optimizer's state
    if job.profile:
        with torch.profiler.profile() as profile:
            for steps in arms.values():
                list(islice(steps, job.steps))
        print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=20))
        return
    rounds = [one_round(arms, job.steps) for _ in range(job.rounds)]
    has_gpu = torch.cuda.is_available()
    memory = {"peak_mb": round(torch.cuda.max_memory_allocated() / 1e6)} if has_gpu else {}
    print(json.dumps({"rounds": rounds, **memory}))


if __name__ == "__main__":
    main()
