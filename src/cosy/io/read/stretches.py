"""Groups consecutive records that are alike, so that they can be read by column."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

from cosy.batching import in_chunks
from cosy.blocks import Block, equal_stretches
from cosy.io.read.layouts.annotations import may_name_a_tool, tools_in
from cosy.io.read.origins import BlankRow, TableRow, block_of
from cosy.io.read.rows import Record, ToolRecord

_PLAIN_ROWS = {dict, TableRow, BlankRow}
_TEXTS_PER_STRETCH = 4096
_MAX_CHARACTERS = 2_000_000


class Stretch(NamedTuple):
    """Stands in for the content of several records: bare texts, or rows with the same keys."""

    block: Block
    record: Callable[[int], Record]  # each one, as it is when read alone
    characters: int


def characters_in(content: object) -> int:
    cells: Iterable[object] = [content]
    if isinstance(content, Mapping | ToolRecord):
        cells = (content.fields if isinstance(content, ToolRecord) else content).values()
    return sum([len(cell) for cell in cells if isinstance(cell, (str, list))])


def in_stretches(records: Iterable[Record], has_paused: Callable[[], bool]) -> Iterator[Record]:
    """Yield the records in order, with a `Stretch` for those that need no closer look."""

    def ends_chunk(record: Record) -> bool:
        return isinstance(record[1], Stretch) or has_paused()

    for chunk in in_chunks(records, lambda record: characters_in(record[1]), ends_chunk):
        for part in equal_stretches([_shape(content) for _, content in chunk]):
            yield from _grouped(chunk[part])


def text_stretches(texts: Sequence[str], place: Callable[[int], str]) -> Iterator[Record]:
    """Yield a list of texts as stretches, without a step for each text."""

    def record(start: int, index: int) -> Record:
        return place(start + index), texts[start + index]

    start, size = 0, _TEXTS_PER_STRETCH
    while part := texts[start : start + size]:
        if (characters := sum(map(len, part))) > _MAX_CHARACTERS and len(part) > 1:
            size = len(part) // 2
            continue
        block = Block({"text": part}, len(part))
        yield place(start), Stretch(block, partial(record, start), characters)
        start, size = start + len(part), min(2 * size, _TEXTS_PER_STRETCH)


def _shape(content: Any) -> object:
    if type(content) in _PLAIN_ROWS:
        return tuple(content), getattr(content, "origin", None)
    return str if type(content) is str else object()


def _grouped(records: list[Record]) -> Iterator[Record]:
    contents: list[Any] = [content for _, content in records]
    first = contents[0]
    if isinstance(first, Stretch) and may_name_a_tool(first.block.columns):
        yield from _grouped(list(map(first.record, range(len(first.block)))))
    elif type(first) is str:
        yield from text_stretches(contents, lambda index: records[index][0])
    elif len(records) > 1 and not tools_in(contents):
        block = block_of(contents)
        texts = (filter(str.__instancecheck__, column) for column in block.columns.values())
        characters = sum(map(sum, map(map, repeat(len), texts)))
        yield records[0][0], Stretch(block, records.__getitem__, characters)
    else:
        yield from records
