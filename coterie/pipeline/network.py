"""A graph as the stages take it, and its passage to and from Parquet tables."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from scipy import sparse

from coterie.methods.adjacency import from_edges
from coterie.methods.linear import Matrix
from coterie.methods.stage import Outputs, Runner
from coterie.readers import numbering
from coterie.readers.graph import Graph


@dataclass(frozen=True)
class Network:
    """The values, or in a flow the references, that detection may see. Truth is not among them."""

    nodes: Any
    edges: Any
    adjacency: Any
    features: Any | None
    vocabulary: Any | None

    @classmethod
    def from_graph(cls, graph: Graph) -> "Network":
        vocabulary = None if graph.vocabulary is None else graph.vocabulary.to_frame()
        adjacency = to_adjacency(graph.edges, len(graph.nodes))
        # Sums over a matrix depend on its layout, and a flow always has rows in sequence.
        features = (
            np.ascontiguousarray(graph.features) if isinstance(graph.features, np.ndarray) else graph.features
        )
        return cls(graph.nodes.to_frame(), graph.edges, adjacency, features, vocabulary)

    @classmethod
    def from_tables(cls, run: Runner, tables: Outputs) -> "Network":
        nodes, edges, vocabulary = tables["nodes"], tables["edges"], tables.get("vocabulary")
        features = None
        if vocabulary is not None:
            features = run.view(to_matrix, tables["features"], nodes, vocabulary.shape[0])
        return cls(nodes, edges, run.view(to_adjacency, edges, nodes.shape[0]), features, vocabulary)


def to_adjacency(edges: pl.DataFrame, size: int) -> sparse.csr_array:
    source, target, weight = (edges[name].to_numpy() for name in ("source", "target", "weight"))
    return from_edges(source, target, weight, size)


def _to_table(features: Matrix, nodes: pl.Series) -> pl.DataFrame:
    """A row for each node that has features, by id, so that other changes to the graph leave it the same."""
    if isinstance(features, np.ndarray):
        columns, filled = {"values": pl.Series(features)}, features.any(axis=1)
    else:
        lists = {"indices": features.indices.astype(np.int32, copy=False), "values": features.data}
        offsets = features.indptr.astype(np.int64)
        columns = {
            name: pl.Series(pa.LargeListArray.from_arrays(offsets, flat)) for name, flat in lists.items()
        }
        filled = np.diff(offsets) > 0
    table = pl.DataFrame({"node": nodes, **columns})
    return table if filled.all() else table[np.flatnonzero(filled)]


def positions(ids: pl.DataFrame, nodes: pl.DataFrame) -> np.ndarray:
    """Where each id stands among `nodes`, or -1."""
    if ids["node"].equals(nodes["node"]):
        return np.arange(len(ids), dtype=np.int32)
    return numbering.positions(nodes["node"], ids["node"])


def to_matrix(features: pl.DataFrame, nodes: pl.DataFrame, columns: int) -> Matrix:
    """The stored feature table as a matrix with a row for each node."""
    rows, shape = positions(features, nodes), (len(nodes), columns)
    if "indices" not in features.columns:
        if len(rows) == len(nodes):
            return features["values"].to_numpy()
        dense = np.zeros(shape, np.float32)
        dense[rows] = features["values"].to_numpy()
        return dense
    indptr = np.zeros(len(nodes) + 1, np.int32)
    indptr[rows + 1] = features["indices"].list.len()
    values, indices = (features[name].to_arrow().flatten().to_numpy() for name in ("values", "indices"))
    return sparse.csr_array((values.copy(), indices.copy(), indptr.cumsum(dtype=np.int32)), shape=shape)


def _content_digest(names: pl.Series, *arrays: np.ndarray) -> str:
    """A digest of the values themselves, which no Parquet writer's version can change."""
    digest = hashlib.sha256(names.str.join("").item().encode())
    for array in (names.str.len_bytes().to_numpy(), *arrays):
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def to_tables(graph: Graph) -> Outputs:
    """What ingestion stores."""
    tables: Outputs = {
        "nodes": graph.nodes.to_frame(),
        "edges": graph.edges,
        "attributes": graph.attributes,
        "truth": graph.truth,
        "timeline": graph.timeline,
        "splits": graph.splits,
        "graph_digest": _content_digest(graph.nodes, *(column.to_numpy() for column in graph.edges)),
        "notices": list(graph.notices),
    }
    if (features := graph.features) is not None and graph.vocabulary is not None:
        parts = (
            [features]
            if isinstance(features, np.ndarray)
            else [features.indptr, features.indices, features.data]
        )
        tables["features"] = _to_table(features, graph.nodes)
        tables["vocabulary"] = graph.vocabulary.to_frame()
        tables["features_digest"] = _content_digest(graph.vocabulary, *parts)
    return {name: value for name, value in tables.items() if value is not None}


def from_tables(**tables: pl.DataFrame) -> Graph:
    """The graph that `to_tables` stored."""
    nodes, features, vocabulary = (
        tables.pop("nodes"),
        tables.pop("features", None),
        tables.pop("vocabulary", None),
    )
    if features is None or vocabulary is None:
        return Graph(nodes["node"], **tables)  # type: ignore[arg-type]
    matrix = to_matrix(features, nodes, len(vocabulary))
    return Graph(nodes["node"], features=matrix, vocabulary=vocabulary["feature"], **tables)  # type: ignore[arg-type]
