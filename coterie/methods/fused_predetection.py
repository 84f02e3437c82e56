"""Pre-detection for `fused`: communities at a broad scale and at a fine one, and the choice between them.

Most networks have groups within groups, and then the broad ones are what people mean by communities. Where
many groups have no broader order, the fine ones are. The edges between fine communities tell which it is.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from coterie.methods.contingency import contingency, most_agreed
from coterie.methods.kmeans import centres_of, kmeans
from coterie.methods.margins import margins
from coterie.methods.modularity import LEIDEN_PASSES, aggregate, as_level, compact, maximise, mixing, unsigned
from coterie.methods.neighbour_graph import joint_graph, neighbour_graph
from coterie.methods.neighbours import nearest
from coterie.methods.predetection import shard_seeds
from coterie.methods.resolution import fit_communities
from coterie.methods.stage import Outputs, Shards, sharded

SAMPLES, SAMPLE_SIZE = 8, 4000
RESOLUTIONS = (0.62, 0.47, 0.35, 0.27)
# Broad communities are real if they have this modularity on the edges that run between fine ones.
NESTED = 0.12
# From this mean margin on, the embedding alone tells communities apart.
SEPARATED = 0.45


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
    shard: tuple[int, int], adjacency: sparse.csr_array, points: np.ndarray, plan: dict[str, Any]
) -> Sample | np.ndarray:
    """Shard 0 labels every node, at the fine scale or with the given k. Each other one labels a sample broadly."""
    (number, seed), device = shard, plan["device"]
    if number:
        return _sample(seed, points, plan["neighbours"], plan["resolutions"], device)
    if plan["k"]:
        return compact(kmeans(points, plan["k"], seed, device=device).labels)
    return fit_communities(as_level(joint_graph(adjacency, points, plan["trust"], seed, device)), seed)


def nestedness(adjacency: sparse.csr_array, fine: np.ndarray, broad: np.ndarray) -> float:
    """The modularity of the broad communities, on only those edges that run between fine ones."""
    between = aggregate(as_level(adjacency), unsigned(fine), int(fine.max()) + 1)
    return mixing(between, contingency(fine, broad).argmax(axis=1).astype(np.int32)).modularity()


def _most_typical(points: np.ndarray, samples: list[Sample]) -> tuple[Sample, np.ndarray, np.ndarray]:
    """Of all samples and resolutions, the partition that agrees most with the others, and its centres."""
    options = [(sample, labels) for sample in samples for labels in sample.partitions]
    options = [option for option in options if option[1].any()] or options
    centres = [centres_of(points[sample.nodes], labels, labels.max() + 1) for sample, labels in options]
    probe = points[samples[0].nodes]
    best = most_agreed([nearest(probe, each, 1)[0][:, 0] for each in centres])[0]
    return *options[best], centres[best]


def choose_scale(
    adjacency: sparse.csr_array, points: np.ndarray, results: list[Any], plan: dict[str, Any]
) -> Outputs:
    """`labels` is -1 outside the sample if the scale is broad. Only then is there a sample graph to train on."""
    whole, *samples = results
    if plan["k"]:
        sample, labels = samples[0], np.full(len(points), -1, np.int32)
        # Training pulls whole neighbourhoods together, which would blur communities that are smaller.
        if np.bincount(whole[sample.nodes], minlength=plan["k"]).min() < plan["neighbours"]:
            return {"scale": "given", "labels": whole, "separated": True}
        labels[sample.nodes] = whole[sample.nodes]
        return {"scale": "given", "labels": labels, "separated": True, "graph": sample.graph}
    sample, partition, centres = _most_typical(points, samples)
    broad = compact(nearest(points, centres, 1)[0][:, 0])
    fine_margin, broad_margin = (float(margins(points, labels).mean()) for labels in (whole, broad))
    stands_out = broad_margin > max(SEPARATED, fine_margin) + 0.15
    if plan["always_broad"] or stands_out or nestedness(adjacency, whole, broad) > NESTED:
        labels = np.full(len(points), -1, np.int32)
        labels[sample.nodes] = partition
        return {"scale": "broad", "labels": labels, "separated": True, "graph": sample.graph}
    return {"scale": "fine", "labels": whole, "separated": fine_margin >= SEPARATED}


@sharded
def predetect(shards: Shards, adjacency: Any, points: Any, *, seed: int, **plan: Any) -> Outputs:
    seeds = shard_seeds(seed, 2 if plan["k"] else SAMPLES + 1)
    results = shards.map(predetect_shard, enumerate(seeds), adjacency, points, plan)
    return shards.call(choose_scale, adjacency, points, results, plan)


def follow_edges(adjacency: sparse.csr_array, *, seed: int) -> Outputs:
    """The same choice of scale, by the edges alone."""
    level = as_level(adjacency)
    fine, broad = fit_communities(level, seed), maximise(level, 1.0, seed, passes=LEIDEN_PASSES)
    return {"labels": broad if nestedness(adjacency, fine, broad) > NESTED else fine}
