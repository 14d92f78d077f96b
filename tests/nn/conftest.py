import pytest
import torch

from cosy.data.sources import Reader
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.network import Network
from cosy.parsers import open_parser
from cosy.parsers.service import ParsingService
from cosy.settings import resolve
from cosy.tasks import make_task
from cosy.tasks.features import Featurizer
from tests import toys


@pytest.fixture(scope="session")
def build(encoders, toy_parser):
    parser = open_parser(toy_parser)

    def build(task_name, kind="xlm-roberta", precision="fp32", **options):
        task = make_task(resolve({"task": task_name, "max_length": 64, **options}))
        sources = Reader().sources(toys.rows(task_name, 6))
        examples = task.read_labelled(sources, None, training=True)
        task.learn_outputs(examples)
        encoder = Encoder(encoders[kind], name=kind)
        torch.manual_seed(0)
        network = Network(encoder=encoder, task=task, hardware=Hardware.choose("cpu", precision))
        for name, weight in network.named_parameters():
            if not name.startswith("encoder."):  # large enough for every effect to show
                torch.nn.init.normal_(weight, std=0.2)
        parse = ParsingService(parser).parse if task.settings.syntax else None
        featurizer = Featurizer(encoder.tokenizer, parse)
        return network.eval(), task.featurize(examples, featurizer, training=True)

    return build
