"""A tokenizer with only the tokens that some languages need."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from cosy.errors import CosyError
from cosy.text.tokens import Tokenizer

FILLED_TO = 56_000  # tokens, with which MiniLM stays under 50 MB in int8

_LEAST_SHARE_OF_A_SCRIPT = 0.0005
_TEXTS_PER_CALL = 1024


class Vocabulary(NamedTuple):
    definition: bytes  # a `tokenizer.json`
    kept: list[int]  # the old id of each new one


def smaller_vocabulary(definition: bytes, texts: Iterable[str]) -> Vocabulary:
    """The tokens of those texts, every single letter of their scripts, and the commonest longer
    pieces in those scripts. So a word that was never seen is still split into likely pieces."""
    whole, tokenizer = json.loads(definition), Tokenizer(definition.decode())
    model = whole["model"]
    if model["type"] == "Unigram":
        pieces = {at: piece for at, (piece, _) in enumerate(model["vocab"])}
        commonest = sorted(pieces, key=lambda at: -model["vocab"][at][1])
    elif model["type"] == "WordPiece":
        pieces = {at: piece for piece, at in model["vocab"].items()}
        commonest = sorted(pieces, key=lambda at: (len(pieces[at].removeprefix("##")), at))
    else:
        raise CosyError(
            f"A {model['type']} tokenizer cannot be made smaller. Leave out --vocabulary."
        )

    used, letters, rest = set[int](), Counter[str](), iter(texts)
    while chunk := list(islice(rest, _TEXTS_PER_CALL)):
        letters.update("".join(chunk))
        used.update(at for tokens in tokenizer.tokenize(chunk) for at in tokens.ids.tolist())
    if not used:
        raise CosyError("--vocabulary has no text. Give it some, or leave it out.")
    counts = Counter[str]()
    for letter, count in letters.items():
        counts[_script(letter)] += count
    # Names and addresses in Latin letters turn up in every language.
    scripts = {
        "",
        "LATIN",
        *(own for own, n in counts.items() if n >= _LEAST_SHARE_OF_A_SCRIPT * counts.total()),
    }
    fitting = [at for at in commonest if scripts.issuperset(map(_script, pieces[at]))]
    used.update(at for at in fitting if len(pieces[at].removeprefix("##")) == 1)
    used.update(token["id"] for token in whole["added_tokens"])
    used.update([at for at in fitting if at not in used][: max(0, FILLED_TO - len(used))])
    kept = sorted(used)
    return Vocabulary(json.dumps(_renumbered(whole, kept), ensure_ascii=False).encode(), kept)


@cache
def _script(letter: str) -> str:
    """Empty for digits, punctuation and symbols, which all scripts share."""
    if unicodedata.category(letter)[0] not in "LM":
        return ""
    first = unicodedata.name(letter, "?").replace("-", " ").split()[0]
    return "" if first in {"COMBINING", "MODIFIER", "VARIATION"} else first


def _renumbered(whole: dict[str, Any], kept: list[int]) -> dict[str, Any]:
    new, model = {old: at for at, old in enumerate(kept)}, whole["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [own for at, own in enumerate(model["vocab"]) if at in new]
        model["unk_id"] = new.get(model["unk_id"])
    else:
        model["vocab"] = {piece: new[at] for piece, at in model["vocab"].items() if at in new}
    for token in whole["added_tokens"]:
        token["id"] = new[token["id"]]
    framing = whole["post_processor"] or {}
    for step in framing.get("processors", [framing]):
        for special in step.get("special_tokens", {}).values():
            special["ids"] = [new[at] for at in special["ids"]]
        for pair in (step[name] for name in ("cls", "sep") if name in step):
            pair[1] = new[pair[1]]
    return whole
