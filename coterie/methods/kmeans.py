"""K-means: greedy k-means++ starts and Lloyd's iterations."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from coterie.methods.linear import multiply, row_squares
from coterie.methods.neighbours import nearest
from coterie.methods.parallel import map_blocks


class Clusters(NamedTuple):
    labels: np.ndarray
    centres: np.ndarray
    inertia: float


def averaging_matrix(labels: np.ndarray, count: int) -> sparse.csr_array:
    """The matrix that turns points into the mean of each community. Negative labels are left out."""
    members = np.flatnonzero(labels >= 0).astype(np.int32)
    shares = (1 / np.bincount(labels[members], minlength=count).clip(1)).astype(np.float32)
    return sparse.csr_array((shares[labels[members]], (labels[members], members)), shape=(count, len(labels)))


def centres_of(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    return multiply(averaging_matrix(labels, count), points)


def lloyd(points: np.ndarray, centres: np.ndarray, iterations: int = 100, device: str = "cpu") -> Clusters:
    """K-means from the given centres, until under one point in a thousand moves."""
    labels = np.full(len(points), -1, np.int32)
    for _ in range(iterations):
        found, squares = (column[:, 0] for column in nearest(points, centres, 1, device))
        _fill_empty(found, squares, len(centres))
        moved, labels = np.count_nonzero(found != labels), found
        centres = centres_of(points, labels, len(centres))
        if moved * 1000 < len(points):
            break
    return Clusters(labels, centres, float(squares.sum(dtype=np.float64)))


def _fill_empty(labels: np.ndarray, squares: np.ndarray, count: int) -> None:
    """Give each empty cluster the point that lies farthest from its centre, if any lies off it."""
    empty = np.flatnonzero(np.bincount(labels, minlength=count) == 0)
    if len(empty):
        farthest = np.argsort(-squares, kind="stable")[: len(empty)]
        farthest = farthest[squares[farthest] > 1e-6]
        labels[farthest] = empty[: len(farthest)]


def plus_plus(points: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007)."""
    norms, trials = row_squares(points), 2 + int(np.log(k))
    chosen = [random.integers(len(points))]
    closest = row_squares(points - points[chosen[0]])
    for _ in range(1, k):
        cumulative = np.cumsum(closest, dtype=np.float64)
        drawn = np.searchsorted(cumulative, random.random(trials) * cumulative[-1])
        squares = np.clip(norms[drawn, None] - 2 * points[drawn] @ points.T + norms, 0, closest)
        best = squares.sum(axis=1).argmin()
        chosen.append(drawn[best])
        closest = squares[best]
    return points[chosen]


def kmeans(points: np.ndarray, k: int, seed: int, starts: int = 10, device: str = "cpu") -> Clusters:
    """The best of several starts. Fewer than k labels occur only if there are fewer distinct points."""
    generators = np.random.default_rng(seed).spawn(starts)
    tries = map_blocks(lambda random: lloyd(points, plus_plus(points, k, random), device=device), generators)
    return min(tries, key=lambda clusters: clusters.inertia)
