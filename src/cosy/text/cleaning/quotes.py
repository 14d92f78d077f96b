"""Separate a mail's own text from the messages that it quotes or forwards.

The rules use layout alone, so they hold in every language.
"""

import email.policy
from contextlib import suppress
from itertools import groupby
from typing import cast

import regex

_MAX_LEVELS, _MAX_HEADER_CHARACTERS = 5, 30_000
_HEADER = regex.compile(r"[\s*]*[\p{L}\p{M}][\p{L}\p{M} .-]{0,24}[*\s]*:(?!//).*\S")
_RULE = regex.compile(r"\s*([-_=]{2,}.*[-_=]{2,})\s*")
_DATE = regex.compile(r"\d:\d\d|(?<!\d)(19|20)\d\d(?!\d)")
_TIME = regex.compile(r"\d:\d\d")
_MIME_HEADERS = regex.compile(r"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?(mime-version|content-type):")
_QUOTE_MARK = regex.compile(r"\s*> ?")


def decoded_mail(text: str) -> str:
    """Return the subject and the body of a raw MIME message, and any other text as it is."""
    if not _MIME_HEADERS.match(text, endpos=_MAX_HEADER_CHARACTERS):
        return text
    message = email.message_from_bytes(text.encode(errors="replace"), policy=email.policy.default)
    if (body := message.get_body(("plain", "html"))) is None:
        return text
    # A body that is not ASCII has been decoded already, whatever charset it declares.
    charset = body.get_content_charset("utf-8") if text.isascii() else "utf-8"
    with suppress(LookupError, ValueError):  # an unknown charset, or a header that is no header
        content = cast(bytes, body.get_payload(decode=True)).decode(charset, "replace")
        text = f"{message['subject'] or ''}\n\n{content}"
    return text


def quotation_levels(text: str) -> list[str]:
    """Return the writer's own text, then the message that it quotes, then the one before that."""
    levels, lines = list[str](), text.splitlines()
    while lines and len(levels) < _MAX_LEVELS:
        own, lines = _split(lines)
        levels.append("\n".join(line for line in own if line.strip("-_=* ") or not line.strip()))
    return levels + ["\n".join(lines)] * bool(lines)


def _split(lines: list[str]) -> tuple[list[str], list[str]]:
    own: list[str] = []
    quoted: list[str] = []
    done, previous = 0, ""  # the last line with text
    for kind, run in groupby(lines, key=_kind):
        block = list(run)
        done += len(block)
        if kind == "quoted":
            quoted += [_QUOTE_MARK.sub("", line, count=1) for line in block]
            if previous.rstrip().endswith(":") and _DATE.search(previous):
                del own[len(own) - 1 - own[::-1].index(previous)]  # On DATE, NAME wrote:
            previous = ""
        elif kind == "header" and _is_header_block(block, previous):
            if previous or quoted:
                return own, quoted + lines[done:] + ["", block[-1]]  # the subject may help
            own += block
        else:
            own += block
            previous = next(filter(str.strip, reversed(block)), previous)
            is_followed = next(filter(str.strip, lines[done : done + 3]), ">").lstrip()[0] != ">"
            if kind == "attribution" and is_followed:
                return own[:-1], quoted + lines[done:]
    return own, quoted


def _kind(line: str) -> str:
    if _QUOTE_MARK.match(line):
        return "quoted"
    if line.rstrip().endswith(":") and "@" in line and _DATE.search(line):
        return "attribution"
    return "header" if _HEADER.match(line) else "text"


def _is_header_block(lines: list[str], previous: str) -> bool:
    """Tell From, Sent, To and Subject from a list such as an order's details."""
    block = "\n".join(lines)
    is_addressed = "@" in lines[0] or bool(_RULE.fullmatch(previous))
    if is_addressed and len(lines) >= 2:
        return bool(_DATE.search(block)) or block.count("@") > 1 or bool(_RULE.fullmatch(previous))
    return len(lines) >= 4 and bool(_TIME.search(lines[1]))
