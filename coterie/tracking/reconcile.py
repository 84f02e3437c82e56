"""Reruns: start from the earlier labels, and take over from a fresh solution only what is really better.

Every move has a case for it (ties to the new community, and what chance expects in the old one) and a case
against it (the reverse). Their difference is the gain in modularity. A node or group leaves its earlier
community only if the case for is `1 + inertia` times the case against.
"""

import numpy as np
from numba import njit
from scipy import sparse

from coterie.methods.louvain_kernels import MIN_GAIN, tally
from coterie.methods.modularity import (
    Level,
    aggregate,
    as_level,
    compact,
    mixing,
    split_disconnected,
    unsigned,
)
from coterie.methods.neighbour_graph import joint_graph
from coterie.methods.stage import Outputs
from coterie.tracking.ids import inherit, sizes_of

FREE = -1
# Tried in turn, until the result is near enough to the fresh solution.
INERTIAS = (1.0, 0.5, 0.25, 0.1, 0.0)
# How far the modularity may lie below a fresh solution's. Embeddings vary more from seed to seed.
SHORTFALL, SHORTFALL_WITH_EMBEDDING = 0.01, 0.05
# A group whose ties and features changed by less than this share needs far stronger reasons to move.
UPHEAVAL, CALM_INERTIA = 0.1, 8.0


@njit(nogil=True, cache=True)
def _settle(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    labels: np.ndarray,
    targets: np.ndarray,
    inertia: np.ndarray,
    waiting: np.ndarray,
    penalty: float,
) -> None:
    """Move the waiting nodes, and then their neighbours, each to its target or, if FREE, wherever is best."""
    bound = max(labels.max(), targets.max()) + 1
    volumes, ties, seen = np.zeros(bound), np.zeros(bound), np.empty(bound + 1, np.uint32)
    for node, label in enumerate(labels):
        volumes[label] += degrees[node]
    homes = labels.copy()
    while waiting.any():
        for node in np.flatnonzero(waiting):
            waiting[node] = False
            count = tally(node, indptr, indices, weights, labels, ties, seen, 0)
            here, price = np.int64(labels[node]), penalty * degrees[node]
            best = targets[node]
            if best == FREE:
                best, best_gain = here, -np.inf
                for community in seen[:count]:
                    if community != here and ties[community] - price * volumes[community] > best_gain:
                        best, best_gain = community, ties[community] - price * volumes[community]
            case_for = ties[best] + price * (volumes[here] - degrees[node])
            case_against = (ties[here] + price * volumes[best]) * (1 + inertia[node] * (here == homes[node]))
            for community in seen[:count]:
                ties[community] = 0
            if best != here and case_for > case_against + MIN_GAIN * degrees[node]:
                labels[node] = best
                volumes[here] -= degrees[node]
                volumes[best] += degrees[node]
                for neighbour in indices[indptr[node] : indptr[node + 1]]:
                    waiting[neighbour] = True


class _Rerun:
    """Earlier communities, cut into the pieces that a fresh solution would send elsewhere."""

    def __init__(
        self, level: Level, fresh: np.ndarray, earlier: np.ndarray, change: np.ndarray, resolution: float
    ) -> None:
        self.level, self.change, self.new = level, change, earlier < 0
        self.penalty = resolution / level.degrees.sum()
        homes = np.where(self.new, -1, np.unique(earlier, return_inverse=True)[1])
        heirs = inherit(homes, fresh, sizes_of(homes))
        self.first_unused = int(homes.max()) + 1
        heirs[heirs < 0] = self.first_unused + np.arange(np.count_nonzero(heirs < 0))
        self.targets = heirs[fresh]
        self.start = np.where(self.new, self.targets, homes)
        _, self.leaders, pieces = np.unique(
            homes * len(heirs) + fresh, return_index=True, return_inverse=True
        )
        self.pieces = unsigned(pieces)
        self.groups = aggregate(level, self.pieces, len(self.leaders))

    def attempt(self, inertia: float, everywhere: bool, openings: bool) -> np.ndarray:
        """Move whole pieces towards the fresh solution, and then single nodes wherever they fit."""
        labels, targets, new = (each[self.leaders] for each in (self.start, self.targets, self.new))
        sizes = np.bincount(self.pieces)
        calm = np.bincount(self.pieces, self.change) < UPHEAVAL * sizes
        reluctance = np.where(new, 0, np.where(calm & (not everywhere), CALM_INERTIA, inertia))
        if not openings:
            targets = np.where(targets >= self.first_unused, labels, targets)
        moved, waiting = labels.astype(np.uint32), np.ones(len(labels), np.bool_)
        _settle(*self.groups, moved, np.where(new, FREE, targets), reluctance, waiting, self.penalty)

        # A fresh community that only a minority of its members would found is noise.
        founders = np.bincount(targets, sizes * (moved == targets))
        stillborn = (targets >= self.first_unused) & (2 * founders < np.bincount(targets, sizes))[targets]
        nodes = np.where(stillborn & ~new, labels, moved).astype(np.uint32)[self.pieces]

        displaced = self.new | (nodes != self.start)
        waiting = displaced | (self.change > 0) | everywhere
        anywhere = np.full(len(nodes), FREE, np.int64)
        _settle(*self.level, nodes, anywhere, np.where(displaced, 0, inertia), waiting, self.penalty)
        return nodes


def reconcile(
    adjacency: sparse.csr_array,
    fresh: np.ndarray,
    embedding: np.ndarray | None,
    earlier: np.ndarray,
    change: np.ndarray,
    *,
    resolution: float | None,
    connected: bool,
    fixed_count: bool,
    seed: int,
    device: str,
) -> Outputs:
    """`earlier` is each node's earlier id or -1, and `change` the share of its ties or features that changed."""
    if (earlier >= 0).all() and not change.any():
        return {"labels": compact(np.unique(earlier, return_inverse=True)[1])}
    if not adjacency.nnz or (earlier < 0).all():
        return {"labels": fresh}
    level = as_level(adjacency if embedding is None else joint_graph(adjacency, embedding, 1.0, seed, device))
    yardstick = mixing(level, fresh)
    resolution = resolution or yardstick.fitted_resolution()
    best = yardstick.modularity(resolution)
    enough = best - abs(best) * (SHORTFALL if embedding is None else SHORTFALL_WITH_EMBEDDING)

    rerun = _Rerun(level, fresh, earlier, change, resolution)
    for inertia, everywhere in [(INERTIAS[0], False), *((each, True) for each in INERTIAS)]:
        for openings in (True, False) if fixed_count else (True,):
            labels = rerun.attempt(inertia, everywhere, openings)
            labels = split_disconnected(level, labels) if connected else compact(labels)
            right_count = not fixed_count or labels.max() == fresh.max()
            if right_count and mixing(level, labels).modularity(resolution) >= enough:
                return {"labels": labels}
    return {"labels": fresh}
