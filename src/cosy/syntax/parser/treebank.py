"""Read CoNLL-U into parses over surface tokens, and write parses as CoNLL-U."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import conllu
from conllu.exceptions import ParseException

from cosy.errors import CosyError
from cosy.syntax.parse import Parse
from cosy.syntax.parser.contractions import SurfaceToken, SyntacticWord, surface_table

_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_SKIPPED_FIELDS = {name: lambda line, column: None for name in ("xpos", "feats", "deps")}


def read_treebank(lines: Iterable[str], source: str) -> Iterator[Parse]:
    """Yield a parse for each sentence. A multiword token becomes one word."""
    block: list[str] = []
    for number, line in enumerate([*lines, ""], start=1):
        if line.strip():
            block.append(line.rstrip("\r\n"))
        elif block:
            try:
                sentence = conllu.parse_token_and_metadata(
                    "\n".join(block), fields=_FIELDS, field_parsers=dict(_SKIPPED_FIELDS)
                )
                if sentence:
                    yield _surface_parse(sentence)
            except (ParseException, KeyError, ValueError) as error:
                raise CosyError(
                    f"{source}, line {number - len(block)}: this sentence is not a CoNLL-U "
                    f"tree ({error}). Fix or remove it."
                ) from None
            block = []


def _surface_parse(sentence: conllu.TokenList) -> Parse:
    words = {
        token["id"]: SyntacticWord(token["head"], token["upos"], token["deprel"])
        for token in sentence
        if isinstance(token["id"], int)
    }
    surface: list[tuple[conllu.Token, range]] = []
    for token in sentence:
        match token["id"]:
            case (first, "-", last):
                if first not in words or last > len(words):
                    raise ValueError(f"it has no words {first} to {last}")
                surface.append((token, range(first, last + 1)))
            case int(index) if not surface or index not in surface[-1][1]:
                surface.append((token, range(index, index + 1)))

    text = sentence.metadata.get("text") or _detokenize(token for token, _ in surface)
    tokens, end = [], 0
    for token, word_ids in surface:
        start = text.find(token["form"], end)
        if start < 0:
            raise ValueError(f"{token['form']!r} is not in its `# text`")
        end = start + len(token["form"])
        tokens.append(SurfaceToken(start, end, word_ids))
    return Parse(text, surface_table(tokens, words))


def _detokenize(tokens: Iterable[conllu.Token]) -> str:
    return "".join(
        token["form"] + ("" if (token["misc"] or {}).get("SpaceAfter") == "No" else " ")
        for token in tokens
    ).rstrip()


def to_conllu(parse: Parse, name: str) -> str:
    """Format the parse as a paragraph called `name`, or as nothing if it has no words.

    Any gap between words is written as one space, and `TokenRange` gives the true offsets.
    """
    sentences = [
        f"# sent_id = {name}-{number}\n{_sentence_lines(parse, sentence)}\n"
        for number, sentence in enumerate(parse.sentences, start=1)
    ]
    return "".join([f"# newpar id = {name}\n", *sentences]) if sentences else ""


def _sentence_lines(parse: Parse, sentence: range) -> str:
    # Include the next sentence's first word, because it may follow with no space.
    words = Parse(parse.text, parse.table[sentence.start : sentence.stop + 1]).words
    no_space = [word.end == following.start for word, following in pairwise(words)] + [False]
    text = "".join(words[i].text + " " * (not no_space[i]) for i in range(len(sentence)))
    lines = [f"# text = {text.rstrip()}"]
    for index, word in enumerate(words[: len(sentence)]):
        head = 0 if word.head is None else word.head - sentence.start + 1
        misc = "SpaceAfter=No|" * no_space[index] + f"TokenRange={word.start}:{word.end}"
        columns = index + 1, word.text, "_", word.tag, "_", "_", head, word.relation, "_", misc
        lines.append("\t".join(map(str, columns)))
    return "".join(line + "\n" for line in lines)
