"""Joining the other processes of `torchrun` or `accelerate launch`. Alone, no torch is needed."""

import atexit
import gc
import os
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from functools import cache
from typing import Any

from cosy.processes import ProcessGroup, joined

# One member may find its share of the parses in the cache, while another must parse all of its.
_LONGEST_WAIT = timedelta(hours=12)


def launched_group(device: str) -> AbstractContextManager[None]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return nullcontext()
    # Imported once a group exists, this keeps it alive for good, as a default argument.
    import torch.distributed.nn  # noqa: F401
    from accelerate import PartialState

    from cosy.nn.hardware import Hardware

    state = PartialState(cpu=Hardware.choose(device).device.type == "cpu", timeout=_LONGEST_WAIT)
    atexit.register(_leave, state)
    return joined(ProcessGroup(state.process_index, state.num_processes, _gather))


def _leave(state: Any) -> None:
    """Gloo's threads end with the last reference to their group, and may abort if left running."""
    _cpu_group.cache_clear()
    state.destroy_process_group()
    gc.collect()


@cache
def _cpu_group() -> Any:
    """Messages sent over the GPUs' own group would wait for the GPUs, at every step."""
    from torch import distributed

    return distributed.new_group(backend="gloo", timeout=_LONGEST_WAIT)


def _gather(value: Any) -> list[Any]:
    from torch import distributed

    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value, group=_cpu_group())
    return values
