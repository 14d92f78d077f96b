import shutil

import pytest
import torch
import transformers

from cosy import CosyError
from cosy.arrays import length_mask
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.packing import Packing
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
        return encoder(ids, ids * 0, Packing.of(length_mask([length]), Hardware.choose("cpu")))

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
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert Hardware.choose("cpu").precision == precision
