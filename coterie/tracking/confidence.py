"""How firmly each node belongs to its community."""

import numpy as np
from numba import njit
from scipy import sparse

from coterie.methods.kmeans import centres_of
from coterie.methods.margins import margins, squares_to_centres
from coterie.methods.parallel import blocks, map_blocks

ROUNDS = 4
# In edges of mean weight: what a node's place in the embedding counts for, or else the lack of one.
OWN_WEIGHT, DOUBT = 2.0, 0.3


@njit(nogil=True, cache=True)
def _gather_support(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    own: np.ndarray,
    own_weight: float,
    support: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    gathered = np.empty(stop - start, np.float32)
    for node in range(start, stop):
        total, degree = own[node] * own_weight, own_weight
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbour = np.uint32(indices[edge])
            total += weights[edge] * support[neighbour] * (labels[neighbour] == labels[node])
            degree += weights[edge]
        gathered[node - start] = total / degree
    return gathered


def _own_evidence(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """High where a point is near its centre, both beside the other centres and beside the other points."""
    squares = squares_to_centres(points, labels, centres_of(points, labels, int(labels.max()) + 1))
    closeness = 1 / (1 + squares / max(2 * squares.mean(), 1e-12))
    return np.sqrt(closeness * (margins(points, labels) if labels.any() else 1)).astype(np.float32)


def confidence(adjacency: sparse.csr_array, labels: np.ndarray, embedding: np.ndarray | None) -> np.ndarray:
    """A score from 0 to 1: the node's own evidence, averaged with that of its neighbours in its community.

    Neighbours elsewhere count as 0. Without an embedding, this is the chance that a short walk stays inside.
    """
    size = len(labels)
    if embedding is None:
        own, own_weight, support = np.zeros(size, np.float32), DOUBT, np.ones(size, np.float32)
    else:
        own = _own_evidence(embedding, labels)
        own_weight, support = OWN_WEIGHT, own
    graph = (adjacency.indptr, adjacency.indices, adjacency.data, labels, own, own_weight)

    def gather(support: np.ndarray) -> np.ndarray:
        parts = blocks(size, 65536)
        return np.concatenate(
            map_blocks(lambda part: _gather_support(*graph, support, part.start, part.stop), parts)
        )

    for _ in range(ROUNDS):
        support = gather(support)
    return support
