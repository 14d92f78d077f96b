"""Fixed samples, which depend on neither the seed nor the versions of libraries."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeVar

Item = TypeVar("Item")

MOST_HELD_OUT = 1000


def _scrambled(count: int) -> list[int]:
    return sorted(range(count), key=lambda index: hashlib.blake2b(b"%d" % index).digest())


def fixed_sample(items: Sequence[Item], limit: int | None) -> list[Item]:
    """In their own order. Parallel files give the same rows, and a larger limit adds to them."""
    if limit is None or limit >= len(items):
        return list(items)
    return [items[index] for index in sorted(_scrambled(len(items))[:limit])]


def held_out(groups: Sequence[Hashable], strata: Sequence[Hashable], share: float) -> set[int]:
    """The indices to hold out: about `share` of each stratum, and never part of a group."""
    sizes = Counter(strata)
    most = min(MOST_HELD_OUT, round(share * len(strata)))
    # The largest remainders round up, so that many small strata still fill the sample.
    exact = {stratum: most * size / len(strata) for stratum, size in sizes.items()}
    room = {stratum: int(amount) for stratum, amount in exact.items()}
    for stratum in sorted(exact, key=lambda s: room[s] - exact[s])[: most - sum(room.values())]:
        room[stratum] += 1
    room = {stratum: min(amount, sizes[stratum] - 1) for stratum, amount in room.items()}

    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    candidates = list(members.values())
    chosen: set[int] = set()
    for position in _scrambled(len(candidates)):
        needed = Counter(strata[index] for index in candidates[position])
        if all(count <= room[stratum] for stratum, count in needed.items()):
            chosen.update(candidates[position])
            for stratum, count in needed.items():
                room[stratum] -= count
    return chosen


def folds(groups: Sequence[Hashable], strata: Sequence[Hashable], count: int) -> list[int]:
    """Each index's fold. A stratum is dealt out evenly, and a group is never parted."""
    firsts: dict[Hashable, str] = {}
    for index in _scrambled(len(groups)):
        firsts.setdefault(groups[index], str(strata[index]))
    turns = {group: turn for turn, group in enumerate(sorted(firsts, key=firsts.__getitem__))}
    return [turns[group] % count for group in groups]
