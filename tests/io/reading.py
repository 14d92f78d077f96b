"""Rows as a task reads them for training."""

import json

from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve


def golds(data, task, **options):
    """Each example's first text and its answer. A span is given as its text and its label."""
    reading = make_task(resolve({"task": task}))
    sources = make_reader(**options).for_columns(reading.schema.columns).sources(data, "train")
    rows = [(e.texts[0], e.gold) for own in read_training(reading, sources)[1] for e in own]
    if task != "tag":
        return rows
    return [(text, [(text[a:b], label) for a, b, label in spans]) for text, spans in rows]


def saved(folder, name, content):
    """A list is saved as JSON Lines."""
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    (folder / name).write_text(content, encoding="utf-8", newline="")
    return folder / name
