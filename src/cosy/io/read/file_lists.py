"""Tells a list of files from a list of texts, where a Python caller may give either."""

import os
import re
from collections.abc import Sequence

from cosy.errors import CosyError, quoted
from cosy.io.read.hub_data import HUB_PREFIX

_SUFFIX = re.compile(r"\.(txt|[ct]sv|jsonl?|xlsx|parquet|arrow|gz|\*)$")


class FileName(str):
    """Marks a string that always names files, as one from the command line does."""


def are_files(items: Sequence[object]) -> bool:
    """Return whether every item could name files. One text, such as `n/a`, may look like a path."""
    if all(map(_could_name_files, items)):
        return True
    for item in items:
        if isinstance(item, str) and _SUFFIX.search(item) and _exists(item):
            other = next(other for other in items if not _could_name_files(other))
            raise CosyError(
                f"This list may hold files or texts: {quoted(item)} is a file, and "
                f"{quoted(other)} is not. Fix that name, or give texts as {{'text': [...]}}."
            )
    return False


def _could_name_files(item: object) -> bool:
    if isinstance(item, list | tuple):
        return are_files(item)
    if isinstance(item, FileName | os.PathLike):
        return True
    if not isinstance(item, str):
        return hasattr(item, "__len__")  # a table
    if item == "-" or item.startswith(HUB_PREFIX) or _exists(item):
        return True
    is_one_word, folder = len(item.split()) == 1, os.path.dirname(item)
    return _exists(folder) or bool(_SUFFIX.search(item) and (is_one_word or "*" in item))


def _exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name.replace("\0", "")))
