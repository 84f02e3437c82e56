"""Every format gives back the graph that went in, and damaged files give a graph or a message."""

import bz2
import csv
import gzip
import os
import pickle
import random
import zipfile
from collections import defaultdict
from contextlib import suppress

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.io
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from coterie.errors import InputError
from coterie.readers.objects import as_graph
from coterie.settings import Reading
from tests.readers.helpers import assert_same, load, save, weights

AWKWARD = [
    "007",
    "7",
    "7.0",
    "-7",
    "1e3",
    "null",
    "NA",
    "9" * 21,
    "#tag",
    "50%",
    "a,b",
    "a;b",
    "a|b",
    'say "hi"',
    "O'Vale",
    "=SUM(A1)",
    "<b>&amp;",
    "R&notes",
    "Zoé B",
    "青空",
    "id",
    "source",
    "[x]",
    "*arcs",
]
words = st.text(st.characters(categories=["L", "N", "P", "S"], max_codepoint=0x2FFF), min_size=1, max_size=4)
amounts = st.integers(1, 10**6).map(lambda number: number / 64)


@st.composite
def rows(draw):
    ids = draw(st.lists(st.sampled_from(AWKWARD) | words, min_size=2, max_size=7, unique=True))
    return draw(
        st.lists(st.tuples(st.sampled_from(ids), st.sampled_from(ids), amounts), min_size=1, max_size=12)
    )


def frame(rows):
    return pl.DataFrame(rows, schema=["source", "target", "weight"], orient="row")


def multigraph(rows):
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from(rows)
    return graph


def delimited(separator, quoting=csv.QUOTE_MINIMAL):
    def write(rows, path):
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=separator, quoting=quoting)
            writer.writerows([("source", "target", "weight"), *rows])

    return write


def packed(pack):
    def write(rows, path):
        delimited(",")(rows, path)
        path.write_bytes(pack(path.read_bytes()))

    return write


def zipped(rows, path):
    delimited("\t")(rows, path)
    content = path.read_bytes()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ties/edges.tsv", content)
        archive.writestr("ties/README.txt", "Ties")


def parts(rows, path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    frame(rows)[:1].write_parquet(path / "0.parquet")
    frame(rows)[1:].write_parquet(path / "1.parquet")


def workbook(rows, path):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([("source", "target", "weight"), *rows]):
            sheet.write_row(at, 0, row)


def by_igraph(rows, path):
    igraph.Graph.TupleList(rows, weights=True).write(str(path))


WRITERS = {
    "g.csv": delimited(","),
    "g.tsv": delimited("\t"),
    "semicolons.csv": delimited(";", csv.QUOTE_NONNUMERIC),
    "g.txt": delimited(" ", csv.QUOTE_NONNUMERIC),
    "g.csv.gz": packed(gzip.compress),
    "g.csv.bz2": packed(bz2.compress),
    "g.zip": zipped,
    "g.parquet": lambda rows, path: frame(rows).write_parquet(path),
    "parts": parts,
    "g.xlsx": workbook,
    "g.gml": lambda rows, path: nx.write_gml(multigraph(rows), path),
    "g.graphml": lambda rows, path: nx.write_graphml(multigraph(rows), path),
    "g.gexf.gz": lambda rows, path: nx.write_gexf(multigraph(rows), path),
    "igraph.graphml": by_igraph,
    "igraph.net": by_igraph,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20)
@given(rows=rows())
def test_any_graph_comes_back_from_any_format(tmp_path_factory, name, rows):
    WRITERS[name](rows, path := tmp_path_factory.mktemp("graph") / name)
    graph, expected = load(path), defaultdict(float)
    for source, target, weight in rows:
        if source != target:
            expected[tuple(sorted((source, target)))] += weight
    assert weights(graph) == expected
    ids = {end for row in rows for end in row[:2]}
    assert graph.nodes.to_list() == sorted(ids, key=lambda id: (len(id.encode()), id.encode()))
    assert graph.edges.equals(
        graph.edges.filter(pl.col("source") < pl.col("target")).sort("source", "target")
    )


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.floats(1e-9, 1e7)), min_size=1), st.randoms()
)
def test_row_order_and_direction_change_no_bit(rows, shuffler):
    rows = [*rows, (0, 1, 0.1), (0, 1, 0.2), (0, 1, 0.3)]
    turned = [(target, source, weight) for source, target, weight in shuffler.sample(rows, len(rows))]
    timed = [frame(each).with_columns(time=2020) for each in (rows, turned)]
    assert_same(*(as_graph(each, None, Reading())[0] for each in timed))


ADJACENCY = sparse.csr_array([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]])
FEATURES, LABELS = np.eye(4, 3), np.array([5, 5, 9, -1])


def write_matrices(folder):
    matrices = {"adj": ADJACENCY, "attr": sparse.csr_array(FEATURES)}
    names = ("data", "indices", "indptr", "shape")
    arrays = {f"{key}_{name}": getattr(matrix, name) for key, matrix in matrices.items() for name in names}
    np.savez(folder / "g.npz", labels=LABELS, **arrays)
    for part, array in (("adj", ADJACENCY.toarray()), ("feat", FEATURES), ("label", LABELS)):
        np.save(folder / f"g_{part}.npy", array)
    scipy.io.mmwrite(folder / "g.mtx", ADJACENCY * 2.5)
    one_hot, rows = np.array([[1, 0], [1, 0], [0, 1], [0, 0]]), sparse.csr_matrix(FEATURES)
    neighbours = defaultdict(list, {0: [1, 2, 2], 1: [0, 2], 2: [0, 1], 3: []})
    objects = {
        "graph": neighbours,
        "allx": rows[:2],
        "tx": rows[[3, 2]],
        "y": one_hot[:1],
        "ally": one_hot[:2],
    }
    for part, value in (objects | {"ty": one_hot[[3, 2]]}).items():
        (folder / f"ind.g.{part}").write_bytes(pickle.dumps(value, protocol=2))
    (folder / "ind.g.test.index").write_text("3\n2\n")


def test_matrix_layouts_agree(tmp_path):
    write_matrices(tmp_path)
    graph = load(tmp_path / "g.npz")
    assert (weights(graph), graph.truth.rows()) == (
        dict.fromkeys([("0", "1"), ("0", "2"), ("1", "2")], 1),
        [(0, 0), (1, 0), (2, 1)],
    )
    assert (graph.features.toarray() == FEATURES).all()
    assert_same(graph, load(tmp_path / "g_adj.npy"))
    assert_same(graph, load(tmp_path), ignore=["splits"])
    assert weights(load(tmp_path / "g.mtx")) == dict.fromkeys([("1", "2"), ("1", "3"), ("2", "3")], 2.5)


def test_pickles_run_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write_matrices(tmp_path)
    (tmp_path / "ind.g.ty").write_bytes(pickle.dumps(MakesFolder()))
    np.save(tmp_path / "g_adj.npy", np.array([MakesFolder()]))
    for path, cause in ((tmp_path, "mkdir, which is not allowed"), (tmp_path / "g_adj.npy", "allow_pickle")):
        with pytest.raises(InputError, match=cause):
            load(path)
    assert not (tmp_path / "made").exists()


def test_every_section_of_a_pajek_file_counts(tmp_path):
    text = '*Network n\n*Vertices 4\n1 "a b" 0.1 0.2\n2 b\n3 c\n4 d\n'
    text += "*Arcs\n1 2 2 c Red\n*Edges\n2 1\n*Edgeslist\n3 1 2\n"
    graph = load(save(tmp_path, text, "g.net"))
    assert (len(graph.nodes), weights(graph)) == (4, {("a b", "b"): 3, ("a b", "c"): 1, ("b", "c"): 1})


def mutated(content, chance):
    at, length = chance.randrange(len(content)), chance.choice([0, 1, 1, 5, len(content)])
    noise = chance.choice(
        [b"", b"\n", b'"', b",", b"-", b"9", b" ", chance.randbytes(1), content[at // 2 : at]]
    )
    return content[:at] + noise + content[at + length :]


@pytest.mark.parametrize(
    "name",
    [
        *sorted(set(WRITERS) - {"parts"}),
        "g.npz",
        "g_adj.npy",
        "g.mtx",
        "ind.g.graph",
        "ind.g.tx",
        "nodes.csv",
    ],
)
def test_a_damaged_file_gives_a_graph_or_a_message(tmp_path, name):
    write_matrices(tmp_path)
    file, options, chance, refused = tmp_path / name, {}, random.Random(0), 0
    if name in WRITERS:
        WRITERS[name]([("1", "Zoé", 1.5), ("Zoé", "a,b", 2.0), ("2", "1", 3.0)], file)
    path = tmp_path if name.startswith("ind.") else file
    if name == "nodes.csv":
        file.write_text(
            'id,age,team,bio,v\n0,1.5,x,"a b, cd ef gh",[1 2]\n1,,y,ij kl mn,[3 4]\n2,3,x,op,[5 6]\n'
        )
        path, options = tmp_path / "g.npz", {"features": file, "truth": "team"}
    content = file.read_bytes()
    for _ in range(30):
        file.write_bytes(mutated(content, chance))
        refused += 1
        with suppress(InputError):
            assert (load(path, **options).edges["weight"] > 0).all()
            refused -= 1
    assert refused
