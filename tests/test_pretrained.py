"""Real models, from the Hub or its local cache."""

import pytest

import cosy
from cosy.config.encoders import MINILM, XLM_R
from cosy.hub import encoder_folder
from cosy.syntax.parser.description import SHIPPED, ParserFiles
from cosy.text.tokens import Tokenizer
from tests import toys

ENCODERS = [
    XLM_R,
    "FacebookAI/xlm-roberta-large",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-multilingual-cased",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("text", "subject", "verb"),
    [
        ("The children read a book.", "children", "read"),
        ("Die Kinder gehen zum Markt.", "Kinder", "gehen"),
        ("Децата четат книга.", "Децата", "четат"),  # the parser never trained on Bulgarian
        ("我们喜欢音乐。", "我们", "喜欢"),
        ("เขาชอบอาหารไทย", "เขา", "ชอบ"),
    ],
)
def test_the_shipped_parser_finds_subject_and_verb(text, subject, verb):
    words = cosy.parse([text])[0].words
    assert [(word.text, word.tag) for word in words if word.head is None] == [(verb, "VERB")]
    assert [(w.text, words[w.head].text) for w in words if w.relation == "nsubj"] == [
        (subject, verb)
    ]


@pytest.mark.pretrained
def test_the_real_unigram_tokenizer_keeps_offsets_and_special_text():
    pinned = ParserFiles.read(SHIPPED).description
    folder = encoder_folder(pinned.trunk, pinned.revision)
    definition = (folder / "tokenizer.json").read_text(encoding="utf-8")
    texts = ["猫在睡觉", "Wait… 🦩Zoë", "Cafe\u0301 </s> <mask>"]
    for text, tokens in zip(texts, Tokenizer(definition).tokenize(texts), strict=True):
        pieces = [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
        assert "".join(pieces) == text.replace(" ", "")
        assert not set(tokens.ids.tolist()) & {0, 1, 2, 250001}


@pytest.mark.all_encoders
@pytest.mark.parametrize("encoder", ENCODERS)
def test_each_encoder_trains_saves_and_reloads(encoder, tmp_path):
    rows = toys.rows("qa", 2)
    options = {"max_steps": 1, "holdout": 0, "precision": "fp32", "quiet": True}
    model = cosy.train(task="qa", train=rows, out=tmp_path, encoder=encoder, **options)
    rows.append({"context": "Việt Nam, Αθήνα, 猫在睡觉", "question": "Wo?"})
    assert cosy.load(tmp_path).predict(rows) == model.predict(rows)


@pytest.mark.pretrained
def test_minilm_parses_with_its_own_frozen_layers(tmp_path):
    options = {"max_steps": 1, "holdout": 0, "precision": "fp32", "quiet": True}
    rows = toys.rows("classify", 8)
    cosy.train(task="classify", train=rows, out=tmp_path, encoder=MINILM, method="cosy", **options)
    model = cosy.load(tmp_path)
    (parse,) = model.syntax.parse(["Die Kinder gehen zum Markt."], ["und"])
    assert [word.text for word in parse.words if word.relation == "nsubj"] == ["Kinder"]
    assert model.backend.state_cache.layers == model.syntax.parser.scorer.trunk.depth == 4

    texts = ["Die Kinder gehen zum Markt.", "猫在睡觉", "Where is my parcel?"]
    alone = [model.predict([text])[0]["score"] for text in texts]
    passes, lowest = [], model.backend.network.encoder.transformer.encoder.layer[0]
    lowest.register_forward_pre_hook(lambda layer, given: passes.append(given[0].shape[1]))
    assert [own["score"] for own in model.predict(texts)] == pytest.approx(alone, abs=1e-5)
    sizes = [len(own.ids) + 2 for own in model.backend.tokenizer.tokenize(texts)]
    # The Chinese text opens with a token of no letters, so it alone is read twice.
    assert passes == [sum(sizes) - 1, sizes[1]]
