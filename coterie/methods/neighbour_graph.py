"""Graphs that link each point of an embedding to its nearest others."""

import numpy as np
from scipy import sparse

from coterie.methods.knn import knn

JOINT_NEIGHBOURS = 10


def neighbour_graph(points: np.ndarray, count: int, seed: int, device: str) -> sparse.csr_array:
    """Weight 2 where two points choose each other, and 1 where only one does."""
    found = knn(points, count, seed, device)[0]
    indptr = np.arange(len(points) + 1, dtype=np.int32) * found.shape[1]
    near = sparse.csr_array(
        (np.ones(found.size, np.float32), found.ravel(), indptr), shape=(len(points),) * 2
    )
    near.sort_indices()
    return near + near.T


def joint_graph(
    adjacency: sparse.csr_array, points: np.ndarray, weight: float, seed: int, device: str
) -> sparse.csr_array:
    """The input graph plus the points' neighbour graph, at `weight` times the input's total weight."""
    near = neighbour_graph(points, JOINT_NEIGHBOURS, seed, device)
    near.data *= weight * adjacency.nnz / near.data.sum(dtype=np.float64)
    return adjacency + near
