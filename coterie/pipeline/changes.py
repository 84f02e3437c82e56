"""Lines an earlier version up with today's graph: who was where, and how much changed around each node."""

import numpy as np
import polars as pl
from scipy import sparse

from coterie.methods.linear import Matrix
from coterie.methods.parallel import blocks
from coterie.methods.stage import Outputs
from coterie.pipeline.network import positions


def earlier_ids(nodes: pl.DataFrame, earlier_labels: pl.DataFrame) -> np.ndarray:
    """Each node's earlier community id, or -1 if it is new."""
    before = positions(nodes, earlier_labels)
    return np.where(before >= 0, earlier_labels["community"].to_numpy()[before], -1)


def _renumbering(places: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Number the things that are gone after the `count` that are here."""
    gone = places < 0
    return np.where(gone, count + gone.cumsum() - 1, places).astype(np.int32), count + int(gone.sum())


def _tie_change(edges: pl.DataFrame, old_edges: pl.DataFrame, numbers: np.ndarray, size: int) -> np.ndarray:
    def matrix(table: pl.DataFrame, numbers: np.ndarray) -> sparse.csr_array:
        # Canonical order is the same in every version, so a pair that continues keeps source < target.
        ends = (numbers[table["source"].to_numpy()], numbers[table["target"].to_numpy()])
        return sparse.csr_array((table["weight"].to_numpy(), ends), shape=(size, size))

    def at_nodes(upper: sparse.csr_array) -> np.ndarray:
        return upper.sum(axis=0) + upper.sum(axis=1)

    now, before = matrix(edges, np.arange(size, dtype=np.int32)), matrix(old_edges, numbers)
    return at_nodes(abs(now - before)) / (at_nodes(now) + at_nodes(before)).clip(1e-300)


def _feature_change(
    now: Matrix, before: Matrix, old_rows: np.ndarray, vocabulary: pl.DataFrame, old_vocabulary: pl.DataFrame
) -> np.ndarray:
    names = (table.rename({"feature": "node"}) for table in (old_vocabulary, vocabulary))
    columns, width = _renumbering(positions(*names), len(vocabulary))
    shares = []
    for part in blocks(len(old_rows), 65536):
        new, old = now[part], before[old_rows[part]]
        if not (vocabulary.equals(old_vocabulary) and type(new) is type(old)):
            new, old = sparse.csr_array(new), sparse.csr_array(old)
            new = sparse.csr_array((new.data, new.indices, new.indptr), shape=(new.shape[0], width))
            old = sparse.csr_array((old.data, columns[old.indices], old.indptr), shape=new.shape)
        shares.append(abs(new - old).sum(axis=1) / (abs(new).sum(axis=1) + abs(old).sum(axis=1)).clip(1e-30))
    return np.concatenate(shares)


def compare(
    nodes: pl.DataFrame,
    edges: pl.DataFrame,
    features: Matrix | None,
    vocabulary: pl.DataFrame | None,
    old_nodes: pl.DataFrame,
    old_edges: pl.DataFrame,
    old_features: Matrix | None,
    old_vocabulary: pl.DataFrame | None,
    old_drift: np.ndarray | None,
) -> Outputs:
    """For each node, the share of its ties or of its features that changed, and the running sum of that."""
    change = _tie_change(edges, old_edges, *_renumbering(positions(old_nodes, nodes), len(nodes)))[
        : len(nodes)
    ]
    old_rows = positions(nodes, old_nodes)
    if (
        features is not None
        and old_features is not None
        and vocabulary is not None
        and old_vocabulary is not None
    ):
        change = np.maximum(
            change, _feature_change(features, old_features, old_rows, vocabulary, old_vocabulary)
        )
    elif features is not None or old_features is not None:
        change[:] = 1
    change = np.where(old_rows < 0, 1, change).astype(np.float32)
    return {
        "change": change,
        "drift": change if old_drift is None else (change + old_drift[old_rows]).clip(max=1),
    }


def count_shared(nodes: pl.DataFrame, other_nodes: pl.DataFrame) -> int:
    return int(np.count_nonzero(positions(nodes, other_nodes) >= 0))
