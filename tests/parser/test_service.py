import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import torch
from safetensors.torch import load_file, save_file

import cosy
from cosy import CosyError
from cosy.syntax.inventory import TAGS
from cosy.syntax.parser import cache as cache_module
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.service import ParsingService
from tests import toys


class Recording(Parser):
    """Makes each text one word, and fails on `bad`."""

    identity = None

    def __init__(self, identity="one"):
        self.identity, self.seen = identity, []

    def parse(self, texts):
        if any("bad" in text for text in texts):
            raise RuntimeError("no luck")
        self.seen += texts
        return [toys.parse_of(text, (text, "NOUN", 0, "root")) for text in texts]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COSY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def newly_parsed(texts, identity="one", store=True):
    parser = Recording(identity)
    parses = ParsingService(parser).parse(texts, ["en"] * len(texts), store=store)
    assert parses == Recording().parse(texts)
    return sorted(parser.seen)


def test_a_text_is_parsed_once_for_each_parser():
    assert newly_parsed(["a", "b", "a"]) == ["a", "b"]
    assert newly_parsed(["b", "c"]) == ["c"]
    assert newly_parsed(["b", "c"], identity="other") == ["b", "c"]


def test_nothing_is_written_unless_asked(cache):
    assert newly_parsed(["a"], store=False) == ["a"]
    assert not cache.exists()


def test_a_damaged_cache_is_rebuilt(cache, caplog):
    newly_parsed(["a"])
    next(cache.iterdir()).write_bytes(b"rubbish" * 1000)
    assert newly_parsed(["a"]) == ["a"]
    assert newly_parsed(["a"]) == []
    assert "being rebuilt" in caplog.text


def test_an_unusable_cache_costs_one_warning(cache, caplog):
    cache.write_text("a file where the folder should be")
    service = ParsingService(Recording())
    assert [service.parse([text], ["en"])[0].words[0].text for text in "ab"] == ["a", "b"]
    assert len(caplog.records) == 1


def test_a_locked_cache_costs_one_warning(cache, caplog, monkeypatch):
    monkeypatch.setattr(cache_module, "_SECONDS_TO_WAIT", 0)
    newly_parsed(["a"])
    with closing(sqlite3.connect(next(cache.iterdir()))) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert newly_parsed(["a", "b"]) == ["a", "b"]
    assert len(caplog.records) == 1
    assert newly_parsed(["a"]) == []


def test_another_parser_under_the_same_name_gets_no_old_parses(toy_parser, tmp_path):
    folder, text = shutil.copytree(toy_parser, tmp_path / "parser"), "The dog sees the cat."
    assert cosy.parse(text, parser=folder)[0].words[0].tag == "DET"
    weights = load_file(folder / "head.safetensors")
    weights["tag.bias"][TAGS.index("SYM")] = 1000
    save_file(weights, folder / "head.safetensors")
    assert cosy.parse(text, parser=folder)[0].words[0].tag == "SYM"


def test_a_text_that_the_parser_fails_on_is_kept_without_syntax(caplog):
    parses = ParsingService(Recording()).parse(["a", "bad", "c"], ["en"] * 3)
    assert [(parse.text, len(parse.words)) for parse in parses] == [("a", 1), ("bad", 0), ("c", 1)]
    assert "parser failed: 1" in caplog.text


def test_a_parser_that_fails_on_every_text_given_is_an_error():
    with pytest.raises(CosyError, match="every text: no luck"):
        ParsingService(Recording()).parse(["bad", "bad too"], ["en"] * 2)


class Greedy(Recording):
    """Really runs out of memory, on more than ten characters at once."""

    def parse(self, texts):
        if sum(map(len, texts)) > 10:
            torch.empty(1 << 60, dtype=torch.uint8)
        return super().parse(texts)


def test_running_out_of_memory_stops_the_run_unless_smaller_batches_fit(caplog):
    texts = ["one", "two", "three", "four"]
    assert ParsingService(Greedy()).parse(texts, ["en"] * 4) == Recording().parse(texts)
    with pytest.raises(CosyError, match="cannot run on this machine"):
        ParsingService(Greedy()).parse(["five", "a text that is too long"], ["en"] * 2)
    assert not caplog.records


def test_a_fault_that_outlasts_its_text_is_the_machines():
    class Failing(Recording):
        def parse(self, texts):
            if self.seen or len(texts) > 1:
                raise RuntimeError("unknown error 999")
            return super().parse(texts)

    with pytest.raises(CosyError, match=r"this machine \(unknown error 999"):
        ParsingService(Failing()).parse(["one", "two"], ["en"] * 2)


def test_the_cache_stops_growing_and_keeps_the_newest(cache, monkeypatch):
    monkeypatch.setattr(cache_module, "_MOST_BYTES", 100_000)
    rounds = [[f"{first}-{second}" for second in range(200)] for first in range(30)]
    for texts in rounds:
        newly_parsed(texts)
    assert next(cache.iterdir()).stat().st_size < 200_000
    assert newly_parsed(rounds[-1]) == []
    assert len(newly_parsed(rounds[0])) == 200


WRITER = """
import sys
from cosy.syntax.parser.cache import ParseCache, cache_folder
from cosy.syntax.parse import Parse
cache = ParseCache(cache_folder())
for number in range(40):
    cache.put("one", [Parse.empty(f"{sys.argv[1]}{number}")])
"""


def test_several_processes_write_at_once(cache):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    texts = [f"{name}{number}" for name in "abc" for number in range(40)]
    assert len(cache_module.ParseCache(cache).get("one", texts)) == 120


def test_predict_writes_only_when_asked_and_a_command_clears(cache, trained, run):
    folder = trained("classify").folder
    run("parser", "clear-cache")
    assert run("predict", folder, stdin="The dog").status == 0
    assert list(cache.glob("*")) == []
    run("predict", folder, "--cache", stdin="The dog")
    assert len(list(cache.glob("*"))) == 1
    assert run("parser", "clear-cache").status == 0
    assert list(cache.glob("*")) == []
