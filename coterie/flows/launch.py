"""Starts flows from Python or the command line, with everything that they need."""

import gc
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike, fspath
from os.path import isdir
from typing import Any

from coterie.errors import InputError
from coterie.flows.server import prefect_api, quiet, start_early
from coterie.progress import Progress
from coterie.results import RunFailure, RunResult
from coterie.settings import Job


def _import_quickly(*modules: str) -> None:
    """Collecting garbage among modules that are all there to stay takes a third of their import."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        if collecting:
            gc.enable()


@contextmanager
def launched(progress: Progress | None = None, *warm_up: str) -> Iterator[None]:
    """Provide a Prefect API and a session. `warm_up` names modules to import while the server starts."""
    start_early()
    _import_quickly("polars", "coterie.flows.many", *warm_up)
    from coterie.flows.session import open_session

    # Importing polars leaves Ctrl-C unable to wake a main thread that waits for other threads.
    signal.siginterrupt(signal.SIGINT, True)
    with quiet(), prefect_api(), open_session(progress):
        yield


def _likely_imports(*jobs: Job) -> list[str]:
    """Only a guess, since `auto` chooses once the input is read. A wrong one costs time and nothing else."""

    def trains(job: Job) -> bool:
        if job.method != "auto":
            return job.method not in ("leiden", "louvain")
        bundled = job.input.startswith("planetoid:") or job.input.endswith(".npz") or isdir(job.input)  # noqa: PTH112
        return bool(job.k or job.features or job.feature_columns or bundled)

    return ["torch"] if any(trains(job) for job in jobs if job.scheduler is None) else []


def run_job(job: Job, progress: Progress | None = None) -> RunResult:
    with launched(progress, *_likely_imports(job)):
        from coterie.flows.network import label_network

        return label_network(job)


def run_jobs(jobs: list[Job], progress: Progress | None = None) -> list[RunResult | RunFailure]:
    with launched(progress, *_likely_imports(*jobs)):
        from coterie.flows.many import label_all

        return label_all(jobs)


def run(
    input: str | PathLike[str] | None = None, *, config: str | PathLike[str] | None = None, **flags: Any
) -> Any:
    """The flow behind `coterie run`, with its flags as keywords. `set` is a dict.

    Returns a `RunResult`. With `config`, a list with a `RunResult` or a `RunFailure` for each network.
    """
    if config is None:
        return run_job(Job.parse(flags if input is None else {"input": input, **flags}, "run"))
    return run_jobs(jobs_from(config, flags if input is None else {"input": input, **flags}))


def jobs_from(config: str | PathLike[str], flags: dict[str, Any]) -> list[Job]:
    """The file's networks. `flags` override its keys in each of them."""
    from coterie.config import load_config

    if named := flags.keys() & {"input", "name"}:
        raise InputError(f"A config file names its own networks, so {named.pop()} cannot be given with it.")
    entries = load_config(fspath(config)).values()
    return [Job.parse(entry.part(Job).model_dump() | flags, "run") for entry in entries]
