"""Describe each group of texts by its keywords and typical texts, and give it a unique name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import regex
from icu4py.breakers import WordBreaker

from cosy.arrays import Floats
from cosy.io.read.languages import base_language
from cosy.tasks.labels import known_spelling
from cosy.tools.discover.clustering import Clustering

_CANDIDATES, _KEYWORDS, _WORDS_IN_A_NAME, _EXAMPLES = 12, 8, 3, 3
_MIN_SIMILARITY, _MIN_SCORE_IN_A_NAME = 0.05, 0.15
_MIN_ENGLISH_RATIO = 0.25
_CHANCE_DISCOUNT = 0.9
_SHORTEST_STEM = 4
_ADDRESS = regex.compile(r"(?a)(?:https?://|www\.)\S+|[\w.+-]{1,64}@[\w.-]+")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]{1,29}|\p{Han}")
# scikit-learn's list would also drop words such as `bill`, `interest` and `call`.
_ENGLISH_FUNCTION_WORDS = """
    about after all also am an and any are as at be been but by can could did do does for from get
    got had has have he hello her here hey hi him his how if in into is it its just me my no not of
    on or our please she should so some than thank thanks that the their them then there these they
    this those to us was we were what when where which who why will with would you your"""
_STOP_WORDS = frozenset(_ENGLISH_FUNCTION_WORDS.split())

Embed = Callable[[Sequence[str], Sequence[str]], Floats]  # takes texts and their languages


class Description(NamedTuple):
    name: str
    keywords: list[str]
    examples: list[str]


def describe(
    clustering: Clustering, texts: Sequence[str], langs: Sequence[str], embed: Embed
) -> list[Description]:
    """Describe each group. The texts and their languages are those of the clustering's points."""
    langs, centres = list(map(base_language, langs)), clustering.centres()
    everywhere: dict[str, Counter[str]] = defaultdict(Counter)
    for text, lang in zip(texts, langs, strict=True):
        everywhere[lang].update(_words(text, lang))
    sizes, examples, candidates = Counter(langs), [], []
    for group, centre in enumerate(centres):
        rows = np.flatnonzero(clustering.groups == group)
        members = rows[np.argsort(-clustering.points[rows] @ centre, kind="stable")].tolist()
        lang = _naming_language([langs[i] for i in members], sizes["en"] / len(langs))
        own = [texts[i] for i in members if langs[i] == lang]
        examples.append(list(dict.fromkeys([own[0], *(texts[i] for i in members)]))[:_EXAMPLES])
        candidates.append(_distinctive_words(own, lang, everywhere[lang], sizes[lang]))

    words = list(dict.fromkeys(chain.from_iterable(candidates)))
    vectors = dict(zip(words, embed(*zip(*words, strict=True)) if words else (), strict=True))
    descriptions: list[Description] = []
    for centre, scores, typical in zip(centres, candidates, examples, strict=True):
        # Counts alone favour a word that a few texts share by chance, or a function word.
        keywords = _best_words(
            {
                word: score * max(float(vectors[word, lang] @ centre), _MIN_SIMILARITY)
                for (word, lang), score in scores.items()
            }
        )
        name = _unique_name(keywords, [earlier.name for earlier in descriptions])
        descriptions.append(Description(name, list(keywords), typical))
    return descriptions


def _naming_language(langs: Sequence[str], english_share: float) -> str:
    """Choose English, unless the group has so little that it may have come there by mistake."""
    counts = Counter(langs)
    has_english = counts["en"] > _MIN_ENGLISH_RATIO * english_share * len(langs)
    return "en" if has_english else counts.most_common(1)[0][0]


def _words(text: str, lang: str) -> list[str]:
    """Return the distinct words. ICU has dictionaries for the scripts that have no spaces."""
    text = _ADDRESS.sub(" ", text.replace("İ", "i").lower())
    words = dict.fromkeys(filter(_WORD.fullmatch, WordBreaker(text, "und")))
    return [word for word in words if lang != "en" or word not in _STOP_WORDS]


def _distinctive_words(
    texts: Sequence[str], lang: str, everywhere: Counter[str], total: int
) -> dict[tuple[str, str], float]:
    """Score words by how much more the texts use them than all `total` in that language do."""
    counts = Counter(word for text in texts for word in _words(text, lang))
    # The share is discounted, so that a group with every text of its language has keywords too.
    share = _CHANCE_DISCOUNT * len(texts) / total
    scores = {
        word: (uses - share * everywhere[word]) / (everywhere[word] + 1) ** 0.5
        for word, uses in counts.items()
        if uses > share * everywhere[word]
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_CANDIDATES]
    return {(word, lang): scores[word] for word in best}


def _best_words(scores: dict[str, float]) -> dict[str, float]:
    """Return the best words in order, without a second form of any, as in `alarm` and `alarms`."""
    best: dict[str, float] = {}
    for word in sorted(scores, key=scores.__getitem__, reverse=True):
        pairs = (sorted([word, other], key=len) for other in best)
        if not any(len(stem) >= _SHORTEST_STEM and form.startswith(stem) for stem, form in pairs):
            best[word] = scores[word]
    return dict(list(best.items())[:_KEYWORDS])


def _unique_name(keywords: dict[str, float], taken: list[str]) -> str:
    """Join the strongest keywords. `train` must not take the name for a spelling of another."""
    words, least = list(keywords) or ["topic"], _MIN_SCORE_IN_A_NAME * max([0, *keywords.values()])
    length = min(_WORDS_IN_A_NAME, max(1, sum(score >= least for score in keywords.values())))
    names: Iterable[str] = chain(
        (" ".join(words[:end]) for end in (length, length + 1)),
        (" ".join([*words[:length], str(number)]) for number in count(2)),
    )
    bags = {frozenset(name.split()) for name in taken}
    return next(
        name
        for name in names
        if frozenset(name.split()) not in bags and known_spelling(name, taken) not in taken
    )
