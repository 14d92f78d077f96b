"""Group points by spectral clustering, choose the number of groups, and leave strays out."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import diags_array, eye_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from cosy.arrays import Bools, Floats, Ints, l2_normalize
from cosy.tools.discover.neighbours import Neighbours, nearest

STRAY = -1
MIN_POINTS_TO_CHOOSE = 6

_MAX_CHOSEN_COUNT, _COUNT_RATIO, _MIN_MEAN_SIZE = 200, 1.2, 20
_TOLERANCE = 0.03
_USUAL_NEIGHBOURS, _POINTS_PER_NEIGHBOUR = 10, 400
_MAX_EIGENVECTORS, _DIFFUSION_STEPS = 200, 20
_MIN_WEIGHT = 0.01  # of an eigenvector, so that even close points can be told apart
_STRAY_RATIO = 2 / 3
_NEVER_STRAY = 0.45  # or else a heap that is mostly near-duplicates would make the rest strays


@dataclass(frozen=True)
class Clustering:
    points: Floats  # `[points, width]` unit vectors
    groups: Ints  # each point's group, counted from 0, or `STRAY`
    min_closeness: float

    @classmethod
    def fit(cls, points: Floats, count: int | None = None) -> Self:
        """Find `count` groups, or else as many as give about the best silhouette."""
        if len(points) < (2 if count else MIN_POINTS_TO_CHOOSE):
            return cls(points, np.zeros(len(points), np.int64), -np.inf)
        neighbours = nearest(points, points, _neighbour_count(points), np.arange(len(points)))
        diffused = _diffusion_map(neighbours)
        partitions = [_k_means(diffused, k) for k in ([count] if count else _counts(len(points)))]
        scores = np.array([silhouette(points, groups) for groups in partitions])
        # Of those that are about as good, take the finest, since a user can merge but not split.
        groups = partitions[
            np.flatnonzero(scores >= scores.max() - _TOLERANCE * abs(scores.max()))[-1]
        ]

        closeness = neighbours.similarities.mean(axis=1)
        usual = float(np.median(closeness))
        min_closeness = min(_STRAY_RATIO * usual, _NEVER_STRAY) if usual > 0 else -np.inf
        is_stray = closeness < min_closeness
        if count:  # a group that was asked for stays, however loose it is
            is_stray &= np.isin(groups, groups[~is_stray])
        return cls(points, _renumbered(np.where(is_stray, STRAY, groups)), min_closeness)

    def with_own_groups(self, is_frequent: Bools) -> Self:
        """Give a group of its own to each frequent point that has not been found to have one."""
        is_alone = is_frequent & (
            (self.groups == STRAY) | (len(self.points) < MIN_POINTS_TO_CHOOSE)
        )
        groups = np.where(is_alone, self.count + np.arange(len(self.points)), self.groups)
        return replace(self, groups=_renumbered(groups))

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    def centres(self) -> Floats:
        """Return the `[groups, width]` directions of the groups' means."""
        return l2_normalize(_sums(self.points, self.groups))

    def assign(self, points: Floats) -> Ints:
        """Return the group of each new point, by the votes of its neighbours."""
        neighbours = nearest(points, self.points, _neighbour_count(self.points))
        votes = np.zeros((len(points), self.count + 1))  # the last column is `STRAY`
        voters = np.arange(len(points))[:, None], self.groups[neighbours.indices]
        np.add.at(votes, voters, _rank_weights(neighbours))
        is_close = neighbours.similarities.mean(axis=1) >= self.min_closeness
        return np.where(is_close & votes[:, :-1].any(axis=1), votes[:, :-1].argmax(axis=1), STRAY)


def silhouette(points: Floats, groups: Ints) -> float:
    """Return the mean silhouette by cosine distance, of groups that are counted from 0.

    The mean cosine to a group is the dot product with its mean, so no pair of points is compared.
    """
    sizes, rows = np.bincount(groups), np.arange(len(points))
    if len(sizes) == 1:
        return 0.0
    totals = sizes - points @ _sums(points, groups).T
    within = totals[rows, groups] / np.maximum(sizes[groups] - 1, 1)
    totals[rows, groups] = np.inf
    between = (totals / sizes).min(axis=1)
    scores = (between - within) / np.maximum(np.maximum(between, within), 1e-6)
    return float(np.where(sizes[groups] > 1, scores, 0).mean())


def _renumbered(groups: Ints) -> Ints:
    numbers = np.searchsorted(np.unique(groups[groups != STRAY]), groups)
    return np.where(groups == STRAY, STRAY, numbers)


def _sums(points: Floats, groups: Ints) -> Floats:
    return np.stack([points[groups == group].sum(axis=0) for group in range(groups.max() + 1)])


def _neighbour_count(points: Floats) -> int:
    """Take more neighbours in a larger sample, so that its groups do not become ever finer."""
    usual = max(_USUAL_NEIGHBOURS, len(points) // _POINTS_PER_NEIGHBOUR)
    return min(usual, round(len(points) ** 0.5 / 1.5))


def _rank_weights(neighbours: Neighbours) -> Floats:
    return np.arange(1, neighbours.indices.shape[1] + 1) ** -0.5


def _diffusion_map(neighbours: Neighbours) -> Floats:
    """Place points close together if short random walks between neighbours join them."""
    size = len(neighbours.indices)
    links = neighbours.as_matrix(_rank_weights(neighbours), size)
    links = links + links.T
    scale = diags_array(links.sum(axis=1) ** -0.5)
    # A lazy walk has no negative eigenvalue. Unlike ARPACK, a block method finds every copy of a
    # repeated one, and each disconnected topic adds a copy.
    walk = (scale @ links @ scale + eye_array(size, dtype=np.float32)) / 2
    vectors, values, _ = randomized_svd(
        walk, min(_MAX_EIGENVECTORS, size), n_iter=_DIFFUSION_STEPS, random_state=0
    )
    diffused: Floats = vectors * np.maximum(values**_DIFFUSION_STEPS, _MIN_WEIGHT)
    return diffused


def _counts(size: int) -> list[int]:
    """List the counts to try. Tiny groups are not tried, since any texts form tight ones."""
    counts, most = [2], min(_MAX_CHOSEN_COUNT, max(size // _MIN_MEAN_SIZE, int(size**0.5)))
    while counts[-1] < most:
        counts.append(min(most, max(counts[-1] + 1, round(counts[-1] * _COUNT_RATIO))))
    return counts


def _k_means(diffused: Floats, count: int) -> Ints:
    """Return groups counted from 0. There are fewer than `count` if too many points are equal."""
    k_means = KMeans(count, n_init=int(np.clip(100 // count, 1, 5)), random_state=0)
    # With several threads, the order of its sums changes from run to run.
    with threadpool_limits(1, user_api="openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        groups = k_means.fit_predict(l2_normalize(diffused[:, : 2 * count]))
    return _renumbered(groups)
