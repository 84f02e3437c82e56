"""`coterie run` on generated graphs of growing size, and a store of growing history.

python benchmarks/scale.py [features] [edges] [history]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from flows import measure

import coterie
from coterie.pipeline.rollback import rollback
from coterie.synthetic import planted_edges, planted_features

NODES_PER_PART = 1_000_000


def report(title: str, folder: Path, *arguments) -> None:
    seconds, _, peak = measure(["-m", "coterie", *arguments], folder)
    print(f"| {title} | {seconds:.2f} | {peak / 1e9:.2f} |", flush=True)


def with_features(folder: Path, nodes: int) -> None:
    groups = np.random.default_rng(0).integers(50, size=nodes)
    planted_edges(groups, degree=20, mixing=0.3).write_csv(folder / "edges.csv")
    pl.DataFrame({"vector": planted_features(groups, 128, noise=3)}).with_row_index("id").write_parquet(
        folder / "features.parquet"
    )
    pl.DataFrame({"label": groups}).with_row_index("id").write_csv(folder / "truth.csv")
    flags = ("--features", "features.parquet", "--truth", "truth.csv", "--name", f"features-{nodes}")
    report(f"{nodes:,} nodes, {nodes * 10:,} edges, 128 features", folder, "run", "edges.csv", *flags)


def without_features(folder: Path, nodes: int) -> None:
    """Written in parts, each with groups of about 1,000 of its own. A fifth of the edges lead anywhere."""
    random = np.random.default_rng(0)
    names = random.permutation(nodes)
    with (folder / "edges.txt").open("wb") as file:
        for start in range(0, nodes, NODES_PER_PART):
            size = min(nodes, NODES_PER_PART)
            pairs = (
                planted_edges(random.integers(size // 1000, size=size), degree=20, mixing=0).to_numpy()
                + start
            )
            stray = random.random(len(pairs)) < 0.2
            pairs[stray, 1] = random.integers(nodes, size=stray.sum())
            pl.DataFrame(names[pairs]).write_csv(file, separator=" ", include_header=False)
    report(f"{nodes:,} nodes, {nodes * 10:,} edges", folder, "run", "edges.txt", "--name", f"edges-{nodes}")


def history(folder: Path) -> None:
    store, seeds = folder / "communities", iter(range(100))

    def publish() -> float:
        planted_edges(np.arange(2000) // 100, seed=next(seeds)).write_csv(folder / "long.csv")
        time.sleep(1)
        started = time.perf_counter()
        coterie.run(folder / "long.csv", store=store)
        return time.perf_counter() - started

    publish()
    for versions in (10, 1000):
        publish()
        while rollback(coterie.Store(store), "long", 1).version < versions:
            pass
        print(
            f"| `coterie.run` again in one process, {versions:,} versions | {min(publish() for _ in range(3)):.2f} | |"
        )
    report("`log`, 1,000 versions", folder, "log", "long")
    report("`export`, 1,000 versions", folder, "export", "long", "-o", "labels.csv")
    for command in (
        ["diff", "long"],
        ["why", "long", "7"],
        ["verify", "long"],
        ["gc"],
        ["inspect", "long.csv"],
    ):
        report(f"`{command[0]}`, 1,000 versions", folder, *command)


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["features", "edges", "history"]
    print("| Work | Seconds | Peak GB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        # The smallest size comes first, since it also compiles the kernels and sets up Prefect's database.
        for nodes in (10_000, 100_000, 1_000_000) if "features" in wanted else ():
            with_features(Path(name), nodes)
        for nodes in (10_000, 1_000_000, 10_000_000) if "edges" in wanted else ():
            without_features(Path(name), nodes)
        if "history" in wanted:
            history(Path(name))
