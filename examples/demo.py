"""A made-up club changes over five months, and coterie follows it. Everything goes to the folder `demo`."""

import shlex
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl

from coterie.cli.main import main
from coterie.synthetic import planted_edges, regroup

HOBBIES = np.array(["chess", "rowing", "choir", "pottery", "climbing", "film", "go", "baking"])
MARKER = "made-by-the-demo"


def coterie(command: str) -> None:
    print(f"\n$ coterie {command}", flush=True)
    if status := main(shlex.split(command)):
        sys.exit(status)


def months():
    groups = np.repeat(np.arange(6), [90, 70, 60, 50, 40, 30])
    yield "January: six groups", groups
    yield (
        "February: some chess players take up go",
        (groups := np.where(np.arange(len(groups)) < 35, 6, groups)),
    )
    yield "March: the potters join the choir", (groups := np.where(groups == 3, 2, groups))
    yield (
        "April: bakers arrive, and the film group leaves",
        np.append(np.where(groups == 5, -1, groups), [7] * 45),
    )


def write(edges: pl.DataFrame, groups: np.ndarray) -> None:
    edges.select(("member-" + pl.all().cast(pl.String)).name.keep()).write_csv("club.csv")
    present = np.flatnonzero(groups >= 0)
    members = pl.DataFrame(
        {"id": [f"member-{number}" for number in present], "hobby": HOBBIES[groups[present]]}
    )
    members.write_csv("members.csv")


def tell_the_story() -> None:
    edges = before = None
    for number, (news, groups) in enumerate(months(), 1):
        edges = planted_edges(groups) if before is None else regroup(edges, before, groups, seed=number)
        before = groups
        write(edges, groups)
        print(f"\n=== {news} ===")
        coterie("run club.csv --nodes members.csv")
        if number > 1:
            coterie("diff club")
    print("\n=== May: nothing has changed ===")
    for command in (
        "run club.csv --nodes members.csv",
        "log club",
        "why club member-7",
        "verify club --replay",
    ):
        coterie(command)
    coterie("export club -o labels.csv")
    coterie("report club -o report.html")


if __name__ == "__main__":
    folder = Path("demo")
    if (folder / MARKER).exists():
        shutil.rmtree(folder)
    elif folder.exists():
        sys.exit("There is a folder named demo that the demo did not make. Move it away first.")
    folder.mkdir()
    (folder / MARKER).touch()
    with chdir(folder):
        tell_the_story()
    print("\nOpen demo/report.html in a browser. To go on by hand: cd demo")
