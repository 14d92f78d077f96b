"""Recognise a file of intents and slots, which needs neither a task nor targets."""

import os
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import islice
from typing import cast

from cosy.errors import CosyError
from cosy.io.read.rows import Row
from cosy.io.read.sources import Data, Reader, file_names

_ROWS = 50


def implied_targets(reader: Reader, data: Data) -> dict[str, str] | None:
    """Return the targets of Rasa's, xSID's or doccano's layout, if the first file has both."""
    first = data[0] if isinstance(data, list) and data else data
    with suppress(CosyError):  # the run reports it, once it knows what to read
        # Only a regular file can be read twice.
        if (
            isinstance(first, str | os.PathLike)
            and (paths := file_names(first))
            and paths[0].is_file()
        ):
            (source,) = reader.sources(paths[0], "train")
            with closing(cast("Generator[Row]", source.rows)) as rows:
                names = {name for row in islice(rows, _ROWS) for name in row.fields}
            has_slots = names & {"spans", "entities", "slots"} or names >= {"tokens", "tags"}
            if has_slots and names & {"label", "intent", "cats"}:
                return {"label": "classify", "spans": "tag"}
    return None
