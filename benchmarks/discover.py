"""Topics found in unlabelled text, and the memory that takes: `python benchmarks/discover.py DATA`.

Each measure leaves a result file, and is not taken again. Name some to take only those.
"""

import argparse
import gzip
import json
import random
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from measuring import RESULTS, cost_of, record_missing
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

import cosy
from cosy.config.encoders import MINILM
from cosy.nn.hardware import Hardware
from cosy.runtime.embeddings import encode_frozen
from cosy.tools.discover import topics
from cosy.training.origin import open_encoder

ROWS_A_LANGUAGE = 300


def read(path: Path) -> list[dict]:
    lang = path.name.split(".")[1]
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) | {"lang": lang} for line in file]


def massive(data: Path) -> list[dict]:
    """Sample each language's pool separately, from the rows that the settings were not tuned on."""
    rows = []
    for number, path in enumerate(sorted(data.glob("massive/pool.*"))):
        pool, tuned = read(path), 300 * number % 1700
        del pool[tuned : tuned + 300]
        rows += random.Random(path.name).sample(pool, ROWS_A_LANGUAGE)
    return rows


def without_translations(data: Path, pattern: str) -> list[dict]:
    """Take each row of parallel files in one language only."""
    files, draw = list(map(read, sorted(data.glob(pattern)))), random.Random(0)
    return [
        draw.choice([rows[index] for rows in files if index < len(rows)])
        for index in range(max(map(len, files)))
    ]


def scores(rows: list[dict], labels: list) -> dict[str, float]:
    """Score a grouping. The strays count as one more group, except in `intent_without_strays`."""
    groups, is_stray = np.array(list(map(str, labels))), np.array([x is None for x in labels])
    intents, langs = (np.array([row[key] for row in rows]) for key in ("label", "lang"))
    found = {
        "topics": len(set(groups[~is_stray])),
        "strays": is_stray.mean(),
        "intent": normalized_mutual_info_score(intents, groups),
        "language": normalized_mutual_info_score(langs, groups),
        "intent_adjusted": adjusted_mutual_info_score(intents, groups),
        "language_adjusted": adjusted_mutual_info_score(langs, groups),
        "intent_without_strays": normalized_mutual_info_score(
            intents[~is_stray], groups[~is_stray]
        ),
    }
    return {name: round(float(value), 4) for name, value in found.items()}


def quality(rows: list[dict]) -> dict[str, object]:
    """Run `discover` on the bare texts, and k-means on MiniLM with the true number of intents."""
    texts, count = [row["text"] for row in rows], len({row["label"] for row in rows})
    found: dict[str, object] = {"rows": len(rows), "intents": count}
    found["intent_with_language"] = scores(rows, [row["label"] for row in rows])["language"]
    encode = cache(encode_frozen)  # the later runs encode the same texts
    with (
        patch.object(topics, "open_encoder", cache(open_encoder)),
        patch.object(topics, "encode_frozen", lambda e, texts, h: encode(e, tuple(texts), h)),
    ):
        started = time.process_time()
        chosen = cosy.discover(texts)
        found["cpu_seconds"] = round(time.process_time() - started)
        found["chosen"] = scores(rows, chosen.labels)
        found["given"] = scores(rows, cosy.discover(texts, count=count).labels)
        found["labse_chosen"] = scores(rows, cosy.discover(texts, encoder="labse").labels)
    encode.cache_clear()
    embeddings = encode_frozen(open_encoder(MINILM), texts, Hardware.choose())
    groups = KMeans(count, n_init=10, random_state=0).fit_predict(embeddings)
    found["k_means"] = scores(rows, groups.tolist())
    return found | {"largest": [topic.label for topic in chosen.topics[:10]]}


def memory(rows: int) -> dict[str, object]:
    """Run the command on distinct rows, with a toy encoder so that the rows' share shows."""
    sys.path.append(str(Path(__file__).parents[1]))
    from tests import toys

    draw, words = random.Random(0), [*toys.ANIMALS, *toys.VEHICLES, *toys.COLOURS, *toys.VERBS]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        encoder = toys.save_encoder("xlm-roberta", folder / "encoder")
        texts = (" ".join(draw.choices(words, k=10)) for _ in range(rows))
        heap = toys.write_rows(folder / "heap.jsonl", [{"text": text} for text in texts])
        return cost_of("discover", heap, "--encoder", encoder, "--out", folder / "topics.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    data = arguments.data
    measures = {
        # These come first, since a child's peak memory starts from that of its parent.
        "memory-10000": partial(memory, 10_000),
        "memory-100000": partial(memory, 100_000),
        "massive": lambda: quality(massive(data)),
        "xsid": lambda: quality(without_translations(data, "xsid/test.*")),
    }
    record_missing(measures, arguments.names, RESULTS / "discover")


if __name__ == "__main__":
    main()
