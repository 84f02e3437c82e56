"""Flows over a `coterie.toml`: all its networks in parallel, or one of them on a schedule."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

from filelock import FileLock, Timeout
from prefect import flow
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Completed, Failed, State

from coterie.config import load_config
from coterie.errors import CoterieError, InputError, explain, nearest_hint
from coterie.flows.network import label_network, network_name
from coterie.flows.session import open_session
from coterie.methods.parallel import cores
from coterie.provenance import digest_of
from coterie.results import RunFailure, RunResult
from coterie.settings import Job


def _outcome(job: Job) -> RunResult | RunFailure:
    try:
        return label_network(job)
    except Exception as error:
        return RunFailure(network=network_name(job), error=explain(error))


def label_all(jobs: list[Job]) -> list[RunResult | RunFailure]:
    """Each job is a flow run of its own, so one's failure stops no other. Dask's threads bound the work."""
    with open_session(), ThreadPoolExecutor(min(len(jobs), 2 * cores() + 1)) as pool:
        running = [pool.submit(copy_context().run, _outcome, job) for job in jobs]
        try:
            return [each.result() for each in running]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def turn_of(config: str, network: str) -> FileLock:
    """Held while a scheduled run is alive. The system frees it when a process is killed; Prefect's slot it does not."""
    name = digest_of([str(Path(config).resolve()), network])[:24]
    return FileLock(get_current_settings().home / "coterie-locks" / name, timeout=0)


@flow(name="coterie-config", persist_result=False)
def run_config(config: str, network: str | None = None) -> State:
    """Run one network of a coterie.toml, or all. The file is read now, so no URL in it becomes a parameter."""
    entries = load_config(config)
    if network is not None and network not in entries:
        raise InputError(f"{config} has no network {network!r}. {nearest_hint(network, entries)}")
    jobs = [entry.part(Job) for key, entry in entries.items() if network in (None, key)]
    try:
        with turn_of(config, network or "").acquire(timeout=1):
            outcomes = label_all(jobs)
    except Timeout:
        return Cancelled(message="The run before this one is still going.")
    lines = [outcome.headline() for outcome in outcomes]
    print(*lines, sep="\n", flush=True)
    if any(isinstance(outcome, RunFailure) for outcome in outcomes):
        return Failed(message=" ".join(lines), data=CoterieError(" ".join(lines)))
    return Completed(message=" ".join(lines))
