"""The Dask cluster that does a run's work: an embedded one, or the user's."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, Future, LocalCluster
from distributed.comm import get_address_host_port

from coterie.errors import CoterieError
from coterie.methods.parallel import cores
from coterie.provenance import software
from coterie.sources.secrets import redact
from coterie.tasks import work

SECONDS_TO_CONNECT = 5
SECONDS_TO_WAIT_FOR_WORKERS = 60
EMBEDDED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # A library call may hold the GIL for minutes, and Dask would then drop its only worker for good.
    "distributed.scheduler.worker-ttl": None,
}


class Cluster:
    """Connects on first use, and again if the scheduler was lost. Without one, it starts its own."""

    def __init__(self, scheduler: str | None) -> None:
        self.scheduler, self._turns = scheduler, count()
        self._stack, self._lock, self._closed = ExitStack(), threading.Lock(), False
        self._client: Client | None = None

    @property
    def client(self) -> Client:
        with self._lock:
            if self._closed:
                raise CancelledError
            if self._client is None or self._client.status != "running":
                self._stack.close()
                self._client = self._stack.enter_context(
                    _embedded() if self.scheduler is None else _connected(self.scheduler)
                )
            return self._client

    def close(self) -> None:
        self._closed = True
        self._stack.close()

    def threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def check_workers(self, store: str, path: str) -> None:
        """Refuse workers that run other code, or that do not find `path` in the store."""
        if self.scheduler is None:
            return
        try:
            self.client.wait_for_workers(1, timeout=SECONDS_TO_WAIT_FOR_WORKERS)
        except TimeoutError:
            address = redact(self.scheduler)
            raise CoterieError(f"The Dask scheduler has no workers. Run `dask worker {address}`.") from None
        answers = self.client.run(work.check_worker, software(), store, path, on_error="return")
        for worker, fault in answers.items():
            if isinstance(fault, CoterieError):
                raise type(fault)(f"Worker {worker}: {fault}")
            if isinstance(fault, ImportError | AttributeError):
                raise CoterieError(f"Worker {worker} runs different code: {fault}. Install coterie on it.")

    def submit(
        self,
        store: str,
        function: Callable[..., Any],
        *arguments: Any,
        name: str = "",
        worker: str | None = None,
    ) -> Future:
        """`worker` is a preference: if it is lost, another takes over."""
        key = f"{name or function.__name__}-{uuid4().hex}"
        placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
        return self.client.submit(work.perform, software(), store, function, *arguments, key=key, **placement)

    def deal(self, shards: int) -> list[str | None]:
        """A worker for each shard, in turn. Left alone, Dask would queue all shards where their input is."""
        workers = sorted(self.client.nthreads())
        return [workers[next(self._turns) % len(workers)] if workers else None for _ in range(shards)]


def open_cluster(scheduler: str | None) -> closing[Cluster]:
    return closing(Cluster(scheduler))


@contextmanager
def _embedded() -> Iterator[Client]:
    with dask.config.set(EMBEDDED):
        cluster = LocalCluster(
            n_workers=1,
            threads_per_worker=cores(),
            processes=False,
            memory_limit=0,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    with cluster:
        with Client(cluster, set_as_default=False) as client:
            yield client
        # After an interrupt a stage may still be at work, and Dask would wait half a minute for it.
        cluster.sync(cluster.workers[0].close, executor_wait=False)


def _connected(scheduler: str) -> Client:
    try:
        # A client that fails on a malformed address complains later, when it is collected.
        get_address_host_port(scheduler)
        return Client(scheduler, set_as_default=False, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError):
        raise CoterieError(
            f"No Dask scheduler answers at {redact(scheduler)}. Start it, or drop --scheduler."
        ) from None
