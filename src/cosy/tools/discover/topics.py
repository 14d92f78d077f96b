"""Fit topics to a sample of the messages, give every row one, and write the sheet."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosy import progress
from cosy.arrays import Floats, Ints
from cosy.batching import in_chunks
from cosy.config.encoders import AUTO, LABSE, MPNET, full_names
from cosy.config.groups import MachineSettings, Precision
from cosy.config.keywords import Location
from cosy.config.settings import validated
from cosy.errors import CosyError, check_positive, quoted
from cosy.io.read.sources import Data
from cosy.io.write.sheets import check_output_file, write_sheet
from cosy.nn.hardware import Hardware
from cosy.runtime.embeddings import encode_frozen
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.text.language_guess import fill_missing_languages
from cosy.threads import use_threads
from cosy.tools.discover.clustering import MIN_POINTS_TO_CHOOSE, STRAY, Clustering
from cosy.tools.discover.heap import LABEL, Heap, Message
from cosy.tools.discover.naming import Description, describe
from cosy.tools.discover.space import Embeddings, TopicSpace
from cosy.training.origin import open_encoder

_SAMPLE_SIZE = 10_000

Encode = Callable[[Sequence[str]], Embeddings]


@dataclass(frozen=True)
class Topic:
    label: str
    rows: int
    keywords: list[str]
    examples: list[str]


@dataclass(frozen=True)
class Discovery:
    topics: list[Topic]
    labels: list[str | None]


def discover(
    data: Data,
    *,
    count: int | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    encoder: str | Path = AUTO,
    lang: str | None = None,
    column: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    threads: int | None = None,
) -> Discovery:
    """Group unlabelled rows in any languages by topic, and write them to any `out` sheet.

    The number of topics is chosen unless `count` gives it. The result has `labels`, with each
    row's label or None for a stray, and `topics`, the largest first. A topic has its `label`, its
    number of `rows`, its `keywords` and its most typical `examples`. The sheet has the rows and
    columns of `data` and a `label` column, which `train` reads. The default `encoder` is
    `labse+mpnet`. The other keywords work as in `Model.predict` and `load`.
    """
    check_positive("count", count)
    use_threads(threads)
    machine = validated(MachineSettings, {"device": device, "precision": precision or "auto"})
    hardware = Hardware.choose(machine.device, machine.precision)
    schema = make_task(resolve({"task": "classify"})).schema
    reader = make_reader(lang, column, encoding=encoding).for_columns(schema.columns)
    sources = reader.sources(data, "train", plain_text=True)
    if path := Path(out).expanduser() if out else None:
        check_output_file(path, [source.name for source in sources], overwrite=overwrite)
    with closing(Heap()) as heap:
        with progress.step("Reading the rows"):
            for source in sources:
                heap.read(schema, source)
        positions, frequent = heap.distinct_positions()
        _check_size(len(positions), count)
        encode = _open_encoders(str(encoder), hardware)
        groups, descriptions = _find_topics(heap, positions, frequent, count, encode)
        discovery = _summary(groups, descriptions)
        if path:
            with progress.step("Writing the sheet"):
                write_sheet(path, heap.sheet_rows(discovery.labels), [LABEL])
            for old, new in heap.renamed_columns().items():
                progress.note(f"Your column {quoted(old)} is {quoted(new)} in the sheet.")
    return discovery


def _check_size(messages: int, count: int | None) -> None:
    if not messages:
        raise CosyError(
            "The data has no rows with words in them. If the texts are in another column, pass "
            "--column text=NAME."
        )
    if count and count > (most := min(messages, _SAMPLE_SIZE)):
        raise CosyError(
            f"count is {count:,}, but there are only {most:,} distinct texts to form topics from. "
            "Ask for fewer topics, or leave count out."
        )
    if not count and messages < MIN_POINTS_TO_CHOOSE:
        progress.warn(
            f"There are too few distinct texts ({messages}) to choose a number of topics. "
            "Give more rows, or pass --count."
        )


def _open_encoders(name: str, hardware: Hardware) -> Encode:
    names = [LABSE, MPNET] if name == AUTO else full_names(name)
    encoders = {name: open_encoder(name) for name in names}
    return lambda texts: {
        name: encode_frozen(encoder, texts, hardware) for name, encoder in encoders.items()
    }


def _find_topics(
    heap: Heap, positions: Ints, frequent: Ints, count: int | None, encode: Encode
) -> tuple[Ints, list[Description]]:
    """Return each row's group, and the groups' descriptions."""
    # Sorted by text, the sample does not depend on the order of the rows.
    sample = sorted(heap.messages(positions[:_SAMPLE_SIZE]), key=lambda message: message.text)
    sampled, (texts, langs) = [message.position for message in sample], _texts_and_langs(sample)
    embeddings = encode(texts)
    with progress.step("Finding the topics"):
        space = TopicSpace.fit(embeddings, langs)
        clustering = Clustering.fit(space.project(embeddings, langs), count)
        if not count:
            clustering = clustering.with_own_groups(np.isin(sampled, frequent))

        def embed(texts: Sequence[str], langs: Sequence[str]) -> Floats:
            return space.project(encode(texts), langs)

        descriptions = describe(clustering, texts, langs, embed)
    if count and clustering.count < count:
        progress.warn(f"The texts are so alike that they form only {clustering.count:,} topics.")

    firsts, others = heap.first_positions(), positions[_SAMPLE_SIZE:]
    groups = np.full(len(firsts), STRAY)
    groups[sampled] = clustering.groups
    with progress.bar("Labelling the other rows", len(others)) as advance, progress.hidden():
        for chunk in in_chunks(heap.messages(others), lambda message: len(message.text)):
            assigned = clustering.assign(embed(*_texts_and_langs(chunk)))
            groups[[message.position for message in chunk]] = assigned
            advance(len(chunk))
    return np.where(firsts < 0, STRAY, groups[firsts]), descriptions


def _texts_and_langs(messages: Sequence[Message]) -> tuple[list[str], list[str]]:
    texts = [message.text for message in messages]
    return texts, fill_missing_languages([message.lang for message in messages], texts)


def _summary(groups: Ints, descriptions: Sequence[Description]) -> Discovery:
    sizes = np.bincount(groups[groups != STRAY]).tolist()
    topics = [
        Topic(name, rows, keywords, examples)
        for (name, keywords, examples), rows in zip(descriptions, sizes, strict=True)
    ]
    labels = [None if group == STRAY else topics[group].label for group in groups.tolist()]
    return Discovery(sorted(topics, key=lambda topic: -topic.rows), labels)
