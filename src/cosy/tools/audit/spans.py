"""Find phrases that are tagged one way in most rows, and another way in a few.

Frozen sentence embeddings say nothing about spans, so this compares the rows' own words.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

import regex

from cosy.errors import quoted
from cosy.tasks.examples import Examples
from cosy.tasks.tag.spans import Span, Spans
from cosy.text.tokens import WORD_LETTER
from cosy.tools.audit.findings import LIKELY_WRONG, Finding

_TOKEN = regex.compile(rf"(?:{WORD_LETTER.pattern})+|\S")
_MIN_VOTES, _MIN_SHARE = 2, 0.7  # of a phrase's other occurrences, which must agree

Phrase = tuple[str, ...]
Use = tuple[int, int, int, str | None]  # a row, a start, an end, and the label if there is one


def audit_spans(rows: Examples) -> Iterator[Finding]:
    """Yield a finding for each row that departs from the usual tagging of some phrase."""
    fixes = defaultdict(list)
    for uses in _uses_of_phrases(rows).values():
        ((usual, votes),) = Counter(label for *_, label in uses).most_common(1)
        if votes < max(_MIN_VOTES, _MIN_SHARE * (len(uses) - 1)):
            continue
        for row, start, end, label in (use for use in uses if use[3] != usual):
            reason = (
                f"{quoted(rows[row].texts[0][start:end])} is {_tagged(label)} here, but "
                f"{_tagged(usual)} in {votes:,} of its {len(uses) - 1:,} other uses."
            )
            fixes[row].append((votes / (len(uses) + 1), start, end, usual, reason))
    for row, own in fixes.items():
        spans, reasons, done = list(rows[row].gold or ()), [], list[tuple[int, int]]()
        # Of two phrases that overlap, the longer is the likelier span.
        for _, start, end, usual, reason in sorted(own, key=lambda fix: fix[1] - fix[2]):
            if not any(start < last and first < end for first, last in done):
                spans = [span for span in spans if span[:2] != (start, end)]
                spans += [Span(start, end, usual)] if usual else []
                reasons.append(reason)
                done.append((start, end))
        suspicion = max(LIKELY_WRONG, *(fix[0] for fix in own))
        yield Finding(row, suspicion, " ".join(reasons), tuple(sorted(spans)))


def _tagged(label: str | None) -> str:
    return quoted(label) if label else "untagged"


def _uses_of_phrases(rows: Examples) -> dict[Phrase, list[Use]]:
    """Find every phrase that is a span somewhere, except where it is part of another span."""
    phrases = {
        tuple(_TOKEN.findall(row.texts[0][span.start : span.end]))
        for row in rows
        for span in row.gold or ()
    }
    lengths = defaultdict(set)
    for phrase in filter(None, phrases):
        lengths[phrase[0]].add(len(phrase))
    uses = defaultdict(list)
    for index, row in enumerate(rows):
        tokens, spans = list(_TOKEN.finditer(row.texts[0])), Spans(row.gold or ())
        for first, token in enumerate(tokens):
            for length in sorted(lengths.get(token[0], ())):
                run = tokens[first : first + length]
                if len(run) == length and (phrase := tuple(own[0] for own in run)) in phrases:
                    start, end = token.start(), run[-1].end()
                    touched = [span for span in spans if span.start < end and start < span.end]
                    if not touched or touched[0][:2] == (start, end):
                        label = touched[0].label if touched else None
                        uses[phrase].append((index, start, end, label))
    return uses
