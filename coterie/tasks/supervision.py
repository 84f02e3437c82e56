"""Makes each step of a run a Prefect task, retried with backoff on transient faults and on nothing else."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from distributed import KilledWorker
from distributed.comm import CommClosedError
from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from coterie.errors import CoterieError, TransientError
from coterie.progress import Progress
from coterie.storage.leases import Lease
from coterie.storage.records import StageRecord
from coterie.tasks.cluster import Cluster
from coterie.tasks.runner import CachedRunner

Result = TypeVar("Result")

RETRY_DELAYS = [1.0, 3.0, 10.0, 30.0]
TRANSIENT = (TransientError, KilledWorker, CancelledError, CommClosedError, ConnectionError, TimeoutError)

# A signal reaches only the main thread. A run on another one looks at this before each stage.
stop_signal: ContextVar[threading.Event] = ContextVar("stop_signal")


def is_stopping() -> bool:
    return stop_signal.get(threading.Event()).is_set()


def _is_transient(_task: Any, _run: Any, state: State) -> bool:
    return isinstance(state.data, TRANSIENT) and not is_stopping()


@cache
def _task(name: str) -> Task:
    @task(
        name=name,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_is_transient,
        cache_policy=NO_CACHE,
        persist_result=False,
    )
    def step(attempt: Callable[[], Any]) -> State:
        if is_stopping():
            raise CoterieError("The run was stopped.")
        result = attempt()
        # The store's index decides what is cached. Prefect's own cache cannot see that a file was deleted.
        return Completed(name="Cached" if getattr(result, "cached", False) else "Completed", data=result)

    return step


def as_task(name: str, attempt: Callable[[], Any], after: list[State] | None = None) -> Any:
    """The task's final state. Its `result()` returns what `attempt` did, or raises what it raised."""
    return _task(name)(attempt, wait_for=after or None, return_state=True)


class TaskRunner(CachedRunner):
    def __init__(self, cluster: Cluster, lease: Lease, network: str, progress: Progress) -> None:
        super().__init__(cluster, lease)
        self.network, self.progress = network, progress
        self._makers: dict[str, State] = {}
        cluster.check_workers(self.store, lease.path)

    def _run(self, name: str, attempt: Callable[[], Any], after: list[State]) -> Any:
        self.progress.stage(self.network, name)
        return as_task(name, attempt, after)

    def step(self, name: str, attempt: Callable[[], Result]) -> Result:
        """A task that is never cached."""
        return self._run(name, attempt, []).result()

    def supervise(self, name: str, inputs: list[str], attempt: Callable[[], StageRecord]) -> StageRecord:
        state = self._run(
            name, attempt, [self._makers[digest] for digest in inputs if digest in self._makers]
        )
        record: StageRecord = state.result()
        self._makers |= {artifact.digest: state for artifact in record.artifacts.values()}
        return record
