"""Draw deterministic samples, which depend on neither the seed nor library versions."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeVar

Item = TypeVar("Item")

_MAX_HELD_OUT = 1000


def _fixed_permutation(count: int) -> list[int]:
    return sorted(range(count), key=lambda index: hashlib.blake2b(b"%d" % index).digest())


def fixed_sample(items: Sequence[Item], limit: int | None) -> list[Item]:
    """Sample items in order. Parallel files give the same rows; a larger limit gives a superset."""
    if limit is None or limit >= len(items):
        return list(items)
    return [items[index] for index in sorted(_fixed_permutation(len(items))[:limit])]


def held_out(groups: Sequence[Hashable], strata: Sequence[Hashable], share: float) -> set[int]:
    """Return the indices to hold out: about `share` of each stratum, in whole groups."""
    sizes = Counter(strata)
    total = min(_MAX_HELD_OUT, round(share * len(strata)))
    # The largest remainders round up, so that many small strata still fill the sample.
    exact = {stratum: total * size / len(strata) for stratum, size in sizes.items()}
    quota = {stratum: int(amount) for stratum, amount in exact.items()}
    for stratum in sorted(exact, key=lambda s: quota[s] - exact[s])[: total - sum(quota.values())]:
        quota[stratum] += 1
    quota = {stratum: min(amount, sizes[stratum] - 1) for stratum, amount in quota.items()}

    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    candidates = list(members.values())
    selected: set[int] = set()
    for position in _fixed_permutation(len(candidates)):
        needed = Counter(strata[index] for index in candidates[position])
        if all(count <= quota[stratum] for stratum, count in needed.items()):
            selected.update(candidates[position])
            for stratum, count in needed.items():
                quota[stratum] -= count
    return selected


def folds(groups: Sequence[Hashable], strata: Sequence[Hashable], count: int) -> list[int]:
    """Return each index's fold in a stratified split that keeps each group in one fold."""
    stratum_of: dict[Hashable, str] = {}
    for index in _fixed_permutation(len(groups)):
        stratum_of.setdefault(groups[index], str(strata[index]))
    by_stratum = sorted(stratum_of, key=stratum_of.__getitem__)
    fold_of = {group: rank % count for rank, group in enumerate(by_stratum)}
    return [fold_of[group] for group in groups]
