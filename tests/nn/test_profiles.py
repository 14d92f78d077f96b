"""Newer kinds of encoder, with small random weights, beside the stock models."""

import json

import pytest
import sentencepiece
import torch
import transformers

import cosy
from cosy.nn.encoder import Encoder
from cosy.tasks.examples import Example
from tests import toys

KINDS = [
    pytest.param(
        kind,
        marks=pytest.mark.skipif(
            kind not in transformers.CONFIG_MAPPING, reason="needs a newer transformers"
        ),
    )
    for kind in ("deberta-v2", "eurobert", "modernbert", "rembert")
]


@pytest.mark.parametrize("kind", KINDS)
def test_it_has_the_stock_states_trains_what_is_not_frozen_and_is_exported(kind, quick, tmp_path):
    folder, rows = toys.save_encoder(kind, tmp_path / "encoder"), toys.rows("classify", 24)
    options = toys.applicable(
        quick | {"encoder": folder, "method": "plain", "max_steps": 2, "head_start": "random"}
    )
    cosy.train(task="classify", train=rows, out=tmp_path / "model", holdout=0, **options)
    model = cosy.load(tmp_path / "model", precision="fp32")
    before, after = (
        transformers.AutoModel.from_pretrained(own) for own in (folder, tmp_path / "model/encoder")
    )

    examples = [Example(0, "en", "", (text,)) for text in ("dog", "The cat sees the owl. " * 4)]
    features = model.task.featurize(examples, model.featurizer(store=False), training=False)
    for row, ours in zip(
        features, model.backend.network.hidden_states(model.backend.inputs(features)), strict=True
    ):
        stock = after(torch.from_numpy(row.frame.ids).long()[None])[0][0]
        torch.testing.assert_close(ours[: len(row)], stock, atol=1e-4, rtol=1e-4)
    assert model.backend.network.encoder.max_tokens == 66

    then = dict(before.named_parameters())
    moved = [name for name, now in after.named_parameters() if not torch.equal(now, then[name])]
    assert any(".1." in name for name in moved)
    assert not [name for name in moved if "embed" in name or ".0." in name]
    assert cosy.export(tmp_path / "model", out=tmp_path / "export")["largest_gap"] < 1e-4


def test_a_tokenizer_that_is_only_sentencepiece_is_read(tmp_path):
    folder, text = toys.save_encoder("deberta-v2", tmp_path), "The red dog sees the van."
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text(json.dumps({"vocab_type": "spm"}))
    with (folder / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(row["text"] for row in toys.rows("classify", 100)),
            model_writer=file, vocab_size=40, hard_vocab_limit=False, minloglevel=2,
            pad_id=0, bos_id=1, eos_id=2, unk_id=3,
            pad_piece="[PAD]", bos_piece="[CLS]", eos_piece="[SEP]", unk_piece="[UNK]",
        )  # fmt: skip
    tokenizer = Encoder(folder, name="toy").tokenizer
    (tokens,) = tokenizer.tokenize([text])
    stock = sentencepiece.SentencePieceProcessor(str(folder / "spm.model"))
    assert tokenizer.frame(tokens.ids).ids.tolist() == [1, *stock.encode(text), 2]
    pair = tokenizer.frame(tokens.ids, tokens.ids)
    assert pair.ids.tolist() == [1, *stock.encode(text), 2, *stock.encode(text), 2]
    assert "".join(map(text.__getitem__, map(slice, tokens.starts, tokens.ends))) == text.replace(
        " ", ""
    )

    (folder / "spm.model").write_bytes(b"damaged")
    with pytest.raises(cosy.CosyError, match="SentencePiece file of the encoder 'toy'"):
        Encoder(folder, name="toy")
