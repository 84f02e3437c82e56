"""Whole commands against an empty Prefect flow on Prefect's own embedded server.

    COTERIE_DATA=path/to/data python benchmarks/flows.py [--repeats 3] [--only cora rerun]

Every command is a new process, and every first run gets a new store. One untimed round sets up Prefect's
database and compiles the kernels. The commands then take turns, and the table shows medians. Memory is the
peak of the summed resident sizes of the process and its descendants, so it includes Prefect's server.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

EMPTY_FLOW = "from prefect import flow\n\n@flow\ndef empty(): ...\n\nempty()\n"
ATTRIBUTED = [
    *(f"planetoid/{name}" for name in ("cora", "citeseer", "pubmed")),
    *(f"attributed/{name}.npz" for name in ("acm", "photo", "computers", "coauthor-cs")),
]


def commands(data: Path) -> dict[str, tuple[str, str, list]]:
    """Title, target and arguments. `rerun`, `log` and `export` use the store that `cora` leaves."""
    coterie, dblp = ["-m", "coterie"], data / "snap" / "com-dblp"
    cora = [*coterie, "run", data / "planetoid" / "cora", "--store", "stores/cora"]
    with_truth = [f"{dblp}.ungraph.txt.gz", "--truth", f"{dblp}.all.cmty.txt.gz", "--store", "stores/dblp"]
    return {
        "empty": ("Empty Prefect flow", "", ["empty.py"]),
        "cora": ("`run` on Cora", "2x", cora),
        "rerun": ("The same again, unchanged", "", cora),
        "dblp": ("`run` on com-DBLP with its truth", "3x, 2 GB", [*coterie, "run", *with_truth]),
        "seven": ("Seven attributed graphs, one config", "4x", [*coterie, "run", "--config", "coterie.toml"]),
        "help": ("`--help`", "1 s", [*coterie, "--help"]),
        "log": ("`log`", "1 s", [*coterie, "log", "cora", "--store", "stores/cora"]),
        "export": (
            "`export`",
            "1 s",
            [*coterie, "export", "cora", "--store", "stores/cora", "-o", "stores/a.csv"],
        ),
    }


def measure(arguments: list, folder: Path) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak bytes."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | {
        "PREFECT_HOME": str(folder / "prefect"),
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
    }
    with tempfile.TemporaryFile("w+") as log:
        before, started, peak = os.times(), time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, *arguments], cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=log
        )
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.05)
                break
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
        seconds, after = time.perf_counter() - started, os.times()
        if status:
            log.seek(0)
            sys.exit(f"{arguments} failed:\n{log.read()}")
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, used, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=commands(Path()), help="default: all")
    arguments = parser.parse_args()
    if "COTERIE_DATA" not in os.environ:
        parser.error("set COTERIE_DATA to the folder of public graphs")
    data = Path(os.environ["COTERIE_DATA"]).resolve()
    wanted = {"empty", *(arguments.only or commands(data))}
    if wanted & {"rerun", "log", "export"}:
        wanted.add("cora")
    chosen = {name: command for name, command in commands(data).items() if name in wanted}
    samples: dict[str, list] = {name: [] for name in chosen}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "empty.py").write_text(EMPTY_FLOW)
        tables = [f"[networks.{Path(path).stem}]\ninput = '{data / path}'\n" for path in ATTRIBUTED]
        (folder / "coterie.toml").write_text("store = 'stores/seven'\n" + "".join(tables))
        for _ in range(1 + arguments.repeats):
            shutil.rmtree(folder / "stores", ignore_errors=True)
            for name, (_, _, command) in chosen.items():
                samples[name].append(measure(command, folder))
    medians = {name: [*map(median, zip(*found[1:], strict=True))] for name, found in samples.items()}
    print("| Command | Seconds | Ratio | CPU seconds | Peak GB | Target |\n|---|---|---|---|---|---|")
    for name, (title, target, _) in chosen.items():
        seconds, used, peak = medians[name]
        ratio = seconds / medians["empty"][0]
        print(f"| {title} | {seconds:.2f} | {ratio:.2f}x | {used:.1f} | {peak / 1e9:.2f} | {target} |")


if __name__ == "__main__":
    main()
