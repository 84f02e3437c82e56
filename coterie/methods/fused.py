"""`fused`, the default for graphs with features: propagate, pre-detect, train, and finish with K-means.

It chains the UMM paper's propagation to the soft-modularity paper's loss, and needs no k.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from scipy import sparse

from coterie.methods.chance import check_structure
from coterie.methods.devices import torch_on
from coterie.methods.fused_predetection import RESOLUTIONS, predetect
from coterie.methods.fused_refinement import assign, refine
from coterie.methods.fused_scale import choose_scale, follow_edges, simplify, weigh
from coterie.methods.fused_signal import embed, gauge
from coterie.methods.linear import multiply, unit_rows
from coterie.methods.projection import project, project_edges
from coterie.methods.propagation import propagate
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.settings import Model

IGNORED = "Linked nodes have no more alike features than any others, so the labels follow the edges alone."
OUTWEIGHED = "The edges show clearer communities than the features do, so the labels follow the edges."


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


def _cluster(
    run: Runner, problem: Problem, options: Options, signal: Any, gauged: Outputs, alone: bool
) -> Solution:
    """With `alone`, the signal decides, and the edges' own communities are no candidate."""
    adjacency, device = problem.adjacency, problem.device
    depth = gauged["depth"] if options.depth is None else options.depth
    spread = run(
        propagate, adjacency, signal, columns=signal.shape[1], depth=depth, decay=options.decay, device=device
    )
    points = untrained = run(embed, spread["propagated"], variance=options.variance)["embedding"]
    found = run(
        predetect,
        adjacency,
        points,
        rivals=[] if alone or options.resolution else ["edges"] if problem.k else ["fine", "edges"],
        k=problem.k,
        neighbours=options.neighbours or int(np.clip(problem.nodes // 50, 10, 50)),
        resolutions=[options.resolution] if options.resolution else list(RESOLUTIONS),
        trust=round(float(np.clip(10 * gauged["homophily"], 0.3, 1)), 3),
        seed=problem.seed,
        device=device,
    )
    scale, labels = "broad", found["broad"]
    if "edges" in found:
        chosen = run(
            choose_scale, adjacency, signal, points, labels, found.get("fine"), found["edges"], device=device
        )
        scale, labels = chosen["scale"], labels if problem.k else chosen["labels"]
    if scale == "broad" or problem.k:
        if "graph" in found:
            training = options.model_dump(include={"epochs", "rate", "temperature"})
            labels = found["sampled"]
            points = run(train, points, labels, found["graph"], **training, device=device)["embedding"]
        labels = run(assign, points, labels, device=device)["labels"]
        labels = run(refine, adjacency, signal, labels, keep_all=problem.k is not None)["labels"]
    if "fine" in found:
        weighed = chosen["labels"] if scale == "broad" and chosen["weighed"] else None
        labels = run(simplify, adjacency, signal, labels, weighed)["labels"]
    reading = f"Features: homophily {gauged['homophily']:.2f}, {depth} hops, {points.shape[1]} axes"
    reading += "." if problem.k or scale == "edges" else f", {scale} scale."
    return Solution(
        labels,
        points,
        temperature=options.temperature,
        notices=(reading,),
        untrained=untrained,
        by_edges=scale == "edges",
    )


def _without_features(run: Runner, problem: Problem, options: Options, *notices: str) -> Solution:
    if problem.k is None:
        labels = run(follow_edges, problem.adjacency, seed=problem.seed)["labels"]
        return Solution(labels, connected=True, notices=notices)
    dimensions = min(options.dimensions, 2 * problem.k)
    signal = run(project_edges, problem.adjacency, dimensions=dimensions, seed=problem.seed)["signal"]
    gauged = run(gauge, problem.adjacency, signal, decay=options.decay)
    return replace(_cluster(run, problem, options, signal, gauged, alone=True), notices=notices)


def solve(run: Runner, problem: Problem, options: Options) -> Solution:
    if problem.features is None:
        return _without_features(run, problem, options)
    adjacency, seed = problem.adjacency, problem.seed
    signal = run(project, problem.features, dimensions=options.dimensions, seed=seed)["signal"]
    gauged = run(gauge, adjacency, signal, decay=options.decay)
    if gauged["unrelated"] and (
        not gauged["varies"] or run(check_structure, adjacency, None, seed=seed)["structured"]
    ):
        return _without_features(run, problem, options, IGNORED)
    solution = _cluster(run, problem, options, signal, gauged, alone=gauged["unrelated"])
    if not solution.by_edges:
        return solution
    if problem.k is None:
        return replace(solution, notices=(*solution.notices, OUTWEIGHED))
    # The edges' own communities need not number k, so K-means gets a second try on an embedding of the edges.
    solutions = [
        replace(solution, by_edges=False),
        _without_features(run, problem, options, *solution.notices, OUTWEIGHED),
    ]
    return max(solutions, key=lambda each: run(weigh, adjacency, signal, each.labels)["merit"])
