"""Draw a study's plots as SVG."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from cosy.research.probe_names import CONDITIONS
from cosy.research.study.summary import Summary
from cosy.runtime.report import metric_title

_WIDTH = 9
_MAX_COLUMNS = 2
_STYLE: Any = {
    "svg.fonttype": "none",  # The browser draws the text, so any script works.
    "svg.hashsalt": "cosy",
    "text.parse_math": False,  # A `$` in a name must not start a formula.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Plot(NamedTuple):
    caption: str
    svg: str


def plots_of_test(test: Summary) -> list[Plot]:
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = [*_gains(test), *_sweeps(test), *_probes(test)]
        return [Plot(caption, _svg(figure)) for caption, figure in figures]


def _svg(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def _gains(test: Summary) -> Iterator[tuple[str, Figure]]:
    by_baseline = defaultdict(list)
    for pair in test["differences"]:
        by_baseline[pair["baseline"]].append(pair)
    for baseline, pairs in by_baseline.items():
        rows = -(-len(pairs) // _MAX_COLUMNS)
        figure = Figure(figsize=(_WIDTH, 1.9 * rows), layout="constrained")
        for panel, pair in enumerate(pairs, start=1):
            shared = figure.axes[0] if figure.axes else None
            axes = figure.add_subplot(rows, min(len(pairs), _MAX_COLUMNS), panel, sharey=shared)
            gains = [*pair["languages"].values(), pair]
            margins = [0 if g["high"] is None else g["high"] - g["mean"] for g in gains]
            positions = np.arange(len(gains))
            axes.axhline(0, color="grey", linewidth=0.8)
            axes.errorbar(positions, [g["mean"] for g in gains], margins, fmt="o", markersize=4)
            axes.plot(positions[-1], pair["mean"], "D", color="C1", zorder=3)
            axes.set_xticks(positions, [*pair["languages"], "all"])
            axes.set_title(pair["arm"], loc="left")
        yield f"Gain over {baseline} by language, with 95% intervals if seeds allow.", figure


def _sweeps(test: Summary) -> Iterator[tuple[str, Figure]]:
    def average(name: str) -> Summary:
        arm = test["arms"][name]
        return dict(arm["average"][arm["main_metric"]])

    for sweep in test["sweeps"]:
        figure = Figure(figsize=(_WIDTH, 2.8), layout="constrained")
        axes = figure.add_subplot()
        names = sorted(sweep["arms"], key=sweep["arms"].get)
        axes.plot([average(name)["mean"] for name in names], "o-", label=f"mean of {sweep['name']}")
        for index, name in enumerate(names):
            scores = average(name)["by_seed"]
            axes.plot([index] * len(scores), scores, ".", color="C0", alpha=0.4)
        for index, name in enumerate(sweep["baselines"], start=1):
            axes.axhline(average(name)["mean"], linestyle="--", color=f"C{index}", label=name)
        axes.set_xticks(range(len(names)), [f"{sweep['arms'][name]:g}" for name in names])
        axes.set_xlabel(sweep["setting"])
        axes.set_ylabel(metric_title(test["arms"][names[0]]["main_metric"]))
        axes.legend(frameon=False)
        yield f"{sweep['name']} by {sweep['setting']}. A faint dot is one seed.", figure


def _probes(test: Summary) -> Iterator[tuple[str, Figure]]:
    probes = {name: arm["probe"] for name, arm in test["arms"].items() if arm["probe"]}
    if not probes:
        return
    figure = Figure(figsize=(_WIDTH, 3.2), layout="constrained")
    positions, height = np.arange(len(CONDITIONS)), 0.8 / len(probes)
    titles = {"drop": "drop in score", "changed": "% of predictions changed"}
    for axes, (key, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        for index, probe in enumerate(probes.values()):
            values = [probe["conditions"][condition][key] for condition in CONDITIONS]
            axes.barh(positions - 0.4 + height * index, values, height, align="edge")
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_xlabel(title)
    figure.axes[0].set_yticks(positions, list(CONDITIONS.values()))
    figure.axes[0].invert_yaxis()
    bars = figure.axes[0].patches[:: len(CONDITIONS)]
    figure.legend(bars, list(probes), loc="outside right upper", frameon=False)
    yield "The effect of corrupting the syntax. A model that ignores syntax has no bars.", figure
