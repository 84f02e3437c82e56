"""Pre-detection for `fused`: the candidates that `fused_scale` chooses from.

They are broad communities in the embedding, fine ones from the embedding and the edges, and those of the edges alone.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from coterie.methods.contingency import most_agreed
from coterie.methods.kmeans import centres_of, kmeans
from coterie.methods.modularity import as_level, compact, maximise
from coterie.methods.neighbour_graph import joint_graph, neighbour_graph
from coterie.methods.neighbours import nearest
from coterie.methods.predetection import shard_seeds
from coterie.methods.resolution import fit_communities
from coterie.methods.stage import Outputs, Shards, sharded

SAMPLES, SAMPLE_SIZE = 8, 4000
RESOLUTIONS = (0.62, 0.47, 0.35, 0.27)


class Sample(NamedTuple):
    nodes: np.ndarray
    graph: sparse.csr_array
    partitions: list[np.ndarray]


def _sample(seed: int, points: np.ndarray, neighbours: int, resolutions: list[float], device: str) -> Sample:
    size = min(SAMPLE_SIZE, len(points) - len(points) // 8)
    nodes = np.sort(np.random.default_rng(seed).choice(len(points), size, replace=False))
    graph = neighbour_graph(points[nodes], neighbours, seed, device)
    level = as_level(graph)
    return Sample(nodes, graph, [maximise(level, resolution, seed, passes=1) for resolution in resolutions])


def predetect_shard(
    shard: tuple[str, int], adjacency: sparse.csr_array, points: np.ndarray, plan: dict[str, Any]
) -> Sample | np.ndarray:
    (kind, seed), device = shard, plan["device"]
    if kind == "sample":
        return _sample(seed, points, plan["neighbours"], plan["resolutions"], device)
    if kind == "given":
        return compact(kmeans(points, plan["k"], seed, device=device).labels)
    graph = adjacency if kind == "edges" else joint_graph(adjacency, points, plan["trust"], seed, device)
    return fit_communities(as_level(graph), seed)


def _most_typical(points: np.ndarray, samples: list[Sample]) -> tuple[Sample, np.ndarray, np.ndarray]:
    """Of all samples and resolutions, the partition that agrees most with the others, and its centres."""
    options = [(sample, labels) for sample in samples for labels in sample.partitions]
    options = [option for option in options if option[1].any()] or options
    centres = [centres_of(points[sample.nodes], labels, labels.max() + 1) for sample, labels in options]
    probe = points[samples[0].nodes]
    best = most_agreed([nearest(probe, each, 1)[0][:, 0] for each in centres])[0]
    return *options[best], centres[best]


def gather(points: np.ndarray, kinds: list[str], results: list[Any], plan: dict[str, Any]) -> Outputs:
    """`sampled` has the broad labels of the nodes of `graph`, to train on, and -1 for all others."""
    samples = [result for result in results if isinstance(result, Sample)]
    found = {kind: result for kind, result in zip(kinds, results, strict=True) if kind != "sample"}
    if plan["k"]:
        sample, broad = samples[0], found.pop("given")
        partition = broad[sample.nodes]
        # Training pulls whole neighbourhoods together, which would blur communities that are smaller.
        if np.bincount(partition, minlength=plan["k"]).min() < plan["neighbours"]:
            return found | {"broad": broad}
    else:
        sample, partition, centres = _most_typical(points, samples)
        broad = compact(nearest(points, centres, 1)[0][:, 0])
    sampled = np.full(len(points), -1, np.int32)
    sampled[sample.nodes] = partition
    return found | {"broad": broad, "sampled": sampled, "graph": sample.graph}


@sharded
def predetect(
    shards: Shards, adjacency: Any, points: Any, *, rivals: list[str], seed: int, **plan: Any
) -> Outputs:
    """`rivals` names the candidates, of `fine` and `edges`, that are wanted beside the broad one."""
    whole, *seeds = shard_seeds(seed, SAMPLES + 1)
    jobs = [(kind, whole) for kind in (["given", *rivals] if plan["k"] else rivals)]
    jobs += [("sample", each) for each in seeds[: 1 if plan["k"] else SAMPLES]]
    results = shards.map(predetect_shard, jobs, adjacency, points, plan)
    return shards.call(gather, points, [kind for kind, _ in jobs], results, plan)
