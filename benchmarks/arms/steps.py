"""Training steps of one method, in a process of their own. Prints their time and work as JSON."""

import argparse
import json
import time
from contextlib import nullcontext

import torch
from torch import Tensor

from cosy.cli.main import keep_freed_memory
from cosy.data.sources import Reader
from cosy.nn.graph_attention import Graph, GraphAttention
from cosy.nn.hardware import Hardware
from cosy.nn.network import Network
from cosy.settings import resolve
from cosy.syntax.inventory import SELF
from cosy.tasks import make_task
from cosy.tasks.features import Featurizer
from cosy.training import start
from cosy.training.loop import Lesson, _Loop
from cosy.training.schedule import with_defaults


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


def prepared(job: argparse.Namespace, hardware: Hardware) -> _Loop:
    method = "cosy" if job.arm == "dense" else job.arm
    chosen = {key: getattr(job, key) for key in ("task", "encoder", "parser", "max_length")}
    batch_size = job.full_windows or 32
    task = make_task(resolve(None, chosen | {"method": method, "batch_size": batch_size}))
    examples = task.read_labelled(Reader().sources(job.rows), None, training=True)
    task.learn_outputs(examples)
    encoder, parsing = start.starting_encoder(task.settings), start.starting_parser(task.settings)
    task.settings, schedule = with_defaults(task, encoder, len(examples))
    encoder.freeze(task.settings.frozen_layers)
    network = Network(encoder=encoder, task=task, hardware=hardware)
    if job.arm == "dense":
        network.graph_attention.__class__ = DenseGraphAttention
    featurizer = Featurizer(encoder.tokenizer, parsing.parse if parsing else None)
    items = task.featurize(examples, featurizer, training=True)
    if job.full_windows:
        items = sorted(items, key=len)[-batch_size:] * (job.steps + 1)
    lesson = Lesson(objective=network, items=items, lengths=list(map(len, items)))
    return _Loop(lesson, schedule, hardware)


def useful_flops(network: Network, lengths: list[int]) -> int:
    """The encoder's matrix products over real tokens. A backward pass is two forward ones."""
    frozen, width = network.settings.frozen_layers, network.encoder.width
    weights = dict(network.encoder.transformer.named_parameters())
    matrices = [w for name, w in weights.items() if w.ndim == 2 and "embeddings" not in name]
    per_layer = sum(matrix.numel() for matrix in matrices) // network.encoder.depth
    forward = sum(2 * length * per_layer + 4 * length**2 * width for length in lengths)
    return forward * (frozen + 3 * (network.encoder.depth - frozen))


def matrix_product_rate(hardware: Hardware, size: int = 3072) -> float:
    """FLOP/s, at the best of a few tries."""
    dtype = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
    matrix = torch.randn(size, size, device=hardware.device, dtype=dtype[hardware.precision])
    times = []
    for _ in range(4):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arm", choices=["cosy", "plain", "dense"])
    parser.add_argument("rows")
    for name in ("task", "encoder", "parser"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("steps", "full-windows", "max-length"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--profile", action="store_true", help="list the costliest operators")
    job = parser.parse_args()
    keep_freed_memory()
    hardware = Hardware.choose()
    loop = prepared(job, hardware)
    warm_up, *batches = loop.rest_of_epoch()[: job.steps + 1]
    loop.take_step(warm_up)
    loop.epoch_loss.item()  # waits for the device
    with torch.profiler.profile() if job.profile else nullcontext() as profile:
        started = time.perf_counter()
        for batch in batches:
            loop.take_step(batch)
        loop.epoch_loss.item()
        seconds = time.perf_counter() - started
    if profile:
        print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=20))
    lengths = [loop.lesson.lengths[index] for batch in batches for index in batch]
    rate = useful_flops(loop.lesson.objective, lengths) / seconds
    figures = {"seconds": seconds, "useful_share": rate / matrix_product_rate(hardware)}
    if hardware.device.type == "cuda":
        figures["peak_mb"] = torch.cuda.max_memory_allocated() / 1e6
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
