"""Merge the training inputs of several targets, so that a text takes one pass for all of them."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from cosy.runtime.shared_passes import for_every_head, input_key
from cosy.text.features import Features
from cosy.text.tokens import Tokenizer


def merge_inputs(by_head: Mapping[str, Sequence[Features]], tokenizer: Tokenizer) -> list[Features]:
    """Return inputs whose `target` maps each head that learns from them to that head's own row."""
    merged: dict[tuple[Hashable, int], Features] = {}
    for head, rows in by_head.items():
        repeats: Counter[Hashable] = Counter()
        for row in rows:
            repeats[key := input_key(row)] += 1
            if (key, repeats[key]) not in merged:
                merged[key, repeats[key]] = replace(for_every_head(row, tokenizer), target={})
            merged[key, repeats[key]].target[head] = row
    return list(merged.values())
