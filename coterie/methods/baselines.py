"""Other people's methods, called as their libraries ship them, for studies to compare with."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse
from threadpoolctl import threadpool_limits

from coterie.errors import InputError
from coterie.methods.devices import torch_on
from coterie.methods.linear import Matrix
from coterie.methods.modularity import compact
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.methods.svd_features import project
from coterie.settings import Model

SVD_DIMENSIONS = 64
# Above this, factorising the Laplacian for ARPACK fills it in.
MOST_NODES_FOR_ARPACK = 4000
_igraph_lock = threading.Lock()


class KMeansOptions(Model):
    starts: int = Field(10, ge=1, description="the number of K-means starts")


class GraphOptions(Model):
    weighted: bool = Field(True, description="use the edges' weights")


class DgiOptions(KMeansOptions):
    dimensions: int = Field(512, ge=1, le=4096, description="the width of the GCN layer")
    epochs: int = Field(300, ge=1, description="the number of training steps")
    learning_rate: float = Field(0.001, gt=0, description="Adam's learning rate")


class DmonOptions(Model):
    dimensions: int = Field(64, ge=1, le=4096, description="the width of the GCN layer")
    epochs: int = Field(1000, ge=1, description="the number of training steps")
    learning_rate: float = Field(0.001, gt=0, description="Adam's learning rate")
    dropout: float = Field(0.5, ge=0, lt=1, description="dropout before the softmax")


@contextmanager
def seeded_igraph(adjacency: sparse.csr_array, seed: int) -> Iterator[tuple[Any, list[float]]]:
    """The graph and its weights. All threads share igraph's generator, so they take turns."""
    import igraph

    upper = sparse.triu(adjacency, format="coo")
    graph = igraph.Graph(adjacency.shape[0], np.column_stack(upper.coords))
    with _igraph_lock:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield graph, upper.data.tolist()
        finally:
            igraph.set_random_number_generator(random)


def _propagate_labels(graph: Any, weights: Any) -> Any:
    """The default variant is better, but takes minutes on a million edges. Only the base class offers a choice."""
    import igraph

    variant = "dominance" if graph.vcount() <= 100_000 else "fast"
    return igraph.Clustering(igraph.GraphBase.community_label_propagation(graph, weights, variant=variant))


IGRAPH_CALLS: dict[str, Callable[[Any, Any], Any]] = {
    "louvain": lambda graph, weights: graph.community_multilevel(weights),
    "leiden": lambda graph, weights: graph.community_leiden("modularity", weights),
    "infomap": lambda graph, weights: graph.community_infomap(weights),
    "label-propagation": _propagate_labels,
}


def igraph_communities(adjacency: sparse.csr_array, *, algorithm: str, weighted: bool, seed: int) -> Outputs:
    with seeded_igraph(adjacency, seed) as (graph, weights):
        found = IGRAPH_CALLS[algorithm](graph, weights if weighted else None)
    return {"labels": compact(np.array(found.membership))}


def _fit(estimator: Any, data: Matrix) -> Outputs:
    with threadpool_limits(1, user_api="openmp"):
        return {"labels": compact(estimator.fit_predict(data))}


def sklearn_kmeans(points: Matrix, *, k: int, starts: int, seed: int) -> Outputs:
    from sklearn.cluster import KMeans

    return _fit(KMeans(k, n_init=starts, random_state=seed), points)


def sklearn_spectral(adjacency: sparse.csr_array, *, k: int, weighted: bool, seed: int) -> Outputs:
    from sklearn.cluster import SpectralClustering

    solver = "arpack" if adjacency.shape[0] <= MOST_NODES_FOR_ARPACK else "lobpcg"
    estimator = SpectralClustering(k, affinity="precomputed", eigen_solver=solver, random_state=seed)
    return _fit(estimator, (adjacency if weighted else adjacency.sign()).astype(np.float64))


def train_dgi(adjacency: sparse.csr_array, features: Matrix, *, device: str, **settings: Any) -> Outputs:
    with torch_on(device):
        from coterie.methods.baselines_torch import deep_graph_infomax

        return {"embedding": deep_graph_infomax(adjacency, features, device, **settings)}


def train_dmon(adjacency: sparse.csr_array, features: Matrix, *, device: str, **settings: Any) -> Outputs:
    with torch_on(device):
        from coterie.methods.baselines_torch import dmon

        labels, embedding = dmon(adjacency, features, device, **settings)
    return {"labels": compact(labels), "embedding": embedding}


def unit_length(features: Matrix) -> Matrix:
    from sklearn.preprocessing import normalize

    return normalize(features)


def _features(run: Runner, problem: Problem) -> Any:
    """Rows of length 1. Long rows saturate the networks' sigmoid and softmax, and training collapses."""
    features = problem.features
    if features is None:
        features = run(project, problem.adjacency, rank=SVD_DIMENSIONS, seed=problem.seed)["projected"]
    return run.view(unit_length, features)


def _kmeans(run: Runner, problem: Problem, options: KMeansOptions) -> Solution:
    if problem.features is None:
        raise InputError("kmeans clusters features, and the nodes have none. Give some, or drop it.")
    found = run(sklearn_kmeans, problem.features, k=problem.k, starts=options.starts, seed=problem.seed)
    return Solution(found["labels"])


def _spectral(run: Runner, problem: Problem, options: GraphOptions) -> Solution:
    found = run(
        sklearn_spectral, problem.adjacency, k=problem.k, weighted=options.weighted, seed=problem.seed
    )
    return Solution(found["labels"])


def _from_igraph(algorithm: str) -> Callable[[Runner, Problem, GraphOptions], Solution]:
    def solve(run: Runner, problem: Problem, options: GraphOptions) -> Solution:
        settings = {"algorithm": algorithm, "weighted": options.weighted, "seed": problem.seed}
        return Solution(run(igraph_communities, problem.adjacency, **settings)["labels"])

    return solve


def _dgi(run: Runner, problem: Problem, options: DgiOptions) -> Solution:
    settings = options.model_dump(exclude={"starts"}) | {"seed": problem.seed, "device": problem.device}
    embedding = run(train_dgi, problem.adjacency, _features(run, problem), **settings)["embedding"]
    found = run(sklearn_kmeans, embedding, k=problem.k, starts=options.starts, seed=problem.seed)
    return Solution(found["labels"], embedding)


def _dmon(run: Runner, problem: Problem, options: DmonOptions) -> Solution:
    settings = options.model_dump() | {"k": problem.k, "seed": problem.seed, "device": problem.device}
    found = run(train_dmon, problem.adjacency, _features(run, problem), **settings)
    return Solution(found["labels"], found["embedding"])


class Baseline(NamedTuple):
    options: type[Model]
    solve: Callable[[Runner, Problem, Any], Solution]
    needs_k: bool
    extra_bytes: Callable[[int, Any], int] = lambda nodes, options: 0
    """The memory that it takes beyond what an embedding method does."""


BASELINES = {
    "kmeans": Baseline(KMeansOptions, _kmeans, True),
    "spectral": Baseline(GraphOptions, _spectral, True),
    **{f"igraph-{name}": Baseline(GraphOptions, _from_igraph(name), False) for name in IGRAPH_CALLS},
    "dgi": Baseline(DgiOptions, _dgi, True, lambda nodes, options: 60 * nodes * options.dimensions),
    # torch-geometric's DMoN takes only a dense adjacency.
    "dmon": Baseline(DmonOptions, _dmon, True, lambda nodes, options: 5 * nodes**2),
}
