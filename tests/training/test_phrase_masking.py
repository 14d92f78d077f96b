import numpy as np
import pytest
import torch
import transformers

from cosy.nn.encoder import Encoder
from cosy.nn.pretrained import load_vocabulary_head
from cosy.research.baselines.lakm import WithPhraseMasking
from cosy.research.baselines.passages import Passage, phrase_windows


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta"])
def test_the_loss_equals_that_of_the_pretrained_masked_model(build, encoders, tmp_path, kind):
    stock = transformers.AutoModelForMaskedLM.from_pretrained(encoders[kind]).eval()
    torch.manual_seed(0)
    for weight in stock.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    stock.save_pretrained(tmp_path)
    supervised, _ = build("qa", kind)
    encoder: Encoder = supervised.network.encoder
    encoder.transformer.load_state_dict(stock.base_model.state_dict())
    passages = [
        Passage("The red fox sees the dog.", "en", ((4, 11),)),
        Passage("the owl", "en", ((4, 7),)),
    ]
    windows = list(phrase_windows(passages, encoder.tokenizer, 64))
    head = load_vocabulary_head(tmp_path, encoder.transformer)
    objective = WithPhraseMasking(
        supervised=supervised,
        vocabulary_head=head,
        windows=windows,
        mask_id=encoder.tokenizer.mask_id,
    )

    expected = []
    for window, masked in zip(windows, ([2, 3], [2]), strict=True):
        ids = torch.tensor(window.frame.ids).long()[None]
        labels = torch.full_like(ids, -100)
        labels[0, masked], ids[0, masked] = ids[0, masked], 4
        expected.append(stock(ids, labels=labels).loss)
    ours = objective.eval().masked_loss(windows, np.random.default_rng(0))
    torch.testing.assert_close(ours, sum(expected) / 2)
    embeddings = encoder.transformer.get_input_embeddings().weight
    assert any(weight is embeddings for weight in head.parameters())
