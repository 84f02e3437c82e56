"""Each method through `detect`, the flow and the command line, on a small graph and a larger one."""

import os
import tempfile
import time
from pathlib import Path

from flows import measure
from graphs import ATTRIBUTED, data

import coterie

METHODS = ("auto", "louvain", "leiden", "softmod", "umm")


def seconds(function, *arguments, **keywords) -> float:
    started = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - started


if __name__ == "__main__":
    print("| Graph | Method | `detect` | `coterie.run` | Command | Its peak GB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        os.environ |= {"PREFECT_HOME": f"{name}/prefect"}
        for method in METHODS:
            coterie.run(data("attributed/uat.npz"), method=method, store=f"{name}/warm-up")
        for graph in ("Cora", "PubMed"):
            for method in METHODS:
                path, store = data(ATTRIBUTED[graph]), f"{name}/{graph}-{method}"
                times = (
                    seconds(coterie.detect, path, method=method),
                    seconds(coterie.run, path, method=method, store=store),
                )
                command, _, peak = measure(
                    ["-m", "coterie", "run", path, "--method", method, "--store", f"{store}-2"], Path(name)
                )
                print(
                    f"| {graph} | `{method}` | {times[0]:.2f} | {times[1]:.2f} | {command:.1f} | {peak / 1e9:.2f} |",
                    flush=True,
                )
