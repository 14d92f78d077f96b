"""Select the pseudo-labels that a tagger should learn from."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats, Ints
from cosy.tasks.tag.tags import NO_TARGET, class_ids, class_probabilities

_MIN_CONFIDENCE = 0.9


def confident_tags(
    tags: Sequence[Ints], probabilities: Sequence[Floats], langs: Sequence[str]
) -> list[Ints]:
    """Return each row's tags, with no target where the model is uncertain of a token's class.

    The more confident half of each language and class is always kept. Otherwise a weak model, which
    is confident only outside the spans, would teach itself to find none.
    """
    lengths, joined = list(map(len, tags)), np.concatenate(tags)
    classes = class_ids(joined)
    unpadded = (table[:length] for table, length in zip(probabilities, lengths, strict=True))
    by_class = np.concatenate(list(map(class_probabilities, unpadded)))
    confidence = by_class[np.arange(len(joined)), classes]
    languages = np.repeat(np.unique(langs, return_inverse=True)[1], lengths)
    groups = np.where(joined == NO_TARGET, -1, languages * (classes.max() + 1) + classes)
    for group in np.unique(groups):
        in_group = groups == group
        threshold = min(_MIN_CONFIDENCE, np.median(confidence[in_group]))
        joined[in_group & (confidence < threshold)] = NO_TARGET
    return np.split(joined, np.cumsum(lengths)[:-1])
