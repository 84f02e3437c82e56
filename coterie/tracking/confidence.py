"""How firmly each node belongs to its community."""

import numpy as np
from numba import njit
from scipy import sparse

from coterie.methods.margins import margins
from coterie.methods.parallel import blocks, map_blocks

ROUNDS = 3


@njit(nogil=True, cache=True)
def _gather_support(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    own: np.ndarray,
    support: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    gathered = np.empty(stop - start, np.float32)
    for node in range(start, stop):
        total, degree = np.float64(own[node]), 1.0
        for edge in range(indptr[node], indptr[node + 1]):
            neighbour = np.uint32(indices[edge])
            total += weights[edge] * support[neighbour] * (labels[neighbour] == labels[node])
            degree += weights[edge]
        gathered[node - start] = total / degree
    return gathered


def confidence(adjacency: sparse.csr_array, labels: np.ndarray, embedding: np.ndarray | None) -> np.ndarray:
    """A score from 0 to 1: the node's own evidence, averaged with that of its neighbours in its community.

    Neighbours elsewhere count as 0. Own evidence is the margin in the embedding, if there is one.
    """
    size = len(labels)
    own = np.full(size, 0.5, np.float32) if embedding is None else margins(embedding, labels)
    support = np.ones(size, np.float32) if embedding is None else own
    graph = (adjacency.indptr, adjacency.indices, adjacency.data, labels, own)

    def gather(support: np.ndarray) -> np.ndarray:
        parts = blocks(size, 65536)
        return np.concatenate(
            map_blocks(lambda part: _gather_support(*graph, support, part.start, part.stop), parts)
        )

    for _ in range(ROUNDS):
        support = gather(support)
    return support
