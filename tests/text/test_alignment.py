import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cosy.syntax.alignment import align
from cosy.syntax.graph import relation_graph
from cosy.syntax.inventory import FORWARD, INVERSE, NO_TAG, RELATIONS, TAGS
from cosy.syntax.parse import WORD, Parse
from cosy.text.features import NO_HEAD, NO_WORD
from cosy.text.tokens import Tokenizer
from tests import toys
from tests.strategies import texts

DOG = toys.parse_of(
    "The dog sees",
    ("The", "DET", 2, "det"),
    ("dog", "NOUN", 3, "nsubj"),
    ("sees", "VERB", 0, "root"),
)


@st.composite
def parses(draw):
    """Any text, cut into words anywhere, under any tree."""
    text = draw(texts)
    cuts = sorted(draw(st.sets(st.integers(0, len(text)))) | {0, len(text)})
    spans = [span for span in itertools.pairwise(cuts) if text[slice(*span)].strip()]
    order = draw(st.permutations(range(len(spans))))
    table = np.zeros(len(spans), WORD)
    for rank, word in enumerate(order):
        head = draw(st.sampled_from(order[:rank])) if rank else NO_HEAD
        table[word] = (*spans[word], head, word % len(TAGS), word % len(RELATIONS), word == 0)
    return Parse(text, table)


def aligned(tokenizer, parse):
    return align(parse, tokenizer.tokenize([parse.text])[0])


def named_edges(syntax):
    _, sources, targets, labels = relation_graph([syntax])
    names = {FORWARD + at: name for at, name in enumerate(RELATIONS)}
    names |= {INVERSE + at: f"inverse {name}" for at, name in enumerate(RELATIONS)}
    return {(i, j): names[label] for i, j, label in zip(sources, targets, labels, strict=True)}


@given(parse=parses())
def test_alignment_and_graph_equal_a_walk_over_characters(tokenizer, parse):
    (tokens,) = tokenizer.tokenize([parse.text])
    words = parse.words
    word_at = {at: index for index, word in enumerate(words) for at in range(word.start, word.end)}
    owners = [
        next((word_at[at] for at in range(start, max(end, start + 1)) if at in word_at), NO_WORD)
        for start, end in zip(tokens.starts, tokens.ends, strict=True)
    ]
    edges = {}
    for dependent, owner in enumerate(owners):
        head = None if owner == NO_WORD else words[owner].head
        while head is not None and head not in owners:
            head = words[head].head
        for token in (at for at, other in enumerate(owners) if other == head):
            edges[token, dependent] = words[owner].relation
            edges[dependent, token] = f"inverse {words[owner].relation}"

    syntax = align(parse, tokens)
    assert syntax.words.tolist() == owners
    assert syntax.tags.tolist() == [
        NO_TAG if owner == NO_WORD else TAGS.index(words[owner].tag) for owner in owners
    ]
    assert named_edges(syntax) == edges


def test_a_space_piece_follows_its_word_and_a_shared_piece_goes_to_the_first():
    parse = toys.parse_of(
        "猫在睡觉",
        ("猫", "NOUN", 3, "nsubj"),
        ("在", "ADV", 3, "advmod"),
        ("睡觉", "VERB", 0, "root"),
    )
    assert aligned(Tokenizer(toys.unigram().to_str()), parse).words.tolist() == [0, 0, 1, 2]


def test_a_word_with_no_piece_shifts_nothing_and_hands_on_its_dependents(tokenizer):
    parse = toys.parse_of(
        "red \u200b fox",
        ("red", "ADJ", 2, "amod"),
        ("\u200b", "X", 3, "dep"),
        ("fox", "NOUN", 0, "root"),
    )
    syntax = aligned(tokenizer, parse)
    assert [TAGS[tag] for tag in syntax.tags] == ["ADJ", "NOUN"]
    assert named_edges(syntax) == {(1, 0): "amod", (0, 1): "inverse amod"}


def test_no_arc_joins_the_texts_of_a_pair_or_touches_a_special_token(tokenizer):
    (tokens,) = tokenizer.tokenize([DOG.text])
    frame, alone = tokenizer.frame(tokens.ids, tokens.ids), align(DOG, tokens)
    assert named_edges(alone.framed(frame, [alone, alone])) == {
        (source + offset, target + offset): name
        for offset in frame.offsets
        for (source, target), name in named_edges(alone).items()
    }


def test_an_arc_that_leaves_a_window_is_dropped(tokenizer):
    assert named_edges(aligned(tokenizer, DOG)[:2]) == {(1, 0): "det", (0, 1): "inverse det"}
