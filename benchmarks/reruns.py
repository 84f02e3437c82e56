"""How many nodes change id when a network changes. Prints the table of docs/reruns.md.

Usage: python benchmarks/reruns.py [dblp] [cora] [mathoverflow] [confidence]
"""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.metrics import roc_auc_score

import coterie
from coterie.methods.contingency import contingency
from coterie.pipeline.network import Network
from coterie.pipeline.periods import Calendar, list_periods
from coterie.readers.canonical import window
from coterie.readers.files import read
from coterie.readers.graph import Graph
from coterie.settings import Reading

FRESH_SEEDS = range(5)


def moved(before: coterie.Result, after: coterie.Result) -> float:
    both = before.to_frame().join(after.to_frame(), on="node")
    return (both["community"] != both["community_right"]).mean()


def one_percent_added(name: str, graph: Graph, method: str, metric: str) -> None:
    whole = Network.from_graph(graph).adjacency
    edges = sparse.triu(whole, format="coo")
    kept = np.random.default_rng(0).random(edges.nnz) >= 0.01
    part = sparse.csr_array((edges.data[kept], (edges.row[kept], edges.col[kept])), shape=whole.shape)
    truth = None if graph.truth is None else graph.truth["community"]
    before = coterie.detect(part + part.T, graph.features, method)
    after = coterie.detect(whole, graph.features, method, previous=before)
    fresh = np.mean(
        [
            coterie.detect(whole, graph.features, method, seed=seed).score(truth)[metric]
            for seed in FRESH_SEEDS
        ]
    )
    print(
        f"| {name}, 1% of edges added | {method} | {moved(before, after):.2%} "
        f"| {metric} {after.score(truth)[metric]:.3f} | {fresh:.3f} |",
        flush=True,
    )


def last_two_years(data: Path) -> list[pl.DataFrame]:
    """MathOverflow's edges in a 12-month window, at each of its last 24 complete months."""
    graph = read(data / "temporal/sx-mathoverflow.txt.gz", Reading(columns="source,target,time"))
    periods = list_periods(graph.timeline, Calendar.parse("12mo", "1mo", None, None), None)[0][-24:]

    def rows(period) -> pl.DataFrame:
        part = window(graph, period.start, period.end)
        loops = pl.DataFrame({"source": part.nodes, "target": part.nodes, "weight": 1.0})
        named = part.edges.with_columns(
            source=part.nodes[part.edges["source"]], target=part.nodes[part.edges["target"]]
        )
        return pl.concat([named, loops])

    return [rows(period) for period in periods]


def follow(frames: list[pl.DataFrame], seed: int) -> tuple[float, float]:
    """The mean share of nodes that change id in a step, and the last version's modularity."""
    results = [coterie.detect(frames[0], method="leiden", seed=seed)]
    for frame in frames[1:]:
        results.append(coterie.detect(frame, method="leiden", seed=seed, previous=results[-1]))
    return np.mean(list(map(moved, results, results[1:]))), results[-1].score()["modularity"]


def fresh_modularity(frame: pl.DataFrame) -> float:
    return np.mean(
        [coterie.detect(frame, method="leiden", seed=seed).score()["modularity"] for seed in FRESH_SEEDS]
    )


def mathoverflow(data: Path) -> None:
    frames = last_two_years(data)
    fresh = fresh_modularity(frames[-1])
    for seed in FRESH_SEEDS:
        share, last = follow(frames, seed)
        print(
            f"| MathOverflow, 24 months, seed {seed} | leiden | {share:.2%} | modularity {last:.3f} | {fresh:.3f} |",
            flush=True,
        )


def confidence(graph: Graph) -> None:
    """A label is right if the node's class is the most common one in its community."""
    truth = graph.truth["community"].to_numpy()
    for method in ("auto", "softmod", "umm", "leiden", "louvain"):
        result = coterie.detect(Network.from_graph(graph).adjacency, graph.features, method)
        right = contingency(result.labels, truth).argmax(axis=1)[result.labels] == truth
        print(f"Cora, {method}: confidence AUC {roc_auc_score(right, result.confidence):.3f}", flush=True)


if __name__ == "__main__":
    data = Path(os.environ["COTERIE_DATA"])
    wanted = sys.argv[1:] or ["dblp", "cora", "mathoverflow", "confidence"]
    cora = read(data / "planetoid/cora", Reading())
    print("| Change | Method | Nodes that changed id | Rerun | Fresh, mean of 5 |\n|---|---|---|---|---|")
    for method in ("auto", "leiden") if "dblp" in wanted else ():
        one_percent_added(
            "com-DBLP", read(data / "snap/com-dblp.ungraph.txt.gz", Reading()), method, "modularity"
        )
    for method in ("auto", "softmod", "umm") if "cora" in wanted else ():
        one_percent_added("Cora", cora, method, "nmi")
    if "mathoverflow" in wanted:
        mathoverflow(data)
    if "confidence" in wanted:
        confidence(cora)
