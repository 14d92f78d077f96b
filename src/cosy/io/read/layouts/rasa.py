"""Reads Rasa's `nlu.yml`: intents, with entities marked inside their examples."""

import json
import re
from collections.abc import Iterator

import yaml

from cosy.errors import CosyError, first_line, quoted
from cosy.io.read.files import OpenFile
from cosy.io.read.rows import Broken, Record

_ENTITY = re.compile(
    r"\[([^][]+)\](?:\(([^():]+)(?::[^()]*)?\)|(\{[^{}]*\}|\[\s*(?:\{[^{}]*\}[,\s]*)+\]))"
)


def rasa_records(text: str, file: OpenFile) -> Iterator[Record]:
    try:
        # Every value stays text: `yes` and `no` are common intents.
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise CosyError(f"{file.name} is not valid YAML ({first_line(error)}). Fix it.") from None
    if not isinstance(document, dict) or not isinstance(document.get("nlu"), list):
        raise CosyError(f"{file.name} lacks Rasa's list 'nlu'. Save it as JSON Lines.")
    file.read_as("Rasa")
    # An alias repeats an entry at no cost to the file's size, and adds nothing.
    for entry in {id(entry): entry for entry in document["nlu"]}.values():
        match entry:
            case {"intent": str(intent), "examples": examples}:
                for number, example in enumerate(_examples(examples), start=1):
                    place = f"{file.name}, intent {intent[:40]!r}, example {number}"
                    yield place, _row(example, intent)


def _examples(examples: object) -> list[str]:
    if isinstance(examples, str):
        lines = map(str.strip, examples.splitlines())
        return [line[1:].strip() for line in lines if line.startswith("-")]
    items = examples if isinstance(examples, list) else []
    texts = [item.get("text") if isinstance(item, dict) else item for item in items]
    return [text.strip() for text in texts if isinstance(text, str)]


def _row(example: str, intent: str) -> dict[str, object] | Broken:
    text, spans, end = "", [], 0
    for match in _ENTITY.finditer(example):
        words, name, details = match.groups()
        text += example[end : match.start()]
        try:
            entities = [{"entity": name}] if name else json.loads(f"[{details.strip('[]')}]")
        except ValueError:
            return Broken(f"the entity {quoted(match[0], 80)} is not valid JSON. Fix it.")
        spans += [entity | {"start": len(text), "end": len(text + words)} for entity in entities]
        text, end = text + words, match.end()
    return {"text": text + example[end:], "spans": spans, "label": intent}
