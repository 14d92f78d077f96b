import json
import shutil

import pytest
import torch
import transformers

from cosy import CosyError
from cosy.nn.bert import Bert
from cosy.nn.encoder import Encoder
from tests.nn.test_packing import batch, with_stock_twin

KINDS = ["bert", "xlm-roberta"]


@pytest.fixture(scope="module", params=KINDS)
def saved(request, encoders, tmp_path_factory):
    """The folder of an encoder as cosy saves it, with weights that make every part matter."""
    folder = tmp_path_factory.mktemp("saved")
    with_stock_twin(encoders[request.param])[0].float().save(folder)
    return folder


def frozen(folder, **options):
    encoder = Encoder(folder, name="toy", trainable=False, **options)
    assert isinstance(encoder.transformer, Bert)
    return encoder


@torch.no_grad()
@pytest.mark.parametrize("depth", [2, None])
def test_the_states_equal_those_of_transformers(saved, depth):
    encoder, stock = frozen(saved, depth=depth), transformers.AutoModel.from_pretrained(saved)
    ids, type_ids, mask, packing = batch(encoder)
    types = type_ids % stock.config.type_vocab_size
    output = stock(ids, attention_mask=mask, token_type_ids=types, output_hidden_states=True)
    expected = output.hidden_states[depth or -1]
    torch.testing.assert_close(encoder(ids, type_ids, mask, packing)[mask], expected[mask])


@torch.no_grad()
def test_no_bit_differs_from_the_trainable_encoder_as_the_precision_changes(saved):
    encoder, trainable = frozen(saved), Encoder(saved, name="toy")
    trainable.skip_padding()
    inputs = batch(encoder)
    for dtype in (torch.bfloat16, torch.bfloat16, None, torch.float16):
        with torch.autocast("cpu", dtype, enabled=bool(dtype)):
            assert torch.equal(encoder(*inputs), trainable(*inputs))
    assert encoder.max_tokens == trainable.max_tokens


def test_saving_it_after_use_in_bf16_loses_nothing(saved, tmp_path):
    encoder = frozen(saved)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        encoder(*batch(encoder))
    encoder.save(tmp_path)
    for name in ("model.safetensors", "tokenizer.json", "config.json"):
        assert (tmp_path / name).read_bytes() == (saved / name).read_bytes()


def test_it_shares_layers_with_an_encoder_from_transformers(saved):
    trunk = Encoder(saved, name="toy", depth=2)
    trunk.skip_padding()
    assert trunk.share_lower_layers(frozen(saved)) == 2


def test_another_activation_is_left_to_transformers(saved, tmp_path):
    config = shutil.copytree(saved, tmp_path / "copy") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"hidden_act": "relu"}))
    encoder = Encoder(config.parent, name="toy", trainable=False)
    assert isinstance(encoder.transformer, transformers.PreTrainedModel)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer_config.json"])
def test_a_damaged_file_is_reported(saved, tmp_path, name):
    (shutil.copytree(saved, tmp_path / "copy") / name).write_text("{")
    with pytest.raises(CosyError, match="'mine' cannot be used"):
        Encoder(tmp_path / "copy", name="mine", trainable=False)
