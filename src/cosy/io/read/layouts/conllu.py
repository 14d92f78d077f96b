"""Reads entities from the last column of CoNLL-U files, as in `name=B-PER` or `ner=S-LOC`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cosy.errors import CosyError, listed
from cosy.io.read.files import OpenFile

_WIDTH = 10
_ID = re.compile(r"\d+([-.]\d+)?")
_ENTITY = re.compile(r"(?:^|\|)(\w+)=([BIESMLU]-[^|\s]+|O)(?=\||$)")
_NOT_ENTITIES = {"CorrectForm", "Gloss", "LGloss", "LTranslit", "MGloss", "MSeg", "Translit"}


def is_conllu(rows: Sequence[Sequence[str]]) -> bool:
    return all(len(cells) == _WIDTH and _ID.fullmatch(cells[0]) for cells in rows)


def entity_key(rows: Sequence[Sequence[str]], file: OpenFile, *, needs_tags: bool) -> str | None:
    """Return the attribute that holds the tags."""
    keys = {key for cells in rows for key, _ in _ENTITY.findall(cells[-1].strip())} - _NOT_ENTITIES
    if needs_tags and not keys:
        raise CosyError(
            f"{file.name} is a treebank with no entities, such as `ner=B-PER` in its last column. "
            "To learn its trees, use `cosy parser train`."
        )
    if needs_tags and len(keys) > 1:
        raise CosyError(f"{file.name} has tags under each of {listed(sorted(keys))}. Keep one.")
    return min(keys, default=None)


def tagged_words(rows: Iterable[Sequence[str]], key: str | None) -> Iterator[tuple[str, str]]:
    """Yield a sentence's words and tags. A tagged multiword token replaces its words."""
    covered = 0
    for number, form, *_, misc in rows:
        tag = dict(_ENTITY.findall(misc.strip())).get(key)
        last = number.partition("-")[2]
        if last.isdecimal() and tag:
            covered = int(last)
            yield form, tag
        elif number.isdecimal() and int(number) > covered:
            yield form, tag or "O"
