"""The canonical graph: what every reader returns, whatever the format or the row order."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse


@dataclass(frozen=True)
class Graph:
    """An undirected, weighted graph. Tables name a node by its position in `nodes`, as Int32."""

    nodes: pl.Series
    """`node`: distinct text ids, by length in bytes and then by bytes, so integers sort as numbers."""

    edges: pl.DataFrame
    """`source` < `target`, sorted and distinct, with a positive Float64 `weight`."""

    features: sparse.csr_array | np.ndarray | None = None
    """A finite float32 row per node. Sparse rows have sorted int32 indices and no stored zeros."""

    vocabulary: pl.Series | None = None
    """`feature`: the distinct name of each feature column."""

    attributes: pl.DataFrame | None = None
    """The user's columns that describe nodes: a row per node, without the id column."""

    truth: pl.DataFrame | None = None
    """`node`, `community` (Int32, from 0), sorted. A node may have no row or, when truth overlaps, many."""

    timeline: pl.DataFrame | None = None
    """`source` <= `target`, `weight` and UTC `time` of each timestamped row before adding up, by time."""

    splits: pl.DataFrame | None = None
    """`node`, `split`: Planetoid's train, validation and test sets."""

    notices: tuple[str, ...] = ()
    """What was assumed, merged and dropped, a sentence each."""
