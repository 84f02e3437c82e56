"""Flows over a `coterie.toml`: all its networks in parallel, or one of them on a schedule."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, Self

from prefect import flow
from prefect.states import Cancelled, Completed, Failed, State

from coterie.config import load_config
from coterie.errors import CoterieError, InputError, explain, nearest_hint
from coterie.flows.network import label_network, network_name
from coterie.flows.session import Session, open_session
from coterie.methods.parallel import cores
from coterie.results import RunFailure, RunResult
from coterie.settings import Job
from coterie.tasks.supervision import is_stopping, stop_signal

SECONDS_TO_WIND_UP = 3


class Runs:
    """Flow runs on threads, in the context of this moment. Leaving the block stops those that remain.

    There are more threads than cores, since most wait: Dask's threads and the memory budget bound the work.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._context = session, copy_context()
        self._pool = ThreadPoolExecutor(2 * cores() + 1)
        self._signals: dict[Future, threading.Event] = {}

    def start(self, function: Callable[..., Any], *arguments: Any) -> Future:
        context, signal = self._context.copy(), threading.Event()
        context.run(stop_signal.set, signal)
        future = self._pool.submit(context.run, function, *arguments)
        self._signals[future] = signal
        future.add_done_callback(self._signals.pop)
        return future

    def stop(self, future: Future) -> None:
        """The run ends before its next stage."""
        if signal := self._signals.get(future):
            signal.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        if unfinished := [future for future in list(self._signals) if not future.done()]:
            for future in unfinished:
                self.stop(future)
            self._session.close()
            wait(unfinished, SECONDS_TO_WIND_UP)


def _outcome(label: Callable[[Job], RunResult], job: Job) -> RunResult | RunFailure:
    try:
        return label(job)
    except Exception as error:
        return RunFailure(network=network_name(job), error=explain(error))


def label_all(jobs: list[Job]) -> list[RunResult | RunFailure]:
    """Each job is a flow run of its own, so one's failure stops no other."""
    with open_session() as session, Runs(session) as runs:
        return [each.result() for each in [runs.start(_outcome, label_network, job) for job in jobs]]


@flow(name="coterie-config", persist_result=False)
def run_config(config: str, network: str | None = None) -> State:
    """Run one network of a coterie.toml, or all of them."""
    # The file is read here, so no URL in it becomes a parameter.
    entries = load_config(config)
    if network is None:
        outcomes = label_all([entry.part(Job) for entry in entries.values()])
    elif network in entries:
        outcomes = [_outcome(label_network.fn, entries[network].part(Job))]
    else:
        raise InputError(f"{config} has no network {network!r}. {nearest_hint(network, entries)}")
    message = " ".join(outcome.headline() for outcome in outcomes)
    if not any(isinstance(outcome, RunFailure) for outcome in outcomes):
        return Completed(message=message)
    if is_stopping():
        return Cancelled(message=f"The run of {network} was stopped.")
    return Failed(message=message, data=CoterieError(message))
