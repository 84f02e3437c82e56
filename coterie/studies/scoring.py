"""The stages of a study that see the truth, or that describe a network."""

import numpy as np
import polars as pl
from scipy import sparse

from coterie.evaluation.internal import silhouette
from coterie.evaluation.metrics import score
from coterie.methods.modularity import compact
from coterie.methods.stage import Outputs


def profile(edges: pl.DataFrame, truth: pl.DataFrame | None) -> Outputs:
    return {
        "weighted": edges["weight"].n_unique() > 1,
        "true_k": None if truth is None else truth["community"].n_unique(),
    }


def classes_in(truth: pl.DataFrame, splits: pl.DataFrame, split: str) -> np.ndarray:
    """Rows of (node, class) for one split."""
    chosen = truth.filter(pl.col("node").is_in(splits.filter(split=split)["node"].implode()))
    return chosen.select("node", "community").to_numpy()


def count_communities(labels: np.ndarray) -> Outputs:
    return {"communities": len(np.unique(labels))}


def assess(
    adjacency: sparse.csr_array,
    labels: np.ndarray,
    embedding: np.ndarray | None,
    features: np.ndarray | None,
    truth: pl.DataFrame | None,
) -> Outputs:
    """`features` is the same dense reduction of the features for every method."""
    pairs = None if truth is None else (truth["node"].to_numpy(), truth["community"].to_numpy())
    metrics = score(adjacency, labels, features if embedding is None else embedding, pairs)
    if features is not None and (apart := silhouette(features, compact(labels))) is not None:
        metrics["feature_silhouette"] = apart
    return {"metrics": metrics | count_communities(labels)}


def assess_classes(labels: np.ndarray, test: np.ndarray) -> Outputs:
    return {"metrics": {"test_accuracy": float(np.mean(labels[test[:, 0]] == test[:, 1]))}}
