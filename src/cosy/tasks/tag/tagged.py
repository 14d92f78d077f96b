"""A text's windows, joined again."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cosy.arrays import Floats, Ints, log_softmax
from cosy.text.features import Features
from cosy.text.windows import windows


def tag_windows(tokens: int, room: int) -> list[slice]:
    """Neighbours share a quarter of their tokens."""
    return windows(tokens, room, room, room // 4)


class Tagged(NamedTuple):
    """The visible tokens of a whole text."""

    starts: Ints
    ends: Ints
    probabilities: Floats  # [tokens, tags]
    words: Ints | None  # the parser's

    @classmethod
    def join(cls, rows: Sequence[Features], logits: Sequence[Floats]) -> Self:
        """A token in an overlap is taken from the window in which it lies further from the edge."""
        room = len(rows[0].last_text)
        shared = room - tag_windows(room + 1, room)[1].start if len(rows) > 1 else 0
        starts, ends, scores, words = [], [], [], []
        for row, own in zip(rows, logits, strict=True):
            first = 0 if row is rows[0] else shared // 2
            part = slice(first, None if row is rows[-1] else room - shared + shared // 2)
            tokens = row.last_text[part]
            visible = tokens.ends > tokens.starts
            starts.append(tokens.starts[visible])
            ends.append(tokens.ends[visible])
            scores.append(own[row.last_text_places][part][visible])
            if row.syntax is not None:
                words.append(row.syntax.words[row.last_text_places][part][visible])
        return cls(
            np.concatenate(starts),
            np.concatenate(ends),
            np.exp(log_softmax(np.concatenate(scores).T).T),
            np.concatenate(words) if words else None,
        )
