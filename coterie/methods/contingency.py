"""How two partitions overlap. The table is sparse, so its cost never grows with the number of communities."""

import numpy as np
from scipy import sparse


def contingency(first: np.ndarray, second: np.ndarray) -> sparse.csr_array:
    """How many nodes have each pair of labels."""
    shape = (int(first.max()) + 1, int(second.max()) + 1)
    return sparse.csr_array((np.ones(len(first), np.int64), (first, second)), shape=shape)


def pair_counts(table: sparse.csr_array) -> tuple[int, int, int, int]:
    """The pairs of nodes that are together in both partitions, in the first, in the second, and all pairs."""
    both, first, second, every = (
        int((counts * (counts - 1) // 2).sum())
        for counts in (table.data, table.sum(axis=1), table.sum(axis=0), table.data.sum(keepdims=True))
    )
    return both, first, second, every


def adjusted_rand(table: sparse.csr_array) -> float:
    both, first, second, every = pair_counts(table)
    if both == first == second:
        return 1.0
    return 2 * (both * every - first * second) / ((first + second) * every - 2 * first * second)


def most_agreed(partitions: list[np.ndarray]) -> tuple[int, float]:
    """The partition that agrees most with the others, and its mean adjusted Rand index with them."""
    agreement = np.zeros(len(partitions))
    for later, partition in enumerate(partitions):
        for earlier in range(later):
            agreement[[earlier, later]] += adjusted_rand(contingency(partitions[earlier], partition))
    best = int(agreement.argmax())
    return best, float(agreement[best] / (len(partitions) - 1)) if len(partitions) > 1 else 1.0
