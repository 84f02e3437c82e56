"""Modularity, and its maximisation by Louvain (Blondel et al. 2008) and Leiden (Traag et al. 2019)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from coterie.methods import louvain_kernels as kernels
from coterie.methods.parallel import blocks, cores, map_blocks

EDGES_PER_BLOCK = 500_000
LEIDEN_PASSES = 2
BATCHED_FROM, BATCHES, MAX_BATCHED_SWEEPS, LANES = 6_000_000, 48, 12, 8


class Level(NamedTuple):
    """A graph whose nodes may be whole communities. Their inner weight shows only in `degrees`."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    degrees: np.ndarray


def _csr_parts(adjacency: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return (
        adjacency.indptr.astype(np.int64, copy=False),
        unsigned(adjacency.indices),
        adjacency.data.astype(np.float32, copy=False),
    )


def unsigned(numbers: np.ndarray) -> np.ndarray:
    return numbers.view(np.uint32) if numbers.dtype == np.int32 else numbers.astype(np.uint32, copy=False)


def as_level(adjacency: sparse.csr_array) -> Level:
    parts = _csr_parts(adjacency)
    return Level(*parts, kernels.sum_rows(parts[0], parts[2]))


def _row_blocks(rows: int, edges: int) -> list[slice]:
    return blocks(rows, max(rows // 16 + 1, rows * EDGES_PER_BLOCK // max(1, edges)))


def aggregate(level: Level, labels: np.ndarray, count: int) -> Level:
    """The graph with a node for each community."""
    starts, members = kernels.group(labels, count)
    rows = map_blocks(
        lambda part: kernels.link_groups(
            *level[:3], labels, count, starts[part.start : part.stop + 1], members
        ),
        _row_blocks(count, len(level.indices)),
    )
    lengths, indices, weights = (np.concatenate(parts) for parts in zip(*rows, strict=True))
    indptr = np.concatenate([[0], np.cumsum(lengths)])
    return Level(indptr, indices, weights, np.bincount(labels, level.degrees, count))


def _visiting_order(size: int, random: np.random.Generator) -> np.ndarray:
    """A random order, which on large graphs keeps runs of nodes together so that memory is read in sequence."""
    run = np.uint32(size // 4096 + 1)
    starts = random.permutation(np.arange(0, size, run, dtype=np.uint32))
    order = (starts[:, None] + np.arange(run, dtype=np.uint32)).ravel()
    return order[order < size]


def _sweep_in_batches(
    level: Level, labels: np.ndarray, order: np.ndarray, waiting: np.ndarray, penalty: float
) -> None:
    """The first, busiest sweeps over a large graph, on several cores. A batch's nodes all choose before any moves."""
    size = len(labels)
    volumes = np.bincount(labels, level.degrees, size)
    scratch = [
        (np.zeros(size, np.float32), np.empty(size + 1, np.uint32)) for _ in range(min(LANES, cores()))
    ]

    def propose(task: tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        nodes, (ties, seen) = task
        return kernels.propose(*level, labels, volumes, nodes, waiting, ties, seen, penalty)

    for _ in range(MAX_BATCHED_SWEEPS):
        if np.count_nonzero(waiting) * 20 < size:
            break
        for batch in blocks(size, size // BATCHES):
            nodes = order[batch][waiting[order[batch]]]
            waiting[nodes] = False
            proposals = map_blocks(propose, zip(np.array_split(nodes, len(scratch)), scratch, strict=True))
            kernels.accept(nodes, np.concatenate(proposals), level.degrees, labels, volumes)


def _move(level: Level, labels: np.ndarray, order: np.ndarray, penalty: float) -> None:
    waiting = np.ones(len(labels) + 1, np.bool_)
    if len(level.indices) >= BATCHED_FROM and len(labels) >= 100 * BATCHES:
        _sweep_in_batches(level, labels, order, waiting, penalty)
    kernels.move_nodes(*level, labels, order, waiting, penalty)


def split_into_parts(level: Level, labels: np.ndarray, order: np.ndarray, penalty: float) -> np.ndarray:
    """Leiden's refinement. Communities do not affect each other, so the number of cores cannot change it."""
    parts = np.arange(len(labels), dtype=np.uint32)
    count = min(LANES, cores(), len(level.indices) // EDGES_PER_BLOCK + 1)
    lanes = labels[order] % count
    map_blocks(
        lambda lane: kernels.grow_parts(*level, labels, order[lanes == lane], parts, penalty), range(count)
    )
    return parts


def _climb(
    level: Level, labels: np.ndarray, penalty: float, refine: bool, random: np.random.Generator
) -> np.ndarray:
    """Move nodes, aggregate, and repeat on the smaller graph until nothing merges."""
    path: list[tuple[np.ndarray, Level | None, np.ndarray]] = []
    while True:
        size = len(labels)
        order = _visiting_order(size, random)
        _move(level, labels, order, penalty)
        labels, communities = kernels.renumber(labels, size)
        if communities == size:
            break
        parts, count = labels, communities
        if refine:
            refined = kernels.renumber(split_into_parts(level, labels, order, penalty), size)
            if refined[1] < size:
                parts, count = refined
        # Louvain looks again at each level on the way back, except at the graph itself, which would cost most.
        path.append((parts, level if path and not refine else None, order))
        level, coarse = aggregate(level, parts, count), np.empty(count, np.uint32)
        coarse[parts] = labels
        labels = coarse
    for parts, finer, order in reversed(path):
        labels = labels[parts]
        if finer is not None:
            _move(finer, labels, order, penalty)
    return labels


def maximise(
    level: Level, resolution: float, seed: int, *, passes: int = 0, start: np.ndarray | None = None
) -> np.ndarray:
    """Louvain's communities or, with `passes` of 1 or more, Leiden's. `start` holds labels to begin from."""
    random = np.random.default_rng(seed)
    penalty = resolution / (float(level.degrees.sum()) or 1.0)
    labels = np.arange(len(level.degrees), dtype=np.uint32) if start is None else start.astype(np.uint32)
    for _ in range(max(1, passes)):
        labels = _climb(level, labels, penalty, passes > 0, random)
    return split_disconnected(level, labels) if passes else compact(labels)


def split_disconnected(level: Level, labels: np.ndarray) -> np.ndarray:
    return kernels.connected_parts(level.indptr, level.indices, unsigned(labels))


def compact(labels: np.ndarray) -> np.ndarray:
    """The same partition as int32, numbered from 0 in order of first appearance."""
    return kernels.renumber(unsigned(labels), int(labels.max()) + 1)[0].view(np.int32)


def node_weights(adjacency: sparse.csr_array | Level, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's degree, and the part of it that stays inside its community."""
    parts = adjacency[:3] if isinstance(adjacency, Level) else _csr_parts(adjacency)
    rows = map_blocks(
        lambda part: kernels.weigh_rows(*parts, unsigned(labels), part.start, part.stop),
        _row_blocks(len(labels), len(parts[1])),
    )
    return np.concatenate([row[0] for row in rows]), np.concatenate([row[1] for row in rows])


class Mixing(NamedTuple):
    """The share of a graph's weight that lies inside communities, and the share that chance would put there."""

    inside: float
    expected: float

    def modularity(self, resolution: float = 1.0) -> float:
        return self.inside - resolution * self.expected

    def fitted_resolution(self) -> float:
        """The resolution at which modularity is the likelihood of these communities (Newman 2016)."""
        if not 0 < self.expected < self.inside:
            return 1.0
        within = self.inside / self.expected
        between = max(1 - self.inside, 1e-9) / (1 - self.expected)
        return float((within - between) / np.log(within / between)) if within > between else 1.0


def mixing(adjacency: sparse.csr_array | Level, labels: np.ndarray) -> Mixing:
    degrees, inside = node_weights(adjacency, labels)
    if not (total := degrees.sum()):
        return Mixing(0.0, 0.0)
    return Mixing(float(inside.sum() / total), float(np.square(np.bincount(labels, degrees) / total).sum()))
