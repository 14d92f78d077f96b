"""Training rows, changed so that they look less like English and mean the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cosy.arrays import Ints
from cosy.settings import Settings
from cosy.syntax.alignment import TokenSyntax
from cosy.syntax.inventory import RELATIONS
from cosy.syntax.tokens import Frame, Tokenizer
from cosy.syntax.word_order import draw_places, reordered, shipped_orders
from cosy.tasks.features import Features

_DETERMINER = RELATIONS.index("det")
_SHARE_WITHOUT_ARTICLES = 0.5


class Variations:
    def __init__(
        self, settings: Settings, tokenizer: Tokenizer, swaps: Mapping[int, Sequence[int]]
    ) -> None:
        self.settings, self.tokenizer, self.swaps = settings, tokenizer, swaps
        articles = tokenizer.tokenize(["a", "an", "the", "A", "An", "The"])
        self.articles = [tokens.ids[0] for tokens in articles if len(tokens) == 1]

    def __call__(self, row: Features, random: np.random.Generator) -> Features:
        if random.random() < self.settings.reorder_share:
            row = self._reordered(row, random)
        if self.settings.swap_share:
            row = self._swapped(row, random)
        if self.settings.split_share:
            row = self._split(row, random)
        return row

    def _reordered(self, row: Features, random: np.random.Generator) -> Features:
        assert row.syntax is not None
        orders = shipped_orders()
        order = reordered(row.syntax, draw_places(orders[random.integers(len(orders))], random))
        if random.random() < _SHARE_WITHOUT_ARTICLES:
            is_article = np.isin(row.frame.ids, self.articles)
            is_article &= row.syntax.relations == _DETERMINER
            is_article &= np.diff(row.syntax.words, append=0) != 0  # and no start of a longer word
            order = order[~is_article[order]]
        return _taken(row, order, row.frame.ids[order])

    def _swapped(self, row: Features, random: np.random.Generator) -> Features:
        """A token gets the same stand-in wherever it is, so that the two texts still match."""
        ids = row.frame.ids.copy()
        for token in np.unique(ids).tolist():
            if (others := self.swaps.get(token)) and random.random() < self.settings.swap_share:
                ids[row.frame.ids == token] = random.choice(others)
        return replace(row, frame=replace(row.frame, ids=ids))

    def _split(self, row: Features, random: np.random.Generator) -> Features:
        pieces = {}
        for token in np.unique(row.frame.ids).tolist():
            is_split = random.random() < self.settings.split_share
            ways = self.tokenizer.splits(token) if is_split else []
            pieces[token] = ways[random.integers(len(ways))] if ways else (token,)
        parts = [pieces[token] for token in row.frame.ids.tolist()]
        sources = np.repeat(np.arange(len(row)), list(map(len, parts)))
        return row if len(sources) > 512 else _taken(row, sources, np.concatenate(parts))


def _taken(row: Features, sources: Ints, ids: Ints) -> Features:
    """`ids` stand for the tokens at `sources`. A row whose answer would be torn stays as it is."""
    target = row.target
    if row.choices is not None:
        inside = np.flatnonzero((sources >= target[0]) & (sources <= target[1]))
        if len(inside) == 0 or len(inside) <= inside[-1] - inside[0]:
            return row
        target = (int(inside[0]), int(inside[-1]))
    offsets = tuple(int((sources < offset).sum()) for offset in row.frame.offsets)
    old = row.syntax
    return replace(
        row,
        frame=Frame(ids, row.frame.type_ids[sources], offsets),
        syntax=None
        if old is None
        else TokenSyntax(*(a[sources] for a in (old.words, old.heads, old.relations, old.tags))),
        target=target,
        choices=None if row.choices is None else row.choices[sources],
    )
