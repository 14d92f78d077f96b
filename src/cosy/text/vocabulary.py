"""Prune a tokenizer's vocabulary to the tokens that some languages need."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from cosy.errors import CosyError
from cosy.text.tokens import Tokenizer

TARGET_SIZE = 56_000  # tokens, with which MiniLM stays under 50 MB in int8

_MIN_SCRIPT_FRACTION = 0.0005
_TEXTS_PER_CALL = 1024


class Vocabulary(NamedTuple):
    definition: bytes  # a `tokenizer.json`
    kept: list[int]  # the old id of each new one


def prune_vocabulary(definition: bytes, texts: Iterable[str]) -> Vocabulary:
    """Keep the texts' tokens, and their scripts' letters and most frequent longer pieces.

    The extra pieces let an unseen word be split into likely subwords.
    """
    config, tokenizer = json.loads(definition), Tokenizer(definition.decode())
    model = config["model"]
    if model["type"] == "Unigram":
        pieces = {id_: piece for id_, (piece, _) in enumerate(model["vocab"])}
        by_frequency = sorted(pieces, key=lambda id_: -model["vocab"][id_][1])
    elif model["type"] == "WordPiece":
        pieces = {id_: piece for piece, id_ in model["vocab"].items()}
        by_frequency = sorted(pieces, key=lambda id_: (len(pieces[id_].removeprefix("##")), id_))
    else:
        raise CosyError(f"A {model['type']} tokenizer cannot be pruned. Leave out --vocabulary.")

    used, letters, rest = set[int](), Counter[str](), iter(texts)
    while chunk := list(islice(rest, _TEXTS_PER_CALL)):
        letters.update("".join(chunk))
        used.update(id_ for tokens in tokenizer.tokenize(chunk) for id_ in tokens.ids.tolist())
    if not used:
        raise CosyError("--vocabulary has no text. Give it some, or leave it out.")
    counts = Counter[str]()
    for letter, count in letters.items():
        counts[_script(letter)] += count
    # Names and addresses in Latin letters turn up in every language.
    min_count = _MIN_SCRIPT_FRACTION * counts.total()
    scripts = {"", "LATIN", *(script for script, count in counts.items() if count >= min_count)}
    candidates = [id_ for id_ in by_frequency if scripts.issuperset(map(_script, pieces[id_]))]
    used.update(id_ for id_ in candidates if len(pieces[id_].removeprefix("##")) == 1)
    used.update(token["id"] for token in config["added_tokens"])
    used.update([id_ for id_ in candidates if id_ not in used][: max(0, TARGET_SIZE - len(used))])
    old_ids = sorted(used)
    return Vocabulary(json.dumps(_renumber(config, old_ids), ensure_ascii=False).encode(), old_ids)


@cache
def _script(letter: str) -> str:
    """Return a letter's script, or "" for digits, punctuation and symbols, which all share."""
    if unicodedata.category(letter)[0] not in "LM":
        return ""
    first = unicodedata.name(letter, "?").replace("-", " ").split()[0]
    return "" if first in {"COMBINING", "MODIFIER", "VARIATION"} else first


def _renumber(config: dict[str, Any], old_ids: list[int]) -> dict[str, Any]:
    new_id, model = {old: new for new, old in enumerate(old_ids)}, config["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [entry for id_, entry in enumerate(model["vocab"]) if id_ in new_id]
        model["unk_id"] = new_id.get(model["unk_id"])
    else:
        entries = model["vocab"].items()
        model["vocab"] = {piece: new_id[id_] for piece, id_ in entries if id_ in new_id}
    for token in config["added_tokens"]:
        token["id"] = new_id[token["id"]]
    processor = config["post_processor"] or {}
    for step in processor.get("processors", [processor]):
        for special in step.get("special_tokens", {}).values():
            special["ids"] = [new_id[id_] for id_ in special["ids"]]
        for pair in (step[name] for name in ("cls", "sep") if name in step):
            pair[1] = new_id[pair[1]]
    return config
