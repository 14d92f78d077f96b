"""The scoreboard's results as Markdown tables, with 95% intervals."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scoreboard.results import Result, Run
from scoreboard.sets import ENCODERS, LABELS, SETS, Set

from cosy.io.write.markup import markdown_table
from cosy.research.intervals import Difference, paired_difference
from cosy.tasks.registry import TASKS

Seeds = dict[int, Result]

NOT_RUN = "–"
CLAIMS = ("estimate", "mean score", "calibration error")
TAG_ARMS = ("plain, subwords", "plain", "plain, parser's words", "cosy", "cosy, subtrees")


@dataclass(frozen=True)
class Row:
    title: str
    data: Set
    entrants: dict[str, Seeds]

    def gain(
        self, ours: str, theirs: str | None = None, *, at_home: bool = False
    ) -> Difference | None:
        """Over the seeds that both have. With no `theirs`, the score itself.

        English counts only `at_home`, or where there is no other language.
        """
        sides = [self.entrants[name] for name in (ours, theirs or ours)]
        if not (shared := sorted(sides[0].keys() & sides[1].keys())):
            return None
        languages = [lang for lang in sides[0][shared[0]].counts if (lang == "en") == at_home] or [
            "en"
        ]
        first, second = (
            [np.stack([side[seed].counts[lang] for seed in shared]) for lang in languages]
            for side in sides
        )
        # Rows in one position are taken for translations, which errs on the safe side.
        units = [np.arange(own.shape[1]) for own in first]
        second = second if theirs else [0 * own for own in first]
        return paired_difference(first, second, units, TASKS[self.data.task].score_of_counts)

    def cell(self, ours: str, theirs: str | None = None, *, at_home: bool = False) -> str:
        if (found := self.gain(ours, theirs, at_home=at_home)) is None:
            return NOT_RUN
        seeds = len(self.entrants[ours].keys() & self.entrants[theirs or ours].keys())
        reach = "" if found.high is None else f" ± {found.high - found.mean:.1f}"
        few = "" if seeds == len(self.data.seeds) else f", n={seeds}"
        return f"{found.mean:{'+.1f' if theirs else '.1f'}}{reach}{few}"

    def best(self, start: str) -> str:
        """Of the ways to read an entrant's model, the one that did best on these very rows."""
        names = [name for name, seeds in self.entrants.items() if seeds and name.startswith(start)]
        return max(names, key=lambda name: self.gain(name).mean, default=start)


def report(results: Mapping[Run, Result], seconds: Mapping[str, Mapping[Run, float]]) -> str:
    rows = []
    for encoder in ENCODERS:
        for name, data in SETS.items():
            if encoder in data.encoders:
                rows.append(row := Row(f"{data.title}; {encoder}", data, defaultdict(dict)))
                for run, result in results.items():
                    if (run.encoder, run.set) == (encoder, name):
                        seeds = data.seeds if data.runs_once(run.entrant) else [run.seed]
                        row.entrants[run.entrant] |= dict.fromkeys(seeds, result)
    labelled = [row for row in rows if row.data.entrants == LABELS]
    tagged = [row for row in rows if row.data.task == "tag"]
    others = [row for row in rows if row.data.task in {"multilabel", "regress"}]
    pooled = [row for row in rows if row.data.pool]
    peers = ("linear", "cosine", "Trainer")
    return "\n\n".join(
        [
            "Accuracy:",
            _table(labelled, LABELS, lambda row: [row.cell(name) for name in LABELS]),
            "cosy minus each of the others:",
            _table(
                labelled, LABELS[1:], lambda row: [row.cell("cosy", name) for name in LABELS[1:]]
            ),
            _goal(labelled),
            "What cosy says of itself:",
            _table(labelled, CLAIMS, _claims),
            *(
                f"Seconds to train, on one core of {hardware}:\n\n{table}"
                for hardware, own in seconds.items()
                if (table := _times(own)) and "NVIDIA" not in hardware  # which many runs share
            ),
            "Tags:",
            _table(tagged, ["cosy", "Trainer", "cosy − Trainer"], _beside_trainer),
            _table(tagged, [f"{arm} − plain" for arm in TAG_ARMS if arm != "plain"], _tag_arms),
            "Several labels, and scores:",
            _table(
                others,
                ["cosy", *(f"cosy − {name}" for name in peers)],
                lambda row: [row.cell("cosy"), *(row.cell("cosy", name) for name in peers)],
            ),
            "With unlabelled text:",
            _table(
                pooled, ["without", "with", "gain", "over as many steps", "in English"], _pooled
            ),
            f"Hardware: {'; '.join(sorted({own.hardware for own in results.values()}))}.",
        ]
    )


def _table(rows: Sequence[Row], titles: Sequence[str], cells: Callable[[Row], list[str]]) -> str:
    return markdown_table([["", *titles], *([row.title, *cells(row)] for row in rows)])


def _beside_trainer(row: Row) -> list[str]:
    return [row.cell("cosy"), row.cell(best := row.best("Trainer")), row.cell("cosy", best)]


def _tag_arms(row: Row) -> list[str]:
    return [row.cell(arm, "plain") for arm in TAG_ARMS if arm != "plain"]


def _pooled(row: Row) -> list[str]:
    gains = [row.cell("unlabelled", other) for other in ("cosy", "longer")]
    return [
        row.cell("cosy"),
        row.cell("unlabelled"),
        *gains,
        row.cell("unlabelled", "cosy", at_home=True),
    ]


def _claims(row: Row) -> list[str]:
    made = [own.claims for own in row.entrants["cosy"].values()]
    return [f"{np.mean([own[name] for own in made]):.1f}" if made else NOT_RUN for name in CLAIMS]


def _times(seconds: Mapping[Run, float]) -> str:
    timed: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for run in sorted(seconds, key=lambda run: (run.encoder, list(SETS).index(run.set))):
        if (data := SETS[run.set]).entrants == LABELS:
            timed[f"{data.title}; {run.encoder}"][run.entrant][run.seed] = seconds[run]
    lines = []
    for title, entrants in timed.items():
        ours, theirs = entrants["cosy"], entrants["SetFit"]
        shares = [ours[seed] / theirs[seed] for seed in ours.keys() & theirs.keys()]
        cells = [_logs(list(entrants[name].values()), ".0f") for name in LABELS]
        lines.append([title, *cells, _logs(shares, ".2f")])
    return markdown_table([["", *LABELS, "cosy ÷ SetFit"], *lines]) if lines else ""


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


def _goal(rows: Sequence[Row]) -> str:
    leads = [[row.gain("cosy", peer) for peer in LABELS[2:]] for row in rows]
    least = [min(gain.mean for gain in gains) for gains in leads if None not in gains]
    if not least:
        return "No row has every peer yet."
    return (
        f"Over the best peer of each row, cosy averages {np.mean(least):+.1f}, "
        f"on the {len(least)} of {len(rows)} rows where every peer has been run."
    )
