"""Training the encoder's layers through CUDA graphs.

A fast GPU ends each kernel before Python has launched the next. A graph launches them all at once,
but on fixed addresses and so for one shape. `torch.cuda.make_graphed_callables` would keep a copy
of every gradient for each shape; here all shapes share their memory.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call

from cosy.nn.hardware import Hardware
from cosy.nn.packing import Padded

_TOKENS_APART = 16  # rows are padded to a multiple of this, so that shapes come back
_MOST_RECORDINGS = 128

Work = Callable[[], None]


class Recorder:
    """Its graphs share one pool, so each overwrites what another has left there."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def renew_pool(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        torch.cuda.empty_cache()  # which cannot be done while recording

    def rehearse(self, works: Sequence[Work]) -> None:
        """Libraries set themselves up at their first call, which a graph cannot hold."""
        with torch.random.fork_rng([self._stream.device]), self._aside():
            for work in works:
                work()
        torch.cuda.empty_cache()

    def record(self, work: Work) -> Work:
        graph = torch.cuda.CUDAGraph()
        with self._aside():
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        return graph.replay

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """The default stream cannot be recorded."""
        torch.cuda.synchronize(self._stream.device)
        with torch.cuda.stream(self._stream):
            yield
        self._stream.synchronize()


class Recording(NamedTuple):
    """A pass through some layers, and the tensors that it reads and writes."""

    states: Tensor
    visible: Tensor
    results: Tensor  # then their gradient
    gradients: Tensor  # of the weights, then of the states if wanted, end to end
    weights: list[Tensor]
    works: list[Work]  # forward, and backward if anything learns


class Replays:
    """For one network, while it trains. Its weights must change in place."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._recorder = Recorder(hardware.device)
        self._scratch = torch.empty(0)
        self._recordings: dict[object, Recording] = {}
        self._rehearsed: set[object] = set()
        self.awaits_backward = False
        gc.collect()  # an earlier run's graphs must not be freed in the middle of a recording

    def through(self, layers: Sequence[nn.Module], states: Tensor, visible: Tensor) -> Tensor:
        """Takes and gives `[batch, tokens, width]`. `visible` is as in `Packing`."""
        tokens = states.shape[1]
        extra = -tokens % _TOKENS_APART
        states = nn.functional.pad(states, (0, 0, 0, extra))
        visible = nn.functional.pad(visible, (0, extra))
        if visible.shape[2] > 1:
            visible = nn.functional.pad(visible, (0, 0, 0, extra), value=True)
        key = (*layers, states.shape, visible.shape, states.requires_grad)
        is_full = key not in self._recordings and len(self._recordings) == _MOST_RECORDINGS
        if is_full or self.awaits_backward:
            return _forward(layers, [{} for _ in layers], states, visible)[:, :tokens]
        if key not in self._recordings:
            self._recordings[key] = self._record(layers, states, visible)
        recording = self._recordings[key]
        recording.visible.copy_(visible)
        results: Tensor = _Replay.apply(self, recording, states, *recording.weights)  # type: ignore[no-untyped-call]
        self.awaits_backward = results.requires_grad
        return results[:, :tokens]

    def _record(self, layers: Sequence[nn.Module], states: Tensor, visible: Tensor) -> Recording:
        hardware = self._hardware
        trained = [
            {name: w for name, w in layer.named_parameters() if w.requires_grad} for layer in layers
        ]
        weights: list[Tensor] = [weight for own in trained for weight in own.values()]
        count = sum(map(torch.numel, weights)) + states.numel() * states.requires_grad
        taken, results, gradients = self._room([states.numel(), states.numel(), count])
        taken, results = taken.view_as(states), results.view_as(states)
        visible = visible.clone()
        # Other names for the same memory, whose gradients reach no hook and no other stream.
        given = taken.detach().requires_grad_(states.requires_grad)
        aliases = [
            {name: w.detach().requires_grad_() for name, w in own.items()} for own in trained
        ]
        learning = [w for own in aliases for w in own.values()] + [given] * given.requires_grad
        held: list[Tensor] = []

        def forward() -> None:
            with torch.enable_grad(), hardware.autocast(keeps_casts=False):
                found = _forward(layers, aliases, given, visible)
            results.copy_(found.detach())
            held.extend([found] * bool(learning))

        def backward() -> None:
            with torch.autocast(hardware.device.type, enabled=False):
                found = torch.autograd.grad(held.pop(), learning, results)
                torch.cat([own.flatten() for own in found], out=gradients)

        works = [forward, backward] if learning else [forward]
        if layers[0] not in self._rehearsed:
            self._recorder.rehearse(works)
            self._rehearsed.add(layers[0])
        works = [self._recorder.record(work) for work in works]
        return Recording(taken, visible, results, gradients, weights, works)

    def _room(self, sizes: list[int]) -> Sequence[Tensor]:
        """The largest shape yet starts afresh, so that the pool holds no more than it needs."""
        if sum(sizes) > len(self._scratch):
            self._recordings.clear()
            self._recorder.renew_pool()
            self._scratch = torch.zeros(sum(sizes), device=self._hardware.device)
        # Each is a tensor of its own to autograd, which would take a write to one for all three.
        return [part.data for part in torch.split(self._scratch[: sum(sizes)], sizes)]


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, owner: Replays, recording: Recording, states: Tensor, *weights: Tensor
    ) -> Tensor:
        context.owner, context.recording = owner, recording
        recording.states.copy_(states)
        recording.works[0]()
        return recording.results.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        recording, of_states = context.recording, context.needs_input_grad[2]
        del context.recording  # a second backward pass would read what the first has overwritten
        recording.results.copy_(gradient)
        recording.works[1]()
        context.owner.awaits_backward = False
        learning = recording.weights + [recording.states] * of_states
        parts = recording.gradients.clone().split([own.numel() for own in learning])
        found = [part.view_as(own) for part, own in zip(parts, learning, strict=True)]
        return None, None, found.pop() if of_states else None, *found


def _forward(
    layers: Sequence[nn.Module], weights: list[dict[str, Tensor]], states: Tensor, visible: Tensor
) -> Tensor:
    flat = states.flatten(0, 1)[None]
    for layer, own in zip(layers, weights, strict=True):
        flat = functional_call(layer, own, (flat, None), {"packing": Padded(visible)})
    return flat.view_as(states)
