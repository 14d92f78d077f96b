"""Set how many CPU threads this process computes with."""

import os
import sys

from cosy.errors import check_positive


def use_threads(count: int | None) -> None:
    """Apply the count to libraries that are loaded and to those that load later."""
    check_positive("threads", count)
    if count:
        os.environ["OMP_NUM_THREADS"] = str(count)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(count)
