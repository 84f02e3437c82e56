"""`fused`, the default for graphs with features: propagate, pre-detect, train, and finish with K-means.

It chains the UMM paper's propagation to the soft-modularity paper's loss, and needs no k.
"""

import numpy as np
from pydantic import Field
from scipy import sparse

from coterie.methods.chance import check_structure
from coterie.methods.devices import torch_on
from coterie.methods.fused_predetection import RESOLUTIONS, follow_edges, predetect
from coterie.methods.fused_refinement import refine
from coterie.methods.fused_signal import embed, gauge
from coterie.methods.kmeans import centres_of, lloyd
from coterie.methods.linear import multiply, unit_rows
from coterie.methods.modularity import compact
from coterie.methods.projection import project, project_edges
from coterie.methods.propagation import propagate
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.settings import Model

KMEANS_ROUNDS = 2
IGNORED = "Linked nodes have no more alike features than any others, so the labels follow the edges alone."


class Options(Model):
    dimensions: int = Field(128, ge=2, le=2048, description="axes kept from the features")
    decay: float = Field(0.8, gt=0, le=1, description="the weight of each further hop")
    depth: int | None = Field(None, ge=0, le=1000, description="hops; by default, as many as still matter")
    variance: float = Field(0.8, gt=0, le=1, description="the share of variance that the embedding keeps")
    neighbours: int | None = Field(
        None, ge=1, le=500, description="by default 2% of the nodes, within 10 to 50"
    )
    resolution: float | None = Field(None, gt=0, description="by default, the most typical of four")
    epochs: int = Field(40, ge=0, description="training steps")
    rate: float = Field(0.01, gt=0, description="Adam's learning rate")
    temperature: float = Field(10.0, gt=0, description="the sharpness of the soft memberships")
    refine: bool = Field(True, description="let each node weigh its own features against its neighbours")


def train(
    points: np.ndarray,
    labels: np.ndarray,
    graph: sparse.csr_array,
    *,
    epochs: int,
    rate: float,
    temperature: float,
    device: str,
) -> Outputs:
    from coterie.methods.fused_training import fit_map

    sampled = labels >= 0
    with torch_on(device):
        weights = fit_map(points[sampled], labels[sampled], graph, epochs, rate, temperature, device)
    mapped = multiply(points, weights)
    return {"embedding": unit_rows(mapped, out=mapped), "weights": weights}


def assign(points: np.ndarray, labels: np.ndarray, *, device: str) -> Outputs:
    """K-means from the centres of the pre-detected communities. Many rounds would even out their sizes."""
    clusters = lloyd(points, centres_of(points, labels, int(labels.max()) + 1), KMEANS_ROUNDS, device)
    return {"labels": compact(clusters.labels), "centres": clusters.centres}


def solve(run: Runner, problem: Problem, options: Options) -> Solution:
    adjacency, seed, device = problem.adjacency, problem.seed, problem.device
    notices: tuple[str, ...] = ()
    signal, features_alone = None, False
    if problem.features is not None:
        signal = run(project, problem.features, dimensions=options.dimensions, seed=seed)["signal"]
        gauged = run(gauge, adjacency, signal, decay=options.decay)
        if gauged["unrelated"]:
            features_alone = (
                gauged["varies"] and not run(check_structure, adjacency, None, seed=seed)["structured"]
            )
            signal, notices = (signal, ()) if features_alone else (None, (IGNORED,))
    if signal is None:
        if problem.k is None:
            return Solution(
                run(follow_edges, adjacency, seed=seed)["labels"], connected=True, notices=notices
            )
        signal = run(project_edges, adjacency, dimensions=min(options.dimensions, 2 * problem.k), seed=seed)[
            "signal"
        ]
        gauged = run(gauge, adjacency, signal, decay=options.decay)

    depth = gauged["depth"] if options.depth is None else options.depth
    spread = run(
        propagate, adjacency, signal, columns=signal.shape[1], depth=depth, decay=options.decay, device=device
    )
    points = run(embed, spread["propagated"], variance=options.variance)["embedding"]
    found = run(
        predetect,
        adjacency,
        points,
        k=problem.k,
        neighbours=options.neighbours or int(np.clip(problem.nodes // 50, 10, 50)),
        resolutions=[options.resolution] if options.resolution else list(RESOLUTIONS),
        trust=round(float(np.clip(10 * gauged["homophily"], 0.3, 1)), 3),
        always_broad=features_alone or bool(options.resolution),
        seed=seed,
        device=device,
    )
    labels, untrained = found["labels"], points
    if "graph" in found:
        training = options.model_dump(include={"epochs", "rate", "temperature"})
        points = run(train, points, labels, found["graph"], **training, device=device)["embedding"]
    if found["separated"]:
        labels = run(assign, points, labels, device=device)["labels"]
    if "graph" in found and options.refine:
        labels = run(refine, adjacency, signal, labels, keep_all=problem.k is not None)["labels"]
    reading = f"Features: homophily {gauged['homophily']:.2f}, {depth} hops, "
    reading += f"{points.shape[1]} axes, {found['scale']} scale."
    return Solution(
        labels, points, temperature=options.temperature, notices=(*notices, reading), untrained=untrained
    )
