"""Counterfactual word order: the same tree, laid out as another language would."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import fmean

import numpy as np

from cosy.arrays import Ints
from cosy.syntax.alignment import NO_WORD, TokenSyntax
from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.syntax.parse import NO_HEAD, Parse

# For each kind of dependent: how often it precedes its head, and its mean distance on each side.
WordOrder = Mapping[str, tuple[float, float, float]]

SHIPPED = Path(__file__).with_name("word_orders.json")

_NOMINAL = {"NOUN", "PROPN", "PRON", "NUM"}
_FEWEST_ARCS = 30
# Their order is the same in every language, or carries meaning.
_INNERMOST = {"fixed", "flat", "goeswith"}
_OUTERMOST = {"appos", "cc", "conj", "discourse", "list", "parataxis", "reparandum", "vocative"}
_JITTER = 0.25


def _kind(head_tag: int, relation: int) -> str:
    return f"{RELATIONS[relation]} of {'noun' if TAGS[head_tag] in _NOMINAL else 'clause'}"


def count_order(sentences: Iterable[Parse]) -> WordOrder:
    """Distances are logarithms, so that a few long sentences do not decide them."""
    offsets = defaultdict(list)
    for sentence in sentences:
        tags = sentence.table["tag"].tolist()
        for at, (head, relation) in enumerate(sentence.table[["head", "relation"]].tolist()):
            if head != NO_HEAD and RELATIONS[relation] not in {*_INNERMOST, *_OUTERMOST, "punct"}:
                offsets[_kind(tags[head], relation)].append(at - head)
    order = {}
    for kind, own in sorted(offsets.items()):
        if len(own) >= _FEWEST_ARCS:
            before, after = (np.log([side * o for o in own if side * o > 0]) for side in (-1, 1))
            near = [round(fmean(side), 2) if len(side) else 0.0 for side in (before, after)]
            order[kind] = (round(len(before) / len(own), 2), near[0], near[1])
    return order


@cache
def shipped_orders() -> list[WordOrder]:
    return list(json.loads(SHIPPED.read_bytes()).values())


def draw_places(order: WordOrder, random: np.random.Generator) -> dict[str, float]:
    """One grammar: where each kind of dependent stands, with its head at zero."""
    places = {}
    for kind, (share_before, before, after) in order.items():
        side, distance = (-1, before) if random.random() < share_before else (1, after)
        places[kind] = side * float(np.exp(distance + random.normal(0, _JITTER)))
    return places


def reordered(syntax: TokenSyntax, places: Mapping[str, float]) -> Ints:
    """The tokens' old positions, in their new order. A token with no word stays where it is."""
    words = syntax.words.tolist()
    order: list[int] = []
    for has_words, run in groupby(range(len(words)), lambda at: words[at] != NO_WORD):
        order += _reordered_run(syntax, list(run), places) if has_words else run
    return np.array(order)


def _reordered_run(syntax: TokenSyntax, run: list[int], places: Mapping[str, float]) -> list[int]:
    tokens = defaultdict(list)
    for at in run:
        tokens[int(syntax.words[at])].append(at)
    dependents = defaultdict(list)
    for word, (first, *_) in tokens.items():
        head = int(syntax.heads[first])
        dependents[head if head in tokens else NO_HEAD].append(word)

    def arranged(head: int) -> list[int]:
        family = sorted([head, *dependents[head]])
        keys, previous = {}, -np.inf
        for word in family:
            relation, side = syntax.relations[tokens[word][0]], np.sign(word - head)
            if word == head:
                key = 0.0
            elif RELATIONS[relation] == "punct":  # it follows its neighbour, unless it ends all
                key = np.inf if word == family[-1] else previous
            elif RELATIONS[relation] in _INNERMOST:
                key = side * 0.01
            elif RELATIONS[relation] in _OUTERMOST:
                key = side * 1e6
            else:
                key = places.get(_kind(syntax.tags[tokens[head][0]], relation), word - head)
            keys[word] = previous = key
        return sorted(family, key=keys.__getitem__)

    def laid_out(head: int) -> Iterator[int]:
        for word in arranged(head):
            yield from tokens[word] if word == head else laid_out(word)

    return [at for root in dependents[NO_HEAD] for at in laid_out(root)]
