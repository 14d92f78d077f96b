"""`cosy` with no flags beside its peers, each on its own best encoder, with the same rows.

A finished run is a line of the result file, and is not run again. The tables are printed, and
written into the README and docs/results.md unless --results names another file.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import RESULTS
from scoreboard import pages, results
from scoreboard.measure import OURS, Bench
from scoreboard.results import SEEDS, Run
from scoreboard.sets import SETS
from scoreboard.tables import sections

from cosy.config.encoders import KNOWN_ENCODERS, LABSE, MINILM, MPNET, XLM_R, short_name

PUBLISHED = RESULTS / "scoreboard.jsonl"
TIMES_OUR_TRAINING = 5  # after which a peer is stopped
# A peer that fine-tunes tries each encoder whose frozen dev score is this close to the best.
CLOSE_WHEN_FROZEN = 3


def run_once(bench: Bench, path: Path, run: Run, encoder: str | None = None) -> results.Result:
    if run not in (done := results.read(path)):
        ours = done.get(run._replace(entrant="cosy", encoder=results.AUTO))
        limit = TIMES_OUR_TRAINING * ours.seconds if ours else None
        done[run] = bench.measure(run, encoder, limit)
        results.append(path, run, done[run])
        print(*run, f"{done[run].seconds} s", sep=", ", file=sys.stderr)
    return done[run]


def dev_scores(bench: Bench, path: Path, name: str, peer: str) -> dict[str, float]:
    """Return the peer's dev score with each encoder that may be its best, on the first seed."""
    if peer == "linear":
        candidates = list(KNOWN_ENCODERS)
    elif "linear" in SETS[name].entrants:
        frozen = dev_scores(bench, path, name, "linear")
        candidates = [
            own for own in frozen if frozen[own] >= max(frozen.values()) - CLOSE_WHEN_FROZEN
        ]
        # MiniLM is a smaller model from the same teacher as mpnet.
        candidates = [own for own in candidates if own != MINILM or MPNET not in candidates]
    else:
        candidates = [LABSE, XLM_R]
    runs = {encoder: Run(name, SEEDS[0], peer, short_name(encoder)) for encoder in candidates}
    return {encoder: run_once(bench, path, run, encoder).dev_score for encoder, run in runs.items()}


def run_row(bench: Bench, path: Path, name: str, seed: int, entrants: list[str]) -> None:
    """Ours runs first, since its time limits that of the peers."""
    for entrant in (own for own in SETS[name].entrants if own == "cosy" or own in entrants):
        if entrant in OURS:
            run_once(bench, path, Run(name, seed, entrant, results.AUTO))
        else:
            scores = dev_scores(bench, path, name, entrant)
            best = max(scores, key=scores.__getitem__)
            run_once(bench, path, Run(name, seed, entrant, short_name(best)), best)


def main() -> None:
    entrants = sorted({entrant for data in SETS.values() for entrant in data.entrants})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder described in docs/results.md")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--results", type=Path, default=PUBLISHED)
    parser.add_argument("--cache", type=Path, default=Path("runs/embeddings"))
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    parser.add_argument("--entrants", nargs="+", default=entrants, choices=entrants)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS, choices=SEEDS)
    parser.add_argument("--jobs", type=int, default=1, help="sets at once, each on one core")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--report", action="store_true", help="only write the tables")
    options = parser.parse_args()
    bench = Bench(options.data, options.cache.absolute(), options.peer_python, options.device)
    for seed in [] if options.report else options.seeds:
        with ThreadPoolExecutor(options.jobs) as pool:
            rows = [(bench, options.results, name, seed, options.entrants) for name in options.sets]
            list(pool.map(lambda row: run_row(*row), rows))
    tables = sections(results.read(options.results))
    print("\n\n".join(f"## {name}\n\n{table}" for name, table in tables.items()))
    if options.results.resolve() == PUBLISHED.resolve():
        pages.write(tables)


if __name__ == "__main__":
    main()
