"""Tells whether a graph has more community structure than a random graph with the same degrees."""

import numpy as np
from scipy import sparse

from coterie.methods.modularity import Level, as_level, compact, maximise, mixing
from coterie.methods.resolution import Census
from coterie.methods.stage import Outputs

NO_STRUCTURE = (
    "This graph has no more community structure than chance: a random graph with the same degrees divides "
    "as well. Do not read meaning into these labels unless the features alone justify them."
)
MAX_TRIALS, EDGES_IN_ALL_TRIALS = 12, 100_000
MARGIN, DEVIATIONS = 0.02, 3


def _rewired(adjacency: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """Each edge keeps its weight and one end, and takes the other end of a random edge."""
    edges = sparse.triu(adjacency, format="coo")
    ends = random.permutation(np.concatenate(edges.coords)).reshape(2, -1)
    for _ in range(8):
        # Loops and repeats would make the random graph easier to divide than a real, simple one.
        pairs = ends.min(axis=0).astype(np.int64) * adjacency.shape[0] + ends.max(axis=0)
        order = np.argsort(pairs, kind="stable")
        faulty = np.union1d(np.flatnonzero(ends[0] == ends[1]), order[1:][np.diff(pairs[order]) == 0])
        if len(faulty) * 200 < len(pairs):
            break
        redrawn = np.union1d(faulty, random.choice(len(pairs), len(faulty)))
        ends[:, redrawn] = random.permutation(ends[:, redrawn].ravel()).reshape(2, -1)
    proper = ends[0] != ends[1]
    half = sparse.csr_array((edges.data[proper], tuple(ends[:, proper])), shape=adjacency.shape)
    return half + half.T


def _compresses(level: Level, labels: np.ndarray) -> bool:
    if len(level.indices) <= 2 * len(labels):
        return False
    # Heavy weights would count as evidence that no edge gives, so only the edges themselves count here.
    if level.weights.max() > 1:
        level = level._replace(weights=np.ones_like(level.weights))
    return Census.of(level, compact(labels)).saving() > 0


def check_structure(adjacency: sparse.csr_array, labels: np.ndarray | None, *, seed: int) -> Outputs:
    """Labels that compress the graph prove its structure. Failing that, rewired copies decide."""
    level = as_level(adjacency)
    if (labels is not None and _compresses(level, labels)) or _compresses(
        level, found := maximise(level, 1.0, seed)
    ):
        return {"structured": True}
    random, trials = (
        np.random.default_rng(seed),
        np.clip(2 * EDGES_IN_ALL_TRIALS // adjacency.nnz, 1, MAX_TRIALS),
    )
    copies = (as_level(_rewired(adjacency, random)) for _ in range(trials))
    by_chance = [mixing(copy, maximise(copy, 1.0, seed)).modularity() for copy in copies]
    bar = np.mean(by_chance) + max(MARGIN, DEVIATIONS * float(np.std(by_chance)))
    return {"structured": bool(mixing(level, found).modularity() > bar)}
