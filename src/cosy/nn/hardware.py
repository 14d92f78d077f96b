"""Choose the device and the precision to run with."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from cosy.errors import as_cosy_error

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    tokens_per_pass: int

    @classmethod
    def choose(
        cls, device: str = "auto", precision: str = "auto", tokens_per_pass: int | None = None
    ) -> Self:
        target = _best_device() if device == "auto" else _named_device(device)
        precision = _best_precision(target) if precision == "auto" else precision
        if target.type == "cuda":
            # cuDNN builds a plan for each new shape, and our lengths change at every pass.
            torch.backends.cuda.enable_cudnn_sdp(False)
        # Larger passes gain nothing on a CPU, and cost memory and padding.
        return cls(target, precision, tokens_per_pass or (1536 if target.type == "cpu" else 16384))

    @property
    def dtype(self) -> torch.dtype:
        return _DTYPES[self.precision]

    def autocast(self) -> AbstractContextManager[object]:
        if self.precision == "fp32":
            return torch.autocast(self.device.type, enabled=False)
        return torch.autocast(self.device.type, self.dtype)

    def tensor(self, array: np.ndarray[Any, Any]) -> Tensor:
        if self.device.type == "cuda":  # only a copy from pinned memory is asynchronous
            return torch.from_numpy(array).pin_memory().to(self.device, non_blocking=True)
        return torch.from_numpy(array).to(self.device)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed torch inside the block, and restore the caller's random state afterwards."""
        state = self.random_state()
        torch.manual_seed(seed)
        try:
            yield
        finally:
            self.set_random_state(state)

    def random_state(self) -> dict[str, Tensor]:
        state = {"cpu": torch.get_rng_state()}
        if self.device.type != "cpu":
            module = torch.get_device_module(self.device)
            state[self.device.type] = module.get_rng_state(self.device)
        return state

    def set_random_state(self, state: dict[str, Tensor]) -> None:
        torch.set_rng_state(state["cpu"])
        if self.device.type != "cpu" and self.device.type in state:
            torch.get_device_module(self.device).set_rng_state(state[self.device.type], self.device)


def _best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _named_device(name: str) -> torch.device:
    problem, fix = f"The device {name!r} cannot be used", "Try auto, cpu or cuda."
    with as_cosy_error(RuntimeError, AssertionError, ImportError, problem=problem, fix=fix):
        return torch.zeros(1, device=name).device


def _best_precision(device: torch.device) -> str:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if device.type == "cpu" and _cpu_has_bf16() else "fp32"


def _cpu_has_bf16() -> bool:
    """Tell whether bf16 is native. Emulated bf16 is several times slower than fp32."""
    if not hasattr(torch.cpu, "get_capabilities"):  # before torch 2.13
        return bool(torch.cpu._is_avx512_bf16_supported())
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))
