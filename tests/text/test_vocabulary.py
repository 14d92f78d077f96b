import numpy as np
import pytest

from cosy.text import vocabulary
from cosy.text.tokens import Tokenizer
from tests import toys


@pytest.mark.parametrize("make", [toys.wordpiece, toys.unigram])
def test_known_text_keeps_its_tokens_and_a_new_word_is_spelled_out(make, monkeypatch):
    monkeypatch.setattr(vocabulary, "TARGET_SIZE", 0)
    definition, known = make().to_str(), "The dog sees 上海."
    smaller = vocabulary.prune_vocabulary(definition.encode(), [known])
    old, new, kept = (
        Tokenizer(definition),
        Tokenizer(smaller.definition.decode()),
        np.array(smaller.kept),
    )
    before, after = (
        own.frame(*(t.ids for t in own.tokenize([known, known]))).ids for own in (old, new)
    )
    assert kept[after].tolist() == before.tolist() != after.tolist()
    spelled, unknown = [
        "".join(map(new.spelling, t.ids.tolist())) for t in new.tokenize(["tram 猫", "θ"])
    ]
    assert spelled.replace("#", "").replace("▁", "") == "tram猫" and "unk" in unknown.lower()
    assert len(new.tokenize(["tram"])[0]) >= 4
