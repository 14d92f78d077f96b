"""Define what a check says about a row, and how the findings of several checks add up."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cosy.arrays import Floats

NOISE = 0.1  # the share of labels that are assumed to be wrong before any evidence is seen

# A row from this suspicion up is probably wrong. The other problems are ranked just below it.
LIKELY_WRONG, IN_CONFLICT, TO_MERGE = 0.5, 0.4, 0.3


class Finding(NamedTuple):
    row: int
    suspicion: float  # from 0 to 1
    reason: str = ""  # empty if the row looks right, and is only being ranked
    suggested: Any = None  # a gold answer


def chance_of_error(likelihood: Floats, if_wrong: Floats | float) -> Floats:
    """Apply Bayes' rule to the likelihood of each given label, were it right and were it wrong."""
    return NOISE * if_wrong / (NOISE * if_wrong + (1 - NOISE) * likelihood)


def by_row(findings: Iterable[Finding], rows: int) -> list[Finding]:
    """Return one finding for each row, with all its reasons and its most suspect suggestion."""
    merged = [Finding(row, 0.0) for row in range(rows)]
    for new in sorted(findings, key=lambda finding: -finding.suspicion):
        old = merged[new.row]
        merged[new.row] = Finding(
            new.row,
            max(old.suspicion, new.suspicion),
            f"{old.reason} {new.reason}".strip(),
            new.suggested if old.suggested is None else old.suggested,
        )
    return merged
