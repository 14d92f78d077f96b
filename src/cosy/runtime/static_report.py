"""Lay out how a student compares with its teacher, for the terminal and the model card."""

from typing import Any

from cosy.errors import quoted

_LEVELLED_OFF = 1.0  # points of agreement


def agreement_table(record: dict[str, Any]) -> list[list[str]]:
    """Return the agreement on held-out rows. A static student's adds what half the text gave."""
    more = ["unlabelled rows", "agreement with half of them"] if "curve" in record else []
    table = [["language", "rows", "agreement", *more]]
    for lang, stats in record["languages"].items():
        table.append([lang, f"{stats['rows']:,}", f"{stats['agreement']:.1f}%"])
        table[-1] += [f"{stats['unlabelled']:,}", f"{stats['with_half']:.1f}%"] if more else []
    return table


def outlook(record: dict[str, Any]) -> list[str]:
    """Say what more text or a fallback would bring a static student."""
    if not (curve := record.get("curve")):
        return []
    points = ", ".join(f"{point['agreement']:.1f}% with {point['rows']:,} rows" for point in curve)
    gain, fallback = curve[-1]["agreement"] - curve[-2]["agreement"], record["fallback"]
    gain = min(gain, (100 - curve[-1]["agreement"]) / 2)
    forecast = (
        f"Twice as much unlabelled text should add up to {gain:.0f} points."
        if gain >= _LEVELLED_OFF
        else "More text of the same kind would add little."
    )
    targets = ", ".join(f"{quoted(name)} {own:.1f}%" for name, own in record["targets"].items())
    return [
        *[f"A row agrees if all its targets do. Each alone: {targets}."] * bool(targets),
        f"Agreement on held-out rows: {points}. {forecast}",
        f"With --fallback, the teacher would answer {fallback['share']:.0f}% of such rows, "
        f"and the agreement would be {fallback['agreement']:.1f}%.",
    ]
