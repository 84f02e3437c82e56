"""The stages behind a study's pictures. Each gives `points`: node, x, y, found and true."""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from coterie.errors import InputError
from coterie.methods.baselines import seeded_igraph
from coterie.methods.contingency import contingency
from coterie.methods.modularity import compact
from coterie.methods.stage import Outputs
from coterie.outputs.page import tsne

MOST_POINTS = 1500


def _points(
    nodes: pl.DataFrame,
    chosen: np.ndarray,
    places: np.ndarray,
    labels: np.ndarray,
    truth: pl.DataFrame | None,
) -> pl.DataFrame:
    """A found community takes the number of the true one that it matches, so that their colours agree."""
    found, true = compact(labels[chosen]), np.full(len(nodes), -1)
    if truth is not None:
        first = truth.unique("node", keep="first")
        true[first["node"]] = first["community"]
    true = true[chosen]
    if (known := true >= 0).any():
        true[known] = compact(true[known])
        overlaps = contingency(found[known], true[known]).toarray()
        rows, columns = linear_sum_assignment(overlaps, maximize=True)
        numbers = np.full(found.max() + 1, -1)
        numbers[rows] = columns
        numbers[numbers < 0] = true.max() + 1 + np.arange(np.count_nonzero(numbers < 0))
        found = numbers[found]
    return nodes[chosen].with_columns(x=places[:, 0], y=places[:, 1], found=found, true=true)


def draw_graph(
    nodes: pl.DataFrame, adjacency: sparse.csr_array, labels: np.ndarray, truth: pl.DataFrame | None
) -> Outputs:
    if len(nodes) > MOST_POINTS:
        raise InputError(f"A graph of over {MOST_POINTS:,} nodes is not drawn. Use the kind tsne.")
    with seeded_igraph(adjacency, 0) as (graph, _):
        places = np.array(graph.layout_fruchterman_reingold(niter=1000).coords)
    return {"points": _points(nodes, np.arange(len(nodes)), places, labels, truth)}


def draw_embedding(
    nodes: pl.DataFrame, embedding: np.ndarray | None, labels: np.ndarray, truth: pl.DataFrame | None
) -> Outputs:
    if embedding is None:
        raise InputError("This method has no embedding to draw. Use the kind graph.")
    chosen = np.sort(np.random.default_rng(0).permutation(len(nodes))[:MOST_POINTS])
    return {"points": _points(nodes, chosen, tsne(embedding[chosen]), labels, truth)}
