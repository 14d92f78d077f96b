"""Flattens SQuAD's articles, paragraphs and questions into records."""

from collections.abc import Iterator

from cosy.errors import quoted
from cosy.io.read.rows import Broken, Record


def squad_records(paragraphs: object, article: str) -> Iterator[Record]:
    for number, paragraph in enumerate(paragraphs if isinstance(paragraphs, list) else [None], 1):
        place = f"{article}, paragraph {number}"
        match paragraph:
            case {"context": context, "qas": list(qas)} if all(isinstance(q, dict) for q in qas):
                for position, question in enumerate(qas, start=1):
                    name = quoted(question["id"]) if "id" in question else position
                    yield f"{place}, question {name}", {"context": context, **question}
            case _:
                yield place, Broken("SQuAD needs a 'context' and a list 'qas' here.")
