"""The scoreboard's results as Markdown tables, with 95% intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats
from scoreboard.results import Result, Run
from scoreboard.sets import ENCODERS, SETS

from cosy.io.write.markup import markdown_table
from cosy.research.intervals import Difference, paired_difference

Seeds = dict[int, Result]
Row = dict[str, Seeds]  # by entrant

NOT_RUN = "not run"
CLAIMS = ("estimate", "mean score", "calibration error")


def report(
    results: Mapping[Run, Result], ours: Sequence[str], peers: Sequence[str], seeds: Sequence[int]
) -> str:
    rows: dict[str, Row] = {}
    for encoder in ENCODERS:
        for name, data in SETS.items():
            if encoder in data.encoders:
                row = rows[f"{data.title}; {encoder}"] = defaultdict(dict)
                for run, result in results.items():
                    if (run.encoder, run.set) == (encoder, name):
                        row[run.entrant][run.seed] = result
    entrants, default = [*ours, *peers], ours[0]

    def table(titles: Sequence[str], cells) -> str:
        return markdown_table([["", *titles], *([name, *cells(row)] for name, row in rows.items())])

    def marked(cell: str, *sides: Seeds) -> str:
        count = len(set(seeds).intersection(*sides))
        return cell if count in (0, len(seeds)) else f"{cell}, n={count}"

    def scores(row: Row) -> list[str]:
        return [marked(_shown(_gain(row[name], None), ".1f"), row[name]) for name in entrants]

    def gains(row: Row) -> list[str]:
        return [
            marked(_shown(_gain(row[default], row[name]), "+.1f"), row[default], row[name])
            for name in entrants[1:]
        ]

    def times(row: Row) -> list[str]:
        seconds = [_logs([own.seconds for own in row[name].values()], ".0f") for name in entrants]
        return [*seconds, _time_share(row[default], row["SetFit"])]

    def claims(row: Row) -> list[str]:
        made = [own.claims for own in row[default].values()]
        return [f"{np.mean([c[name] for c in made]):.1f}" if made else NOT_RUN for name in CLAIMS]

    return "\n\n".join(
        [
            "Accuracy:",
            table(entrants, scores),
            f"{default} minus each of the others:",
            table(entrants[1:], gains),
            _goal(rows, default, peers),
            f"What {default} says of itself:",
            table(CLAIMS, claims),
            "Seconds to train:",
            table([*entrants, f"{default} ÷ SetFit"], times),
            f"One core of: {'; '.join(sorted({own.hardware for own in results.values()}))}.",
        ]
    )


def _gain(ours: Seeds, theirs: Seeds | None) -> Difference | None:
    """Over the seeds that both have. With no `theirs`, the score itself."""
    shared = sorted(ours.keys() & (ours if theirs is None else theirs).keys())
    if not shared:
        return None
    languages = list(ours[shared[0]].right)

    def marks(side: Seeds) -> list[np.ndarray]:
        return [100.0 * np.stack([side[seed].right[lang] for seed in shared]) for lang in languages]

    other = [0 * own for own in marks(ours)] if theirs is None else marks(theirs)
    # The test files are parallel, so rows in one position are translations.
    return paired_difference(marks(ours), other, [np.arange(own.shape[1]) for own in other])


def _shown(found: Difference | None, form: str) -> str:
    if found is None:
        return NOT_RUN
    reach = "" if found.high is None else f" ± {found.high - found.mean:.1f}"
    return f"{found.mean:{form}}{reach}"


def _logs(values: Sequence[float], form: str) -> str:
    """The geometric mean, since a machine's drift multiplies times."""
    if not values:
        return NOT_RUN
    logs = np.log(values)
    mean = f"{np.exp(logs.mean()):{form}}"
    if len(values) < 2:
        return mean
    reach = stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs)
    return f"{mean} ({np.exp(logs.mean() - reach):{form}} to {np.exp(logs.mean() + reach):{form}})"


def _time_share(ours: Seeds, theirs: Seeds) -> str:
    pairs = [(ours[seed], theirs[seed]) for seed in ours.keys() & theirs.keys()]
    return _logs([a.seconds / b.seconds for a, b in pairs if a.hardware == b.hardware], ".2f")


def _goal(rows: Mapping[str, Row], default: str, peers: Sequence[str]) -> str:
    leads = [[_gain(row[default], row[peer]) for peer in peers] for row in rows.values()]
    least = [min(gain.mean for gain in gains) for gains in leads if None not in gains]
    if not least:
        return "No row has every peer yet."
    return (
        f"Over the best peer of each row, {default} averages {np.mean(least):+.1f}, "
        f"on the {len(least)} of {len(rows)} rows where every peer has been run."
    )
