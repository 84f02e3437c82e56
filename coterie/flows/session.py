"""What the networks of one command share: Dask clusters, the memory budget and the progress display."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from coterie.progress import Progress
from coterie.tasks.cluster import Cluster, open_cluster
from coterie.tasks.memory import Budget


class Session:
    def __init__(self, stack: ExitStack, progress: Progress) -> None:
        self.progress, self.memory = progress, Budget()
        self._stack, self._lock = stack, threading.Lock()
        self._clusters: dict[str | None, Cluster] = {}

    def cluster(self, scheduler: str | None) -> Cluster:
        with self._lock:
            if scheduler not in self._clusters:
                self._clusters[scheduler] = self._stack.enter_context(open_cluster(scheduler))
            return self._clusters[scheduler]


_current: ContextVar[Session | None] = ContextVar("session", default=None)


@contextmanager
def open_session(progress: Progress | None = None) -> Iterator[Session]:
    """The session that is open already, or a new one."""
    if (session := _current.get()) is not None:
        yield session
        return
    with ExitStack() as stack:
        session = Session(stack, progress or Progress())
        stack.callback(_current.reset, _current.set(session))
        yield session
