"""Join the processes of `torchrun` or `accelerate launch`. A single process needs no torch."""

import atexit
import gc
import os
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from functools import cache
from typing import Any

from cosy.processes import ProcessGroup, joined

# One process may find its parses in the cache, and wait while another computes all of its own.
_TIMEOUT = timedelta(hours=12)


def launched_group(device: str) -> AbstractContextManager[None]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return nullcontext()
    # If imported later, this module would keep the group alive for ever as a default argument.
    import torch.distributed.nn  # noqa: F401
    from accelerate import PartialState

    from cosy.nn.hardware import Hardware

    state = PartialState(cpu=Hardware.choose(device).device.type == "cpu", timeout=_TIMEOUT)
    atexit.register(_leave, state)
    return joined(ProcessGroup(state.process_index, state.num_processes, _gather))


def _leave(state: Any) -> None:
    """Drop every reference to the group, since Gloo's threads may abort if left running."""
    _cpu_group.cache_clear()
    state.destroy_process_group()
    gc.collect()


@cache
def _cpu_group() -> Any:
    """Return a Gloo group, since messages on the GPUs' group would wait for them at every step."""
    from torch import distributed

    return distributed.new_group(backend="gloo", timeout=_TIMEOUT)


def _gather(value: Any) -> list[Any]:
    from torch import distributed

    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value, group=_cpu_group())
    return values
