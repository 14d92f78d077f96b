import io
import random
import sys
from functools import cache, partial
from types import SimpleNamespace
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

import cosy
from cosy.cli.main import main
from cosy.config.groups import ParserSettings
from cosy.nn.encoder import Encoder
from cosy.nn.hardware import Hardware
from cosy.nn.onnx_graphs import require_exporter
from cosy.research.plugin import plan_ablations
from cosy.runtime.torch_backend import TorchBackend
from cosy.syntax.component import Syntax
from cosy.syntax.parser.opening import open_parser
from cosy.syntax.parser.treebank import to_conllu
from cosy.tasks.reading import read_training
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.text.features import Featurizer
from cosy.text.tokens import Tokenizer
from cosy.training.parser_run import train_parser
from cosy.training.supervised import Supervised
from cosy.training.syntax_planners import plan_counterfactual_loss
from tests import toys

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # toy models are slower with more


@pytest.fixture(scope="session", autouse=True)
def _no_cache():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COSY_CACHE", "off")
        yield


@pytest.fixture(scope="session", autouse=True)
def _exports_skip_on_an_old_torch():
    with pytest.MonkeyPatch.context() as patch:
        try:
            require_exporter()
        except cosy.CosyError as error:
            skip = partial(pytest.skip, str(error))
            patch.setattr("cosy.runtime.export.require_exporter", skip)
        yield


@pytest.fixture(scope="session", params=[toys.wordpiece, toys.unigram], ids=lambda f: f.__name__)
def tokenizer(request):
    return Tokenizer(request.param().to_str())


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    kinds = ("bert", "distilbert", "xlm-roberta")
    return {kind: toys.save_encoder(kind, tmp_path_factory.mktemp(kind)) for kind in kinds}


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    draw = random.Random(1)
    path = tmp_path_factory.mktemp("treebank") / "en_toy.conllu"
    path.write_text("".join(to_conllu(toys.sentence(draw), str(at)) for at in range(40)))
    return path


@pytest.fixture(scope="session")
def toy_parser(encoders, tmp_path_factory):
    """The folder of a real parser that has learnt the toy grammar."""
    draw = random.Random(0)
    folder = tmp_path_factory.mktemp("parser")
    chosen = ParserSettings(
        trunk=encoders["xlm-roberta"], layers=(1, 2), batch_size=8, epochs=3, precision="fp32"
    )
    sentences = [toys.sentence(draw) for _ in range(160)]
    files, _ = train_parser({folder / "en_toy.conllu": sentences}, chosen)
    files.write(folder)
    return folder


@pytest.fixture(scope="session")
def quick(encoders, toy_parser):
    """Settings for `cosy.train` that suit a toy encoder."""
    return {
        "encoder": encoders["xlm-roberta"],
        "parser": toy_parser,
        "learning_rate": 5e-3,
        "epochs": 1,
        "precision": "fp32",
        "device": "cpu",
        "quiet": True,
    }


@pytest.fixture(scope="session")
def build(encoders, toy_parser):
    """An untrained objective, with its `network` and `backend`, and some rows for it."""
    parser = open_parser(toy_parser)

    def build(task_name, kind="xlm-roberta", precision="fp32", **options):
        task = make_task(
            resolve({"task": task_name, "method": "cosy", "max_length": 64, **options})
        )
        sources = make_reader().sources(toys.rows(task_name, 6))
        task, (examples,) = read_training(task, sources)
        encoder = Encoder(encoders[kind], name=kind)
        torch.manual_seed(0)
        backend = TorchBackend.build(task, encoder, Hardware.choose("cpu", precision))
        for name, weight in backend.network.named_parameters():
            if not name.startswith("encoder."):  # large enough for every effect to show
                torch.nn.init.normal_(weight, std=0.2)
        syntax = Syntax.of(parser) if task.settings.model.syntax else None
        objective, model = Supervised(backend, task.settings), SimpleNamespace(syntax=syntax)
        for planner in (plan_counterfactual_loss, plan_ablations):
            planner(SimpleNamespace(model=model, settings=task.settings, objective=objective))
        rows = task.featurize(examples, Featurizer(encoder.tokenizer, syntax), training=True)
        return objective.eval(), rows

    return build


class Trained(NamedTuple):
    model: object
    folder: object


@pytest.fixture(scope="session")
def trained(quick, tmp_path_factory):
    """A toy COSY model for a task, trained once. Tests must leave it as it is."""

    @cache
    def train(task):
        folder = tmp_path_factory.mktemp(task)
        options = quick | {"epochs": 8, "max_length": 32}
        options |= {"target": toys.TARGETS, "epochs": 12} if task == "joint" else {"task": task}
        model = cosy.train(train=toys.rows(task, 120), out=folder, lang="en", **options)
        return Trained(model, folder)

    return train


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch):
    """The command line, in this process."""

    def run(*arguments, stdin=""):
        stream = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())))
        monkeypatch.setattr(sys, "stdin", stream)
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
