"""Time and peak memory of reading an edge list, against igraph's Read_Ncol.

    python benchmarks/readers.py --edges 1000000 10000000
    python benchmarks/readers.py --edges 100000000 --kinds integer --no-igraph

Each reader runs in a fresh process, and the clock starts after its imports. The graphs are random, with ten
edges per node, in no order.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KINDS = ("integer", "text", "weighted")


def write_edges(path: Path, edges: int, kind: str) -> None:
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, edges, 1_000_000):
            size = min(1_000_000, edges - start)
            frame = pl.DataFrame(random.integers(edges // 10, size=(size, 2)))
            if kind == "text":
                frame = frame.select(("user_" + pl.all().cast(pl.String)).name.keep())
            if kind == "weighted":
                frame = frame.with_columns(weight=random.uniform(0.1, 9, size).round(2))
            frame.write_csv(file, separator=" ", include_header=False)


def measure(reader: str, path: str) -> None:
    if reader == "igraph":
        import igraph

        start = time.perf_counter()
        nodes = igraph.Graph.Read_Ncol(path, directed=False).vcount()
    else:
        from coterie.readers.files import read
        from coterie.settings import Reading

        start = time.perf_counter()
        nodes = len(read(Path(path), Reading()).nodes)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": seconds, "nodes": nodes, "peak": peak}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--edges", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS[:2])
    parser.add_argument("--no-igraph", action="store_true")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(*arguments.measure)
    print("| Ids | Edges | Reader | Nodes | Seconds | Peak GB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in arguments.kinds:
            for edges in arguments.edges:
                write_edges(path := Path(folder, "edges.txt"), edges, kind)
                for reader in ("coterie",) if arguments.no_igraph else ("coterie", "igraph"):
                    output = subprocess.check_output([sys.executable, __file__, "--measure", reader, path])
                    result = json.loads(output)
                    cells = f"{result['nodes']:,} | {result['seconds']:.2f} | {result['peak'] / 1e9:.2f}"
                    print(f"| {kind} | {edges:,} | {reader} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
