"""`softmod`: a GCN trained on soft modularity, around centres that Louvain finds."""

from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import softmax

from coterie.methods.devices import torch_on
from coterie.methods.kmeans import centres_of
from coterie.methods.linear import Matrix, multiply
from coterie.methods.predetection import predetect
from coterie.methods.stage import NO_CHECKPOINT, Checkpoint, Outputs, Problem, Runner, Solution
from coterie.methods.svd_features import in_range, project
from coterie.settings import Model

MOST_CENTRES = 512
SIZEABLE_SHARE = 0.1
DOUBLINGS = 10


class Options(Model):
    resolution: float = Field(0.3, gt=0, description="Louvain's resolution in pre-detection")
    filter_coefficient: float = Field(
        0.5, ge=-100, le=100, description="deviations above the mean size that a community needs (Eq. 6)"
    )
    centres: Literal["louvain", "kmeans"] = Field("louvain", description="what groups nodes into centres")
    svd_dimensions: int = Field(64, ge=1, le=4096, description="features made for a graph that has none")
    dimensions: int = Field(512, ge=1, le=4096, description="the width of each layer")
    depth: int = Field(1, ge=1, le=3, description="the number of GCN layers")
    delta: float = Field(30.0, gt=0, le=1e4, description="the sharpness of soft memberships (Eq. 10)")
    alpha: float = Field(0.001, gt=0, le=1e4, description="the weight of soft modularity (Eq. 15)")
    contrastive: Literal["none", "commdgi", "supcon", "magi"] = Field(
        "none", description="a contrastive loss to add (Eq. 16 to 18)"
    )
    beta: float = Field(0.001, ge=0, le=1e4, description="the weight of the contrastive loss (Eq. 19)")
    tau: float = Field(0.5, ge=0.05, le=100, description="the temperature of the MAGI loss (Eq. 18)")
    epochs: int = Field(300, ge=1, le=1_000_000, description="the number of training steps")
    learning_rate: float = Field(0.001, gt=0, le=1, description="Adam's learning rate")
    weight_decay: float = Field(0.005, ge=0, le=1, description="Adam's weight decay")


def filter_communities(labels: np.ndarray, *, coefficient: float | None, k: int | None) -> Outputs:
    """Number the communities that become centres from the largest down, and mark all other nodes -1.

    With a coefficient, those are the communities that pass Eq. 6. Without, they are the sizeable ones.
    """
    sizes = np.bincount(labels)
    if coefficient is None:
        threshold = max(2, SIZEABLE_SHARE * sizes.max())
    else:
        threshold = sizes.mean() + coefficient * sizes.std()
    passed = int(np.count_nonzero(sizes >= threshold))
    count = min(passed, k or MOST_CENTRES)
    numbers = np.full(len(sizes), -1, np.int32)
    numbers[np.argsort(-sizes, kind="stable")[:count]] = np.arange(count)
    return {"groups": numbers[labels], "count": count, "passed": passed}


def train(
    adjacency: sparse.csr_array,
    features: Matrix,
    groups: np.ndarray | None,
    *,
    device: str,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    **settings: Any,
) -> Outputs:
    """The weights, embedding and groups at the lowest loss. Without groups, K-means makes them."""
    with torch_on(device):
        from coterie.methods.softmod_training import Recipe, Training

        return Training(adjacency, in_range(features), groups, Recipe(**settings), device).run(checkpoint)


def assign(embedding: np.ndarray, groups: np.ndarray, *, count: int, delta: float, fill: bool) -> Outputs:
    """Eq. 8 to 11. Column c of the memberships is community c; centres that won no node come last."""
    centres = centres_of(embedding, groups, count)
    similarities = multiply(embedding, centres.T)
    labels = similarities.argmax(axis=1)
    sizes = np.bincount(labels, minlength=count)
    for empty in np.flatnonzero(sizes == 0) if fill else ():
        losses = similarities[np.arange(len(labels)), labels] - similarities[:, empty]
        node = np.where(sizes[labels] > 1, losses, np.inf).argmin()
        sizes[labels[node]] -= 1
        labels[node], sizes[empty] = empty, 1
    order = np.argsort(sizes == 0, kind="stable")
    return {
        "labels": np.argsort(order).astype(np.int32)[labels],
        "centres": centres[order],
        "memberships": softmax(delta * similarities[:, order], axis=1),
    }


def _find_groups(run: Runner, problem: Problem, options: Options) -> tuple[Any, int, list[str]]:
    """The nodes behind each centre (None if Louvain finds too few), the number of centres, and notices."""
    notices, wanted = [], problem.k or 2
    for doubling in range(DOUBLINGS + 1):
        resolution = options.resolution * 2**doubling
        found = run(predetect, problem.adjacency, resolution=resolution, seed=problem.seed)
        kept = None
        if doubling == 0 and problem.k is None:
            kept = run(filter_communities, found["labels"], coefficient=options.filter_coefficient, k=None)
        if kept is None or kept["count"] < wanted:
            kept = run(filter_communities, found["labels"], coefficient=None, k=problem.k)
            if doubling == 0 and problem.k is None:
                notices.append(
                    "The size filter left fewer than 2 communities, so all sizeable ones were kept."
                )
        if kept["count"] >= wanted:
            if doubling:
                notices.append(f"Louvain needed resolution {resolution:g} for {wanted} sizeable communities.")
            if problem.k is None and kept["passed"] > MOST_CENTRES:
                notices.append(
                    f"Only the {MOST_CENTRES} largest of {kept['passed']} communities became centres. "
                    "Give k for more."
                )
            return kept["groups"], kept["count"], notices
        if kept["count"] == 0:
            break
    count = problem.k or 1
    outcome = "K-means supplied the centres" if problem.k else "all nodes form one community"
    return None, count, [f"Louvain found no {wanted} sizeable communities at any resolution, so {outcome}."]


def solve(run: Runner, problem: Problem, options: Options) -> Solution:
    features = problem.features
    if features is None:
        features = run(project, problem.adjacency, rank=options.svd_dimensions, seed=problem.seed)[
            "projected"
        ]
    if options.centres == "kmeans" and problem.k:
        groups, count, notices = None, problem.k, list[str]()
    else:
        groups, count, notices = _find_groups(run, problem, options)
    read = {"dimensions", "depth", "delta", "alpha", "epochs", "learning_rate", "weight_decay"}
    read |= {"contrastive", "beta"} if options.contrastive != "none" else set()
    read |= {"tau"} if options.contrastive == "magi" else set()
    trained = run(
        train,
        problem.adjacency,
        features,
        groups if options.centres == "louvain" else None,
        count=count,
        seed=problem.seed,
        device=problem.device,
        **options.model_dump(include=read),
    )
    found = run(
        assign,
        trained["embedding"],
        trained["groups"],
        count=count,
        delta=options.delta,
        fill=bool(problem.k),
    )
    return Solution(found["labels"], trained["embedding"], temperature=options.delta, notices=tuple(notices))
