"""Louvain pre-detection: a fixed number of seeded runs, of which the most typical one is kept."""

from typing import Any

import numpy as np
from scipy import sparse

from coterie.methods.contingency import most_agreed
from coterie.methods.modularity import as_level, maximise
from coterie.methods.stage import Outputs, Shards, sharded

RUNS = 5


def shard_seeds(seed: int, count: int) -> list[int]:
    return np.random.SeedSequence(seed).generate_state(count).tolist()


def predetect_shard(seed: int, adjacency: sparse.csr_array, resolution: float) -> np.ndarray:
    return maximise(as_level(adjacency), resolution, seed)


def keep_typical(partitions: list[np.ndarray]) -> Outputs:
    best, agreement = most_agreed(partitions)
    return {
        "labels": partitions[best],
        "communities": int(partitions[best].max()) + 1,
        "agreement": agreement,
    }


@sharded
def predetect(shards: Shards, adjacency: Any, *, resolution: float, seed: int) -> Outputs:
    return shards.call(
        keep_typical, shards.map(predetect_shard, shard_seeds(seed, RUNS), adjacency, resolution)
    )
