import numpy as np
import pytest
import regex
from hypothesis import given

from cosy.text.tokens import Tokenizer
from tests import toys
from tests.strategies import texts

SPECIAL_IDS = {toys.wordpiece: {0, 2, 3, 4}, toys.unigram: {0, 1, 2, 4}}


def pieces(tokenizer, text):
    (tokens,) = tokenizer.tokenize([text])
    return [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


@given(text=texts)
def test_spans_are_in_range_and_in_order(tokenizer, text):
    (tokens,) = tokenizer.tokenize([text])
    assert (tokens.starts >= 0).all() and (tokens.ends <= len(text)).all()
    assert (tokens.starts <= tokens.ends).all()
    assert (np.diff(tokens.starts) >= 0).all()
    assert all(piece == piece.strip() for piece in pieces(tokenizer, text))


@given(text=texts)
def test_every_latin_letter_and_digit_lies_in_a_token(tokenizer, text):
    (tokens,) = tokenizer.tokenize([text])
    for match in regex.finditer(r"[a-zA-Z0-9]", text):
        assert ((tokens.starts <= match.start()) & (match.start() < tokens.ends)).any()


def test_offsets_survive_a_normaliser_that_changes_lengths(tokenizer):
    assert pieces(tokenizer, "a… ½ ５ the dog")[-2:] == ["the", "dog"]


def test_a_lone_space_piece_is_empty_and_stands_before_its_word():
    (tokens,) = Tokenizer(toys.unigram().to_str()).tokenize(["dog 猫在睡觉"])
    assert list(zip(tokens.starts, tokens.ends, strict=True)) == [
        (0, 3), (4, 4), (4, 5), (5, 7), (7, 8),
    ]  # fmt: skip


def test_an_accent_stays_with_its_letter(tokenizer):
    assert "".join(pieces(tokenizer, "Cafe\u0301")) == "Cafe\u0301"


@pytest.mark.parametrize("make", SPECIAL_IDS)
def test_special_tokens_in_a_text_stay_text(make):
    tokenizer, text = Tokenizer(make().to_str()), "a[SEP]</s><mask>[CLS]<s>"
    assert not set(tokenizer.tokenize([text])[0].ids.tolist()) & SPECIAL_IDS[make]
    assert "".join(pieces(tokenizer, text)) == text


@pytest.mark.parametrize("make", SPECIAL_IDS)
@pytest.mark.parametrize("parts", [["The dog"], ["The dog", "a cat sees"]])
def test_a_frame_is_what_the_tokenizer_would_make(make, parts):
    tokenizer, expected = Tokenizer(make().to_str()), make().encode(*parts)
    frame = tokenizer.frame(*(tokens.ids for tokens in tokenizer.tokenize(parts)))
    assert frame.ids.tolist() == expected.ids
    assert frame.type_ids.tolist() == expected.type_ids
    assert list(frame.offsets) == [expected.sequence_ids.index(at) for at in range(len(parts))]


def test_padding_and_truncation_saved_with_a_tokenizer_are_ignored():
    backend = toys.wordpiece()
    backend.enable_truncation(4)
    backend.enable_padding(length=16)
    assert len(Tokenizer(backend.to_str()).tokenize(["dog " * 9])[0]) == 9
