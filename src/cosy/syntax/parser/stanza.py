"""Parse with Stanza (Qi et al. 2020), the paper's parser, which has a model per language."""

import hashlib
import json
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import langcodes

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.io.read.languages import UNDETERMINED, base_language
from cosy.syntax.parse import Parse, WordTable
from cosy.syntax.parser.base import Parser
from cosy.syntax.parser.contractions import SurfaceToken, SyntacticWord, surface_table

# Stanza sets no limit, and its time and memory are quadratic in a sentence's length.
MOST_SENTENCE_WORDS = 200


class StanzaParser(Parser):
    """This parser picks a Stanza pipeline by language, or `fallback` if there is none."""

    def __init__(self, fallback: Parser, device: str) -> None:
        try:
            import stanza
        except ImportError:
            raise CosyError("--parser stanza needs that library: pip install stanza") from None
        self._version: str = stanza.__version__
        self._fallback, self._device = fallback, device
        self._parsers: dict[str, Parser] = {}
        self._pipelines: dict[str, Parser] = {}
        self._lock = threading.Lock()

    @property
    def identity(self) -> str:
        return f"stanza-{self._version}+{self._fallback.identity}"

    @property
    def saved_identity(self) -> str:
        return f"stanza-{self._version}+{self._fallback.saved_identity}"

    def save(self, folder: Path) -> None:
        self._fallback.save(folder)

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return self.for_language(UNDETERMINED).parse(texts)

    def for_language(self, lang: str) -> Parser:
        with self._lock:
            if lang not in self._parsers:
                self._parsers[lang] = self._choose(lang)
            return self._parsers[lang]

    def _choose(self, lang: str) -> Parser:
        if lang == UNDETERMINED:
            progress.warn(
                "Stanza must be told the language (--lang, or a lang column). "
                "Rows without one get the built-in parser."
            )
            return self._fallback
        catalogue = _catalogue()
        name = _model_name(lang, catalogue)
        if name is None:
            progress.warn(f"Stanza has no parser for {lang!r}, which gets the built-in one.")
            return self._fallback
        # The catalogue holds each model file's checksum.
        digest = hashlib.sha256(json.dumps(catalogue[name], sort_keys=True).encode()).hexdigest()
        identity = f"stanza-{self._version}-{name}-{digest[:16]}"
        return self._pipelines.setdefault(name, _Pipeline(name, identity, self._device))


def _catalogue() -> dict[str, Any]:
    from stanza.resources import common

    folder = Path(common.DEFAULT_MODEL_DIR)
    try:
        if not (folder / "resources.json").exists():
            with common.logging_level_context("ERROR", None):
                common.download_resources_json(str(folder))
        return dict(common.load_resources_json(str(folder)))
    except (OSError, ValueError) as error:
        raise _download_error("list of models", "en", error) from None


def _model_name(lang: str, catalogue: dict[str, Any]) -> str | None:
    """Return Stanza's name for a language: `de` for `de-AT`, and `zh-hant` for `zh-TW`."""
    base = base_language(lang)
    script = langcodes.get(lang).maximize().script if langcodes.tag_is_valid(lang) else None
    for name in (lang.lower(), f"{base}-{script}".lower(), base):
        if isinstance(entry := catalogue.get(name), dict):
            name = str(entry.get("alias", name))
            if "depparse" in catalogue[name].get("packages", {}).get("default", {}):
                return name
    return None


def _download_error(what: str, name: str, error: Exception) -> CosyError:
    return CosyError(
        f"Stanza's {what} could not be read or downloaded ({first_line(error)}).\n"
        f"With the network on, run: python -c \"import stanza; stanza.download('{name}')\""
    )


class _Pipeline(Parser):
    """One language's models are loaded on first use, and run by one thread at a time."""

    def __init__(self, name: str, identity: str, device: str) -> None:
        self._name, self._identity, self._device = name, identity, device
        self._pipeline: Any = None
        self._lock = threading.Lock()

    @property
    def identity(self) -> str:
        return self._identity

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        with self._lock:
            self._pipeline = self._pipeline or self._load()
            pieces = [list(self._split(document)) for document in self._tokenize(texts)]
            documents = [document for parts in pieces for _, document in parts]
            self._pipeline.process(documents, processors="pos,lemma,depparse")
        return [
            Parse.from_sentences(
                text,
                [_table(sentence, shift) for shift, part in parts for sentence in part.sentences],
            )
            for text, parts in zip(texts, pieces, strict=True)
        ]

    def _load(self) -> Any:
        import stanza
        from stanza.resources import common

        from cosy.nn.hardware import Hardware

        try:
            return stanza.Pipeline(
                self._name,
                dir=common.DEFAULT_MODEL_DIR,
                processors="tokenize,pos,lemma,depparse",
                download_method="reuse_resources",  # files on disk are used without the network
                device=Hardware.choose(self._device).device,
                logging_level="ERROR",
            )
        except (OSError, ValueError) as error:
            raise _download_error(f"model for {self._name!r}", self._name, error) from None

    def _tokenize(self, texts: Sequence[str]) -> list[Any]:
        return list(self._pipeline.bulk_process(list(texts), processors="tokenize"))

    def _split(self, document: Any) -> Iterator[tuple[int, Any]]:
        """Yield the offset and document of each piece, split so that no sentence is too long."""
        cuts = [
            token.start_char
            for sentence in document.sentences
            for token in sentence.tokens[MOST_SENTENCE_WORDS::MOST_SENTENCE_WORDS]
        ]
        if cuts:
            parts = [document.text[start:end] for start, end in pairwise([0, *cuts, None])]
            yield from zip([0, *cuts], self._tokenize(parts), strict=True)
        elif document.sentences:
            yield 0, document


def _table(sentence: Any, shift: int) -> WordTable:
    """Convert a sentence. Spans come from tokens, as a multiword token's words may have none."""
    tokens = [
        SurfaceToken(token.start_char + shift, token.end_char + shift, [w.id for w in token.words])
        for token in sentence.tokens
    ]
    words = {
        word.id: SyntacticWord(word.head, word.upos, _relation(word)) for word in sentence.words
    }
    return surface_table(tokens, words)


def _relation(word: Any) -> str:
    """Return the relation. Stanza labels arcs separately, so it can misplace `root`."""
    if word.head == 0:
        return "root"
    return "dep" if word.deprel == "root" else str(word.deprel)
