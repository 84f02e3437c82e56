import json
import re
from pathlib import Path

import pytest

from coterie.errors import InputError
from coterie.readers.files import default_name, input_files
from coterie.settings import Reading
from tests.readers.helpers import load

INPUTS = Path(__file__).parent / "inputs"
CASES = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
OPTIONS = {"21b": {"drop_negative": True}, "27b": {"columns": "source,target,time"}}
NOTICES = {
    "02": "third column was read as the weight",
    "08": "Not used: column 'TYPE'",
    "09": "1 title row skipped",
    "17": "13 repeated or reversed rows merged",
    "18": "3 repeated or reversed rows merged by adding",
    "19": "2 self-loops dropped",
    "20": "2 zero-weight rows dropped",
    "28": "1 isolated node",
    "30": "No row in .* for 1 node.*3 missing values",
}


@pytest.mark.parametrize("name", CASES)
def test_ordinary_inputs(name):
    case, number = CASES[name], name.partition("_")[0]
    edges, *nodes = (INPUTS / file for file in case["files"])
    options = OPTIONS.get(number, {}) | ({"nodes": nodes[0]} if nodes else {})
    if "error" in case:
        place = f", line {case['error_line']}: " if "error_line" in case else ""
        with pytest.raises(InputError, match=f"{place}.*{case['error']}"):
            load(edges, **options)
        return
    graph = load(edges, **options)
    assert (sorted(graph.nodes), len(graph.edges)) == (sorted(case["ids"]), case["edges"])
    if "total_weight" in case:
        assert graph.edges["weight"].sum() == case["total_weight"]
    if "notice" in case:
        assert re.search(NOTICES[number], " ".join(graph.notices))
    for node, expected in case.get("attributes", {}).items():
        row = graph.attributes.row(graph.nodes.index_of(node), named=True)
        assert {key: str(value) for key, value in row.items()} == expected


PUBLIC = {
    "planetoid/cora": (2708, 5278, 7, 1433),
    "planetoid/citeseer": (3327, 4552, 6, 3703),
    "planetoid/pubmed": (19717, 44324, 3, 500),
    "attributed/acm.npz": (3025, 13128, 3, 1870),
    "attributed/photo.npz": (7650, 119081, 8, 745),
    "attributed/computers.npz": (13752, 245861, 10, 767),
    "attributed/coauthor-cs.npz": (18333, 81894, 15, 6805),
    "attributed/uat.npz": (1190, 13599, 4, 239),
    "attributed/film.npz": (7600, 26659, 5, 932),
    "classic/karate.gml truth=value": (34, 78, 2, 0),
    "classic/dolphins.gml truth=value": (62, 159, 2, 0),
    "classic/football.gml truth=value": (115, 613, 12, 0),
    "classic/polbooks.gml truth=value": (105, 441, 3, 0),
    "classic/polblogs.gml truth=value": (1490, 16715, 2, 0),
    "snap/com-dblp.ungraph.txt.gz truth=snap/com-dblp.all.cmty.txt.gz": (317080, 1049866, 13477, 0),
    "snap/amazon-top5000.ungraph.txt.gz truth=snap/amazon-top5000.cmty.txt.gz": (16716, 48739, 1517, 0),
    "snap/youtube-top5000.ungraph.txt.gz truth=snap/youtube-top5000.cmty.txt.gz": (39841, 224235, 4771, 0),
    "snap/email-Eu-core.txt truth=snap/email-Eu-core-department-labels.txt": (1005, 16064, 42, 0),
    "temporal/sx-mathoverflow.txt.gz columns=source,target,time": (24818, 187986, 0, 0),
    "temporal/soc-sign-bitcoinotc.csv.gz columns=source,target,-,time": (5881, 21492, 0, 0),
    "formats/PTBR_edges.csv truth=mature": (1912, 31299, 2, 3169),
    "formats/quaker-edges.csv nodes=formats/quaker-nodes.csv": (96, 162, 0, 0),
    "formats/quakers-network.graphml": (96, 162, 0, 0),
    "formats/airlines.graphml": (235, 1297, 0, 0),
    "formats/sp_data_school_day_1_g.gexf": (236, 5899, 0, 0),
    "formats/dolphins.net": (62, 159, 0, 0),
    "formats/out.moreno_lesmis": (77, 254, 0, 0),
    "formats/chesapeake.mtx": (39, 170, 0, 0),
}


@pytest.mark.parametrize("case", PUBLIC)
def test_public_graphs(data, case):
    path, *options = case.split()
    options = dict(option.split("=") for option in options)
    graph = load(
        data / path, **{key: data / value if "/" in value else value for key, value in options.items()}
    )
    classes = 0 if graph.truth is None else graph.truth["community"].n_unique()
    features = 0 if graph.features is None else graph.features.shape[1]
    assert (len(graph.nodes), len(graph.edges), classes, features) == PUBLIC[case]


def test_planetoid_agrees_with_pyg(data):
    from torch_geometric.io import read_planetoid_data

    graph = load(data / "planetoid/citeseer")
    theirs = read_planetoid_data(str(data / "planetoid/citeseer"), "citeseer")
    assert (graph.features.toarray() == theirs.x.numpy()).all()
    assert len(graph.truth) == 3327 - 15
    assert graph.truth["community"].to_list() == theirs.y[graph.truth["node"].to_list()].tolist()
    assert graph.edges["weight"].unique().to_list() == [1]
    for split, mask in (
        ("train", theirs.train_mask),
        ("validation", theirs.val_mask),
        ("test", theirs.test_mask),
    ):
        assert graph.splits.filter(split=split)["node"].to_list() == mask.nonzero().ravel().tolist()


@pytest.mark.parametrize("path", ["planetoid/cora", "formats/PTBR_edges.csv", "classic/karate.gml"])
def test_input_files_are_the_files_that_are_opened(data, monkeypatch, path):
    opened, real = set(), Path.open
    monkeypatch.setattr(
        Path, "open", lambda file, *rest, **more: opened.add(file) or real(file, *rest, **more)
    )
    load(data / path)
    assert set(input_files(data / path, Reading())) == {file for file in opened if file.is_relative_to(data)}


@pytest.mark.parametrize("flag", ["nodes", "features", "truth"])
def test_a_missing_side_file(flag):
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        input_files(INPUTS / "17_both_directions.csv", Reading(**{flag: "gone.csv"}))


@pytest.mark.parametrize(
    ("file", "name"),
    [("a/cora", "cora"), ("com-dblp.ungraph.txt.gz", "com-dblp"), ("edges.csv", "edges"), ("out.csv", "out"),
     ("out.moreno", "moreno"), ("acm_adj.npy", "acm"), ("mail.2024.TSV", "mail.2024")],
)  # fmt: skip
def test_default_name(file, name):
    assert default_name(Path(file)) == name
