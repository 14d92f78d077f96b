"""What a tool's record says, in our columns."""

from collections.abc import Mapping
from typing import NamedTuple


class Recognised(NamedTuple):
    tool: str
    fields: Mapping[str, object]
    withdrawn: str | None = None  # why it should not be learnt from
