import pytest
import torch
import transformers

from cosy.arrays import length_mask
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.packing import Packing
from tests import toys

KINDS = ["bert", "distilbert", "xlm-roberta"]
LENGTHS = [9, 64, 1, 30]


def batch(encoder):
    torch.manual_seed(0)
    packing = Packing.of(length_mask(LENGTHS), Hardware.choose("cpu"))
    ids = torch.randint(5, 100, packing.mask.shape).where(packing.mask, encoder.pad_id)
    return ids, torch.randint_like(ids, 2), packing.mask, packing


def with_stock_twin(folder):
    """Weights large enough for attention to tell tokens apart."""
    encoder, stock = Encoder(folder, name="toy"), transformers.AutoModel.from_pretrained(folder)
    torch.manual_seed(0)
    for weight in encoder.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    stock.load_state_dict(encoder.transformer.state_dict(), strict=False)
    encoder.skip_padding()
    return encoder.double().eval(), stock.double().eval()


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("kind", [*KINDS, "electra"])
def test_states_and_gradients_equal_those_of_transformers(tmp_path, kind, training):
    encoder, stock = with_stock_twin(toys.save_encoder(kind, tmp_path))
    for layer in encoder.train(training).modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 1e-12  # takes the path of training, and drops nothing
    ids, type_ids, mask, packing = batch(encoder)
    types = {"token_type_ids": type_ids} if kind in {"bert", "electra"} else {}
    ours = encoder(ids, type_ids, mask, packing)[packing.mask]
    expected = stock(ids, attention_mask=packing.mask, **types)[0][packing.mask]
    torch.testing.assert_close(ours, expected)

    direction = torch.randn_like(ours)
    ours.backward(direction)
    expected.backward(direction)
    for name, weight in encoder.transformer.named_parameters():
        torch.testing.assert_close(weight.grad, stock.get_parameter(name).grad)


@pytest.mark.parametrize("kind", KINDS)
def test_no_linear_layer_is_given_padding(encoders, kind):
    encoder, _ = with_stock_twin(encoders[kind])
    seen = set()
    for layer in encoder.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.register_forward_hook(lambda _, given, out: seen.add(out.shape[:-1].numel()))
    encoder(*batch(encoder))
    assert seen == {sum(LENGTHS)}


def test_attention_keeps_its_dropout(encoders):
    encoder, _ = with_stock_twin(encoders["bert"])
    inputs = batch(encoder)
    before = encoder(*inputs)
    encoder.transformer.encoder.layer[0].attention.self.train()
    assert not torch.allclose(before, encoder(*inputs))


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_encoder_needs_nothing_of_ours(encoders, tmp_path, kind):
    encoder, twin = with_stock_twin(encoders[kind])
    encoder.save(tmp_path)
    ids, loaded = torch.tensor([[2, 9, 10, 3]]), transformers.AutoModel.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded.double()(ids)[0], twin(ids)[0])
    assert "cosy" not in (tmp_path / "config.json").read_text()
