"""The Dask cluster that does a run's work: an embedded one, or the user's."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, Future, LocalCluster

from coterie.errors import CoterieError
from coterie.methods.parallel import cores
from coterie.provenance import software
from coterie.sources.secrets import redact
from coterie.tasks import work

SECONDS_TO_WAIT_FOR_WORKERS = 60
QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.system-monitor.gil.enabled": False}


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client, self._turns = client, count()

    def threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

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


@contextmanager
def open_cluster(scheduler: str | None) -> Iterator[Cluster]:
    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(dask.config.set(QUIET))
            embedded = LocalCluster(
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
            client = stack.enter_context(Client(stack.enter_context(embedded), set_as_default=False))
        else:
            client = _connect(scheduler, stack)
        yield Cluster(client)


def _connect(scheduler: str, stack: ExitStack) -> Client:
    try:
        client = stack.enter_context(Client(scheduler, set_as_default=False, timeout=10))
        client.wait_for_workers(1, timeout=SECONDS_TO_WAIT_FOR_WORKERS)
    except (OSError, ValueError):
        cause = f"No Dask scheduler with workers answers at {redact(scheduler)}."
        raise CoterieError(f"{cause} Start them, or drop --scheduler.") from None
    try:
        client.run(work.check_software, software())
    except (ImportError, AttributeError) as error:
        raise CoterieError(f"A Dask worker runs different code ({error}). Install coterie on each.") from None
    return client
