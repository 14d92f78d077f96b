"""The scoreboard's results as Markdown tables, with 95% intervals."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scoreboard.measure import PEERS
from scoreboard.results import SEEDS, Result, Run
from scoreboard.sets import LOW_RESOURCE, SETS, Set

from cosy.io.write.markup import markdown_table
from cosy.research.intervals import Difference, paired_difference
from cosy.tasks.registry import TASKS

NOT_RUN = "–"
NOTES = {
    "±": "± is a 95% interval over seeds and test rows.",
    "n=": f"n is the number of seeds where fewer than {len(SEEDS)} have run.",
    "n=1": "With one seed, a difference of two points may be noise.",
    NOT_RUN: "A dash means not run, or not applicable.",
    "stopped": 'A peer marked "stopped" reached its time limit.',
}
CLAIMS = ("estimate", "mean score", "calibration error", "unfamiliar")
ENTRANTS = ("cosy", "unlabelled", *PEERS)
GROUPS = {
    "English": lambda lang: lang == "en",
    "high-resource": lambda lang: lang != "en" and lang not in LOW_RESOURCE,
    "low-resource": lambda lang: lang in LOW_RESOURCE,
}


@dataclass(frozen=True)
class Row:
    data: Set
    entrants: dict[str, dict[int, Result]]  # by seed
    encoders: dict[str, str]

    def gain(self, ours: str, theirs: str = "", group: str = "") -> Difference | None:
        """Return the difference over the seeds that both have, or with no `theirs` the score.

        With no `group`, it is over the target languages, or in English if there are none.
        """
        sides = [self.entrants[name] for name in (ours, theirs or ours)]
        if not (shared := sorted(sides[0].keys() & sides[1].keys())):
            return None
        scored = list(sides[0][shared[0]].counts)
        targets = [lang for lang in scored if lang != "en"] or scored
        if not (languages := list(filter(GROUPS[group], scored)) if group else targets):
            return None
        first, second = (
            [np.stack([side[seed].counts[lang] for seed in shared]) for lang in languages]
            for side in sides
        )
        # Rows in one position are taken for translations, which errs on the safe side.
        units = [np.arange(counts.shape[1]) for counts in first]
        second = second if theirs else [0 * counts for counts in first]
        return paired_difference(
            first, second, units, TASKS[self.data.task].metrics_type.score_of_counts
        )

    def score(self, entrant: str, group: str = "") -> str:
        found = self.gain(entrant, group=group)
        return f"{found.mean:.1f}" if found else NOT_RUN

    def with_encoder(self, entrant: str) -> str:
        if not self.entrants[entrant]:
            return NOT_RUN
        return f"{self.score(entrant)} {self.encoders[entrant]}"

    def lead(self, ours: str, theirs: str) -> str:
        if not theirs or (found := self.gain(ours, theirs)) is None:
            return NOT_RUN
        seeds = len(self.entrants[ours].keys() & self.entrants[theirs].keys())
        reach = "" if found.high is None else f" ± {found.high - found.mean:.1f}"
        return f"{found.mean:+.1f}{reach}" + ("" if seeds == len(SEEDS) else f", n={seeds}")

    @property
    def best_peer(self) -> str:
        """The one that comes closest to cosy on these very test rows."""
        gains = {peer: gain.mean for peer in PEERS if (gain := self.gain("cosy", peer))}
        return min(gains, key=gains.__getitem__, default="")

    def seconds(self, entrant: str) -> str:
        if not (runs := self.entrants[entrant].values()):
            return NOT_RUN
        is_stopped = any(run.claims.get("stopped") for run in runs)
        return f"{np.mean([run.seconds for run in runs]):.0f}" + ", stopped" * is_stopped


def _row(name: str, results: Mapping[Run, Result]) -> Row:
    """Each peer has the encoder that did best on dev with the first seed."""
    row = Row(SETS[name], defaultdict(dict), {})
    own = {run: result for run, result in results.items() if run.set == name}
    for run in sorted(own, key=lambda run: -own[run].dev_score):
        if run.seed == SEEDS[0]:
            row.encoders.setdefault(run.entrant, run.encoder)
    for run, result in own.items():
        if run.encoder == row.encoders.get(run.entrant):
            row.entrants[run.entrant][run.seed] = result
    for entrant, runs in row.entrants.items():
        chosen = {run.claims.get("encoder", row.encoders[entrant]) for run in runs.values()}
        row.encoders[entrant] = ", ".join(sorted(chosen))
    return row


def sections(results: Mapping[Run, Result]) -> dict[str, str]:
    """Return each generated part of the manual, by the name in its marker."""
    rows = [row for name in SETS if (row := _row(name, results)).entrants["cosy"]]
    classifying = [row for row in rows if row.data.task == "classify"]
    with_a_pool = [row for row in rows if row.entrants["unlabelled"]]
    timed = [entrant for entrant in ENTRANTS if entrant != "linear"]  # its embeddings are cached
    times = _table(rows, timed, lambda row: list(map(row.seconds, timed)))
    hardware = "; ".join(sorted({result.hardware for result in results.values()}))
    return {
        "headline": _headline(rows),
        "peers": _table(rows, ["cosy", *PEERS, "cosy − best peer"], _beside_peers),
        "groups": _table(rows, GROUPS, _by_group),
        "unlabelled": _table(
            with_a_pool, ["target languages", "gain", "over the best peer", *GROUPS], _with_a_pool
        ),
        "calibration": _table(classifying, ["accuracy", *CLAIMS], _claims),
        "time": f"{times}\n\nHardware: {hardware}.",
    }


def _headline(rows: Sequence[Row]) -> str:
    leads = [row.gain("cosy", row.best_peer) for row in rows if row.best_peer]
    ahead = sum(lead.mean > 0 for lead in leads)
    above = sum(lead.low is not None and lead.low > 0 for lead in leads)
    below = sum(lead.high is not None and lead.high < 0 for lead in leads)
    text = (
        f"cosy scores higher than its best peer in {ahead} of {len(leads)} comparisons. "
        f"The 95% interval shows a lead in {above} of them"
        + (f", and a loss in {below}." if below else ".")
    )
    if unknown := sum(lead.low is None for lead in leads):
        text += f" There is no interval for {unknown}, with only one seed."
    if row := next((row for row in rows if row.entrants["unlabelled"]), None):
        text += (
            f" With unlabelled text, its score on {row.data.title.partition(',')[0]} "
            f"goes from {row.score('cosy')} to {row.score('unlabelled')}."
        )
    return text


def _table(rows: Sequence[Row], titles: Sequence[str], cells: Callable[[Row], list[str]]) -> str:
    """Return the table, followed by the notes that its cells need."""
    body = [[row.data.title, *cells(row)] for row in rows]
    table = markdown_table([["dataset, training rows", *titles], *body])
    text = " ".join(cell for line in body for cell in line[1:])
    notes = " ".join(note for mark, note in NOTES.items() if mark in text)
    return f"{table}\n\n{notes}" if notes else table


def _beside_peers(row: Row) -> list[str]:
    return [*map(row.with_encoder, ["cosy", *PEERS]), row.lead("cosy", row.best_peer)]


def _by_group(row: Row) -> list[str]:
    sides = "cosy", row.best_peer
    return [" / ".join(row.score(side, group) for side in sides) for group in GROUPS]


def _with_a_pool(row: Row) -> list[str]:
    leads = [row.lead("unlabelled", other) for other in ("cosy", row.best_peer)]
    return [row.score("unlabelled"), *leads, *(row.score("unlabelled", own) for own in GROUPS)]


def _claims(row: Row) -> list[str]:
    made = [run.claims for run in row.entrants["cosy"].values()]
    return [row.score("cosy"), *(f"{np.mean([own[name] for own in made]):.1f}" for name in CLAIMS)]
