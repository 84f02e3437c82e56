"""Passes community ids on from one version to the next."""

from typing import NamedTuple

import numpy as np

# An id passes on only if the shared nodes are this much of the smaller of the two communities.
MIN_OVERLAP = 0.3


class Overlaps(NamedTuple):
    """The pairs of an earlier and a later community that share nodes, the largest overlap first."""

    earlier: np.ndarray
    later: np.ndarray
    nodes: np.ndarray


def overlaps(earlier: np.ndarray, later: np.ndarray) -> Overlaps:
    """`earlier` is -1 for a node that is new."""
    known, bound = earlier >= 0, int(later.max(initial=0)) + 1
    pairs, nodes = np.unique(earlier[known].astype(np.int64) * bound + later[known], return_counts=True)
    order = np.argsort(-nodes, kind="stable")
    return Overlaps(pairs[order] // bound, pairs[order] % bound, nodes[order])


def inherit(earlier: np.ndarray, labels: np.ndarray, earlier_sizes: dict[int, int]) -> np.ndarray:
    """The earlier id that each label takes over, or -1."""
    sizes = np.bincount(labels).tolist()
    heirs, taken = [-1] * len(sizes), set()
    for old, label, nodes in zip(*(column.tolist() for column in overlaps(earlier, labels)), strict=True):
        if (
            heirs[label] < 0
            and old not in taken
            and nodes >= MIN_OVERLAP * min(earlier_sizes[old], sizes[label])
        ):
            heirs[label] = old
            taken.add(old)
    return np.array(heirs, np.int64)


def sizes_of(ids: np.ndarray) -> dict[int, int]:
    return dict(zip(*(column.tolist() for column in np.unique(ids, return_counts=True)), strict=True))


def assign_ids(
    labels: np.ndarray, earlier: np.ndarray | None, earlier_sizes: dict[int, int], next_id: int
) -> tuple[np.ndarray, int]:
    """Each node's id, and the next id that was never used. New ids go out in order of size."""
    sizes = np.bincount(labels)
    ids = np.full(len(sizes), -1, np.int64) if earlier is None else inherit(earlier, labels, earlier_sizes)
    newcomers = np.flatnonzero((ids < 0) & (sizes > 0))
    ids[newcomers[np.argsort(-sizes[newcomers], kind="stable")]] = next_id + np.arange(len(newcomers))
    return ids[labels], next_id + len(newcomers)
