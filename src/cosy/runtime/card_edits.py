"""Preserve a user's edits to a model card when the card is regenerated.

The generated text stands between two comments. The first has a checksum of that text and one of the
metadata, so each is replaced only if the user has not changed it.
"""

import re
from pathlib import Path

import xxhash

from cosy.io.write.local_paths import public_name
from cosy.io.write.markup import markdown_text

LICENCES = "## Licences"

_FACT_WITH_A_PATH = re.compile(r"^(- Encoder: |- Distilled from: \S+ on )(.+)$", re.MULTILINE)
_TITLE = "# A cosy model\n"
_OLD_METADATA = re.compile(
    r"^(base_model|language|library_name|pipeline_tag|tags):.*\n(\s*- .*\n)*", re.MULTILINE
)
_OLD_TEXT = re.compile(
    r"""^( \#\ A\ cosy\ model
        | -\ (Task|Method|Encoder|Parser|Labels|Settings|Distilled\ from):.*
        | -\ (Training|Unlabelled)\ (language|rows):.*
        | (Use\ it\ with\ `cosy|All\ its\ settings|This\ is\ an\ ONNX|Scorer:|Agreement\ is).*
        | \#\#\ (Scores\ on\ the|An\ estimate,\ by|The\ unlabelled\ rows).*\n(\n\|.*)+
    )\n+""",
    re.MULTILINE | re.VERBOSE,
)
_METADATA = re.compile(r"---\n.*?\n---\n", re.DOTALL)
_GENERATED = re.compile(r"<!-- cosy (\w+) (\w+) -->\n(.*?)<!-- /cosy -->\n", re.DOTALL)


def marked(metadata: str, text: str) -> str:
    """Join a card's YAML header and its generated text."""
    checksums = f"{_checksum(metadata)} {_checksum(text)}"
    return f"{metadata}\n<!-- cosy {checksums} -->\n{text}<!-- /cosy -->\n"


def read_card(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig", "surrogateescape")
    except FileNotFoundError:
        return None


def is_edited(card: str) -> bool:
    header, generated = _METADATA.match(card), _GENERATED.search(card)
    return not (header and generated and card == marked(header[0], generated[3]))


def with_edits(fresh: str, edited: str) -> str:
    """Return the edited card, with each part that the user left alone brought up to date."""
    old, new = _GENERATED.search(edited), _GENERATED.search(fresh)
    new_header = _METADATA.match(fresh)
    assert new and new_header
    if not old and _TITLE in edited:
        return _update_legacy_card(edited, new[3])
    if not old or _checksum(old[3]) != old[2]:
        return edited
    before, after = edited[: old.start()], edited[old.end() :]
    if (header := _METADATA.match(before)) and _checksum(header[0]) == old[1]:
        before = new_header[0] + before[header.end() :]
    return before + new[0] + after


def strip_legacy_text(card: str, fresh: str) -> str:
    """Remove the generated text of a replaced model from its card.

    Only a card from before format 4 needs this, as nothing marks its generated text.
    """
    if _GENERATED.search(card) or _TITLE not in card or not (header := _METADATA.match(card)):
        return card
    new_header = _METADATA.match(fresh)
    assert new_header
    metadata = _OLD_METADATA.sub("", header[0].removeprefix("---\n"))
    text = _OLD_TEXT.sub("", card[header.end() :]).strip()
    fresh_metadata = new_header[0].removesuffix("---\n")
    return fresh_metadata + metadata + fresh[new_header.end() :] + f"\n{text}\n" * bool(text)


def _update_legacy_card(card: str, fresh_text: str) -> str:
    """Remove local paths and add the licences. Any other part may be the user's, so it stays."""

    def without_path(fact: re.Match[str]) -> str:
        return fact[1] + markdown_text(public_name(re.sub(r"\\(.)", r"\1", fact[2])))

    card = _FACT_WITH_A_PATH.sub(without_path, card)
    return card if LICENCES in card else f"{card}\n{fresh_text[fresh_text.rindex(LICENCES) :]}"


def _checksum(text: str) -> str:
    return xxhash.xxh32_hexdigest(text.encode("utf-8", "replace"))
