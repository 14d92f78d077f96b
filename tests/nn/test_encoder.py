import shutil

import pytest
import tokenizers
import torch
import transformers

import cosy
from cosy import CosyError
from cosy.arrays import length_mask
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.packing import Packing
from cosy.nn.profiles import text_prefix_of
from tests import toys


def test_half_precision_weights_load_as_fp32(tmp_path):
    encoder = Encoder(toys.save_encoder("bert", tmp_path, torch.float16), name="half")
    assert {weight.dtype for weight in encoder.parameters()} == {torch.float32}


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
def test_the_longest_input_fits_and_no_longer(encoders, kind):
    encoder = Encoder(encoders[kind], name=kind)
    encoder.skip_padding()

    def encode(length):
        ids = torch.full((1, length), 9)
        packing = Packing.of(length_mask([length]), Hardware.choose("cpu"))
        return encoder(ids, ids * 0, packing.mask, packing)

    assert encode(encoder.max_tokens).shape[1] == encoder.max_tokens
    with pytest.raises((IndexError, RuntimeError)):
        encode(encoder.max_tokens + 1)


def test_the_lower_layers_alone_give_the_states_of_the_whole(encoders):
    folder, ids = encoders["xlm-roberta"], torch.tensor([[0, 9, 10, 2]])
    whole = transformers.AutoModel.from_pretrained(folder)(ids, output_hidden_states=True)
    lower = Encoder(folder, name="toy", depth=2).layer_states(ids, ids >= 0, (1, 2))
    torch.testing.assert_close(lower, torch.stack(whole.hidden_states[1:3], dim=2))


@pytest.mark.parametrize("missing", ["config.json", "tokenizer.json", "model.safetensors"])
def test_an_incomplete_encoder_is_refused(encoders, tmp_path, missing):
    shutil.copytree(encoders["bert"], tmp_path / "copy", ignore=shutil.ignore_patterns(missing))
    with pytest.raises(CosyError, match="'mine' cannot be used"):
        Encoder(tmp_path / "copy", name="mine")


@pytest.mark.parametrize(
    ("features", "precision"),
    [({"avx2": True}, "fp32"), ({"avx512_bf16": True}, "bf16"), ({"amx_bf16": True}, "bf16")],
)
def test_a_cpu_uses_bf16_only_where_it_is_native(monkeypatch, features, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features, raising=False)
    assert Hardware.choose("cpu").precision == precision


def test_a_text_prefix_is_tokenized_as_part_of_the_first_text(encoders):
    for folder in encoders.values():
        ours = Encoder(folder, name="toy", text_prefix="What is: ").tokenizer
        stock = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        frame = ours.frame(*(tokens.ids for tokens in ours.tokenize(["The dog", "the cat"])))
        expected = stock.encode("What is: The dog", "the cat")
        assert (frame.ids.tolist(), frame.type_ids.tolist()) == (expected.ids, expected.type_ids)
        assert expected.tokens[frame.offsets[0]].endswith("The")
    assert text_prefix_of("intfloat/multilingual-e5-base") == "query: "
    assert text_prefix_of("intfloat/multilingual-e5-large-instruct") == ""


def test_a_saved_model_keeps_its_text_prefix(quick, tmp_path):
    rows = toys.rows("classify", 8)
    model = cosy.train(task="classify", train=rows, out=tmp_path, text_prefix="What is", **quick)
    loaded = cosy.load(tmp_path)
    assert loaded.backend.tokenizer.special_count(1) == 4
    assert loaded.predict(rows) == model.predict(rows)
