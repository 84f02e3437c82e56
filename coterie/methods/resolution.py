"""Finds the scale of a graph's communities: the one at which they describe its edges in the fewest nats.

The model is a degree-corrected planted partition, with a density for each community and one between them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, rel_entr

from coterie.methods.modularity import (
    LEIDEN_PASSES,
    Level,
    Mixing,
    aggregate,
    as_level,
    compact,
    maximise,
    node_weights,
    split_disconnected,
    unsigned,
)
from coterie.methods.stage import Outputs

MAX_REFITS = 5
STEP, LOWEST_RESOLUTION = 2**0.5, 0.1


class Census(NamedTuple):
    """Per community: its connected nodes, and the edges inside it as they are and as chance would have them."""

    sizes: np.ndarray
    inside: np.ndarray
    volumes: np.ndarray
    """Half the sum of the degrees, so that these add up to the number of edges."""

    @classmethod
    def of(cls, level: Level, labels: np.ndarray) -> "Census":
        degrees, inside = node_weights(level, labels)
        unit = len(level.indices) / 2 / degrees.sum()
        return cls(*(np.bincount(labels, each) for each in (degrees > 0, inside * unit, degrees * unit)))

    @property
    def expected(self) -> np.ndarray:
        return self.volumes**2 / self.volumes.sum()

    @property
    def mixing(self) -> Mixing:
        edges = self.volumes.sum()
        return Mixing(self.inside.sum() / edges, self.expected.sum() / edges)

    def saving(self) -> float:
        """The nats that these communities save in describing the edges, less the nats that they cost."""
        edges, sizes = self.volumes.sum(), self.sizes[self.sizes > 0]
        nodes, count = sizes.sum(), len(sizes)
        between = np.maximum([edges - self.inside.sum(), edges - self.expected.sum()], [0, 1e-9])
        gain = rel_entr(self.inside, self.expected).sum() + rel_entr(*between)
        assignments = gammaln(nodes + 1) - gammaln(sizes + 1).sum() - gammaln(count + 1)
        size_lists = gammaln(nodes) - gammaln(count) - gammaln(nodes - count + 1)
        return float(gain - assignments - size_lists - np.log1p(self.inside).sum() / 2)

    def saving_above(self, modularity: float) -> float:
        """One community that swallows nearly everything is cheap to describe, and tells nobody anything."""
        return self.saving() if self.mixing.modularity() >= modularity - 1e-9 else -np.inf

    def worths(self, background: float) -> np.ndarray:
        """Each community's own part in `saving`, while the density between communities is held fixed."""
        expected = self.expected * background
        return (
            rel_entr(self.inside, expected)
            - self.inside
            + expected
            + gammaln(self.sizes + 1)
            - np.log1p(self.inside) / 2
        )


class _Mergers:
    """The ways to merge some fine communities, tried on their small graph at next to no cost."""

    def __init__(self, level: Level, labels: np.ndarray) -> None:
        self.fine = Census.of(level, labels)
        self.groups = aggregate(level, unsigned(labels), len(self.fine.sizes))
        self.unit = self.fine.volumes.sum() / self.groups.degrees.sum()

    def census(self, merged: np.ndarray) -> Census:
        inside = self.fine.inside + node_weights(self.groups, merged)[1] * self.unit
        return Census(*(np.bincount(merged, each) for each in (self.fine.sizes, inside, self.fine.volumes)))

    def ladder(self, resolution: float) -> Iterator[np.ndarray]:
        """Ever coarser partitions, each made of whole communities of the one before."""
        merged, level = np.arange(len(self.fine.sizes), dtype=np.int32), self.groups
        yield merged
        while (resolution := resolution / STEP) > LOWEST_RESOLUTION:
            step = maximise(level, resolution, 0, passes=1)
            if step.max() + 1 < len(step):
                merged, level = step[merged], aggregate(level, unsigned(step), int(step.max()) + 1)
                yield merged

    def best_cut(self, ladder: list[np.ndarray], shares: Mixing) -> np.ndarray:
        """Take each branch from its own best rung. No one resolution suits both large and small communities."""
        background = max(1 - shares.inside, 1e-9) / max(1 - shares.expected, 1e-9)
        cut, credit = ladder[0].astype(np.int64), self.fine.worths(background)
        for number, merged in enumerate(ladder[1:], 1):
            worths = self.census(merged).worths(background)
            better = (worths > np.bincount(merged, credit) + 1e-6)[merged]
            cut = np.where(better, number * len(cut) + merged, cut)
            credit = np.where(better, (worths / np.bincount(merged))[merged], credit)
        return compact(cut)

    def best(self, resolution: float, least_modularity: float) -> np.ndarray:
        def saving(merged: np.ndarray) -> float:
            return self.census(merged).saving_above(least_modularity)

        ladder = list(self.ladder(resolution))
        rung = max(ladder, key=saving)
        return max(rung, self.best_cut(ladder, self.census(rung).mixing), key=saving)


def _climb(level: Level, seed: int) -> tuple[np.ndarray, float, float]:
    """Communities at the resolution that Newman's fit settles on, that resolution, and the plain modularity."""
    resolution, labels = 1.0, maximise(level, 1.0, seed)
    shares = first = Census.of(level, labels).mixing
    for _ in range(MAX_REFITS):
        if shares.fitted_resolution() < 1.15 * resolution:
            break
        resolution = shares.fitted_resolution()
        labels = maximise(level, resolution, seed)
        shares = Census.of(level, labels).mixing
    return (
        maximise(level, resolution, seed, passes=LEIDEN_PASSES, start=labels),
        resolution,
        first.modularity(),
    )


def merge_communities(level: Level, labels: np.ndarray) -> np.ndarray:
    """These labels, with communities merged wherever that describes the edges in fewer nats."""
    mergers = _Mergers(level, labels)
    shares = mergers.fine.mixing
    return mergers.best(shares.fitted_resolution() * STEP**2, shares.modularity() / 2)[labels]


def fit_communities(level: Level, seed: int) -> np.ndarray:
    labels, resolution, modularity = _climb(level, seed)
    mergers = _Mergers(level, labels)
    least = min(modularity / 2, mergers.fine.mixing.modularity())
    best = mergers.best(resolution, least)
    found = split_disconnected(level, best[labels])
    if (lower := mergers.census(best).mixing.fitted_resolution()) * STEP > resolution:
        return found
    # Merging keeps every node that the finer communities had wrong, so let nodes move at the scale found.
    options = [
        found,
        *(maximise(level, lower, seed, passes=LEIDEN_PASSES, start=start) for start in (found, None)),
    ]
    return max(options, key=lambda labels: Census.of(level, labels).saving_above(least))


def fit_partition(adjacency: sparse.csr_array, *, seed: int) -> Outputs:
    return {"labels": fit_communities(as_level(adjacency), seed)}
