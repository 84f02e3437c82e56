"""`umm`: parameter-free convolution, a semantic and a structural encoder, then K-means."""

import numpy as np
from pydantic import Field

from coterie.methods.kmeans import kmeans
from coterie.methods.modularity import compact
from coterie.methods.predetection import predetect
from coterie.methods.propagation import convolve
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.methods.svd_features import project
from coterie.methods.umm_semantics import encode_semantics, encode_with_umap_learn, link_neighbours
from coterie.methods.umm_structure import encode_structure
from coterie.settings import Model


class Options(Model):
    resolution: float = Field(1.0, gt=0, description="Louvain's resolution, where pre-detection supplies k")
    dimensions: int | None = Field(
        None, ge=1, le=4096, description="the rank of the SVD (the paper's d); unset, 2k within 4 to 64"
    )
    propagation: bool = Field(True, description="run the parameter-free convolution (PFGC)")
    rounds: int = Field(10, ge=1, le=1000, description="rounds of convolution (the paper's k)")
    self_weight: float = Field(0.5, ge=0, le=1, description="the share that a node keeps in a round (Eq. 7)")
    centring: float = Field(0.5, ge=0, le=1, description="the share of the mean that a round removes (λ)")
    semantic: bool = Field(True, description="run the semantic encoder (UMAP)")
    umap_learn: bool = Field(False, description="run UMAP with umap-learn itself, which is far slower")
    semantic_dimensions: int | None = Field(
        None, ge=1, le=256, description="UMAP's dimensions (the paper's n); unset, the SVD's rank up to 16"
    )
    neighbours: int = Field(15, ge=2, le=200, description="the size of UMAP's neighbourhoods")
    min_distance: float = Field(0.1, ge=0, le=1, description="how closely UMAP packs points")
    learning_rate: float = Field(0.1, gt=0, le=10, description="UMAP's first learning rate")
    epochs: int | None = Field(
        None, ge=1, le=100_000, description="UMAP's epochs; unset, 500 up to 10,000 nodes and 200 beyond"
    )
    structural: bool = Field(True, description="run the structural encoder")
    structural_rounds: int = Field(10, ge=1, le=10_000, description="rounds of Eq. 11 (the paper's i)")
    alpha: float = Field(0.1, ge=0, le=1000, description="the pull of neighbours (Eq. 11)")
    beta: float = Field(0.01, ge=0, le=1000, description="the push of negative samples (Eq. 11)")
    threshold: float = Field(0.0, ge=0, le=1000, description="the distance at which the pull ends (ξ)")
    negatives: int = Field(5, ge=0, le=100, description="negative samples for each node in a round of Eq. 11")
    starts: int | None = Field(
        None, ge=1, le=1000, description="K-means starts; unset, 10 up to k = 200, falling to 1 above 1000"
    )


def assign(embedding: np.ndarray, *, k: int, starts: int, seed: int, device: str) -> Outputs:
    labels = compact(kmeans(embedding, k, seed, starts, device).labels)
    return {"labels": labels, "communities": int(labels.max()) + 1}


def solve(run: Runner, problem: Problem, options: Options) -> Solution:
    adjacency, seed, device, k, notices = problem.adjacency, problem.seed, problem.device, problem.k, []
    if k is None:
        found = run(predetect, adjacency, resolution=options.resolution, seed=seed)
        k = run(count_communities, found["labels"])["communities"]
        notices.append(f"Louvain pre-detection set k to {k}.")
    signal = adjacency if problem.features is None else problem.features
    points = run(project, signal, rank=options.dimensions or min(max(2 * k, 4), 64), seed=seed)["projected"]
    columns = points.shape[1]
    if options.propagation:
        read = options.model_dump(include={"rounds", "self_weight", "centring"})
        points = run(convolve, adjacency, points, columns=columns, device=device, **read)["propagated"]
    if options.semantic:
        layout = options.model_dump(include={"min_distance", "learning_rate"}) | {
            "dimensions": options.semantic_dimensions or min(columns, 16),
            "epochs": options.epochs or (500 if problem.nodes <= 10_000 else 200),
            "seed": seed,
        }
        # umap-learn needs a full neighbourhood, and more points than dimensions for its start.
        if options.umap_learn and problem.nodes > max(options.neighbours, layout["dimensions"] + 2):
            points = run(encode_with_umap_learn, points, neighbours=options.neighbours, **layout)["embedding"]
        else:
            links = run(link_neighbours, points, neighbours=options.neighbours, seed=seed, device=device)[
                "links"
            ]
            points = run(encode_semantics, points, links, **layout)["embedding"]
    if options.structural:
        read = options.model_dump(include={"alpha", "beta", "threshold", "negatives"})
        rounds = options.structural_rounds
        points = run(encode_structure, adjacency, points, rounds=rounds, seed=seed, **read)["embedding"]
    starts = options.starts or min(max(2000 // k, 1), 10)
    found = run(assign, points, k=k, starts=starts, seed=seed, device=device)
    if found["communities"] < k:
        notices.append(
            f"The embedding tells only {found['communities']} groups of nodes apart, fewer than k."
        )
    return Solution(found["labels"], points, notices=tuple(notices))


def count_communities(labels: np.ndarray) -> Outputs:
    """Louvain leaves each isolated node alone, which says nothing about k."""
    return {"communities": max(1, int(np.count_nonzero(np.bincount(labels) > 1)))}
