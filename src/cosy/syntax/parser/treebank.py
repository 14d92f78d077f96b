"""CoNLL-U: reading it into parses over written tokens, and writing it."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import conllu
from conllu.exceptions import ParseException

from cosy.errors import CosyError
from cosy.syntax.parse import Parse
from cosy.syntax.parser.contractions import SyntacticWord, WrittenToken, written_table

_FIELDS_READ = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_SKIPPED = {name: lambda line, column: None for name in ("xpos", "feats", "deps")}


def read_treebank(lines: Iterable[str], source: str) -> Iterator[Parse]:
    """One parse for each sentence. A contraction takes the tag and arc of its top word."""
    block: list[str] = []
    for number, line in enumerate([*lines, ""], start=1):
        if line.strip():
            block.append(line.rstrip("\r\n"))
        elif block:
            try:
                sentence = conllu.parse_token_and_metadata(
                    "\n".join(block), fields=_FIELDS_READ, field_parsers=dict(_SKIPPED)
                )
                if sentence:
                    yield _written_tokens(sentence)
            except (ParseException, KeyError, ValueError) as error:
                raise CosyError(
                    f"{source}, line {number - len(block)}: this sentence is not a CoNLL-U "
                    f"tree ({error}). Mend or remove it."
                ) from None
            block = []


def _written_tokens(sentence: conllu.TokenList) -> Parse:
    words = {
        token["id"]: SyntacticWord(token["head"], token["upos"], token["deprel"])
        for token in sentence
        if isinstance(token["id"], int)
    }
    written: list[tuple[conllu.Token, range]] = []
    for token in sentence:
        match token["id"]:
            case (first, "-", last):
                if first not in words or last > len(words):
                    raise ValueError(f"it has no words {first} to {last}")
                written.append((token, range(first, last + 1)))
            case int(index) if not written or index not in written[-1][1]:
                written.append((token, range(index, index + 1)))

    text = sentence.metadata.get("text") or _joined(token for token, _ in written)
    tokens, end = [], 0
    for token, members in written:
        start = text.find(token["form"], end)
        if start < 0:
            raise ValueError(f"{token['form']!r} is not in its `# text`")
        end = start + len(token["form"])
        tokens.append(WrittenToken(start, end, members))
    return Parse(text, written_table(tokens, words))


def _joined(tokens: Iterable[conllu.Token]) -> str:
    return "".join(
        token["form"] + ("" if (token["misc"] or {}).get("SpaceAfter") == "No" else " ")
        for token in tokens
    ).rstrip()


def to_conllu(parse: Parse, name: str) -> str:
    """The text as a paragraph called `name`. A text with no words gives nothing.

    Any gap between words is written as one space; `TokenRange` gives the true spans.
    """
    sentences = [
        f"# sent_id = {name}-{number}\n{_sentence_lines(parse, sentence)}\n"
        for number, sentence in enumerate(parse.sentences, start=1)
    ]
    return "".join([f"# newpar id = {name}\n", *sentences]) if sentences else ""


def _sentence_lines(parse: Parse, sentence: range) -> str:
    # With the next sentence's first word, which may follow with no space.
    words = Parse(parse.text, parse.table[sentence.start : sentence.stop + 1]).words
    joined = [word.end == following.start for word, following in pairwise(words)] + [False]
    text = "".join(words[at].text + " " * (not joined[at]) for at in range(len(sentence)))
    lines = [f"# text = {text.rstrip()}"]
    for at, word in enumerate(words[: len(sentence)]):
        head = 0 if word.head is None else word.head - sentence.start + 1
        misc = "SpaceAfter=No|" * joined[at] + f"TokenRange={word.start}:{word.end}"
        columns = at + 1, word.text, "_", word.tag, "_", "_", head, word.relation, "_", misc
        lines.append("\t".join(map(str, columns)))
    return "".join(line + "\n" for line in lines)
