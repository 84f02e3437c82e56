import subprocess
import sys

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from coterie.errors import InputError
from coterie.readers.objects import as_graph
from coterie.settings import Reading
from tests.readers.helpers import assert_same, load, save, weights

ROWS = [(2, 0, 1.5), (0, 1, 2.0), (3, 2, 0.25)]
FEATURES = np.array([[1.0, 5], [2, 6], [3, 7], [4, 8]])
NAMES = ["source", "target", "weight"]


def convert(graph, features=None, **options):
    return as_graph(graph, features, Reading(**options))


def networkx_graph(rows=ROWS):
    graph = nx.Graph()
    graph.add_weighted_edges_from(rows)
    return graph


def matrix():
    return nx.to_scipy_sparse_array(networkx_graph(), nodelist=range(4))


def pyg_graph():
    import torch
    from torch_geometric.data import Data

    entries = matrix().tocoo()
    ends, weight = torch.tensor(np.array(entries.coords)), torch.tensor(entries.data)
    return Data(x=torch.tensor(FEATURES), edge_index=ends, edge_weight=weight)


OBJECTS = {
    "csr": matrix,
    "upper triangle": lambda: sparse.coo_matrix(sparse.triu(matrix())),
    "polars": lambda: pl.DataFrame(ROWS, schema=NAMES, orient="row"),
    "pandas": lambda: pd.DataFrame(ROWS, columns=NAMES),
    "pandas, no names": lambda: pd.DataFrame(ROWS),
    "networkx": networkx_graph,
    "igraph": lambda: igraph.Graph.TupleList(ROWS, weights=True),
    "pyg": pyg_graph,
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object_gives_the_graph_of_its_file(tmp_path, kind):
    np.save(tmp_path / "f.npy", FEATURES)
    path = save(tmp_path, "".join(f"{u},{v},{w}\n" for u, v, w in ROWS))
    _, ids, _ = convert(OBJECTS[kind]())
    graph, ids, position = convert(OBJECTS[kind](), None if kind == "pyg" else FEATURES[ids])
    assert_same(graph, load(path, features=tmp_path / "f.npy"))
    assert ids.tolist() == ([2, 0, 1, 3] if kind in ("networkx", "igraph") else [0, 1, 2, 3])
    assert graph.nodes.gather(position).to_list() == list(map(str, ids))


def test_networkx_keeps_its_own_objects_and_attributes():
    source = networkx_graph([((0, 1), "b", 2)])
    source.add_edge("b", 7)
    source.add_node(frozenset(), team="red")
    graph, ids, position = convert(source, truth="team")
    assert ids.tolist() == list(source)
    assert weights(graph) == {("(0, 1)", "b"): 2, ("7", "b"): 1}
    assert graph.truth.rows() == [(position[3], 0)]


@pytest.mark.parametrize(
    "features",
    [
        pl.DataFrame({"id": [9, 3, 2, 1, 0], "x": [5.5, 4, 3, 2, 1]}, strict=False),
        pd.DataFrame({"x": [5.5, 4, 3, 2, 1]}, index=[9, 3, 2, 1, 0]),
    ],
)
def test_a_frame_of_features_is_joined_by_id_and_may_add_nodes(features):
    graph, ids, position = convert(networkx_graph(), features)
    assert ids.tolist() == [2, 0, 1, 3, 9]
    assert graph.features[position].ravel().tolist() == [3, 1, 2, 4, 5.5]


def test_integer_ids_of_two_types():
    frame = pl.DataFrame({"source": pl.Series([2**63 + 5], dtype=pl.UInt64), "target": [-1]})
    assert convert(frame)[1].tolist() == [-1, 2**63 + 5]


def test_graphs_without_edges_and_the_callers_matrix():
    for empty in (nx.empty_graph(3), igraph.Graph(3), sparse.csr_array((3, 3))):
        graph, _, _ = convert(empty)
        assert (len(graph.nodes), len(graph.edges)) == (3, 0)
    unsorted = sparse.csr_array(([2.0, 0.0, 1.0], [2, 1, 2], [0, 3, 3, 3]), shape=(3, 3))
    assert weights(convert(unsorted)[0]) == {("0", "2"): 3}
    assert unsorted.data.tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("graph", "features", "message"),
    [
        ([(0, 1)], None, "a list cannot be read"),
        (sparse.csr_array((2, 3)), None, "square"),
        (-matrix(), None, "row 0, column 1: negative weight"),
        (matrix(), FEATURES[:3], "3 rows of features for 4 nodes"),
        (matrix(), FEATURES * np.nan, "not a finite number"),
        (nx.Graph([(1, "1")]), None, "a second node has the id '1'"),
        (matrix(), [[1], [1, 2]], "differ in length"),
        (nx.Graph(), None, "no nodes"),
        (pd.DataFrame({"source": ["a"], "target": [None]}), None, "row 1: missing id"),
        (pl.DataFrame({"source": ["a"], "target": ["b"]}), FEATURES[:2], "an array has no ids"),
    ],
)
def test_refusals(graph, features, message):
    with pytest.raises(InputError, match=message):
        convert(graph, features)


def test_importing_the_readers_loads_no_heavy_library():
    script = "import sys, coterie.readers.objects, coterie.sources.fetching; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"prefect", "dask", "torch", "igraph", "networkx", "pandas", "scipy.io", "s3fs"}
