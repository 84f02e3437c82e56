"""A runner that remembers what each stage cost, so that a cached cell still reports its true time."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, cast
from uuid import uuid4

from distributed import Future

from coterie.methods.parallel import cores, repeatable
from coterie.methods.stage import Outputs
from coterie.provenance import digest_of
from coterie.storage import cache
from coterie.storage.records import StageRecord
from coterie.tasks.cluster import Cluster
from coterie.tasks.runner import CachedRunner

# On a worker: the processor time of each finished call, by meter.
_readings: defaultdict[str, list[float]] = defaultdict(list)


def _metered(meter: str, function: Callable[..., Any], *arguments: Any) -> Any:
    with ExitStack() as stack:
        # With no core idle, the call keeps all its blocks on this thread, whose clock then sees all the work.
        for _ in range(cores()):
            stack.enter_context(repeatable())
        started = time.thread_time()
        result = function(*arguments)
        _readings[meter].append(time.thread_time() - started)
    return result


def _read(meter: str) -> float:
    return sum(_readings.pop(meter, []))


class _MeteredCluster:
    """Stands in for the cluster while one stage is computed."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.deal, self.meter = cluster, cluster.deal, uuid4().hex

    def submit(self, store: str, function: Callable[..., Any], *arguments: Any, **placement: Any) -> Future:
        placement.setdefault("name", function.__name__)
        return self.cluster.submit(store, _metered, self.meter, function, *arguments, **placement)

    def read(self) -> float:
        return sum(self.cluster.client.run(_read, self.meter).values())


def _cost_key(key: str) -> str:
    return digest_of([key, "seconds"])


class MeteredRunner(CachedRunner):
    def _compute(
        self, stage: Callable[..., Any], key: str, inputs: tuple[Any, ...], settings: dict[str, Any]
    ) -> Outputs:
        for each in inputs:
            # Views are shared between cells, so they are started here, off this stage's meter.
            self._reference(each)
        files, cluster = self.lease.files, _MeteredCluster(self.cluster)
        resumed = files.exists(cache.StoredCheckpoint(files, key).path)
        outputs = CachedRunner(cast(Cluster, cluster), self.lease)._compute(stage, key, inputs, settings)
        seconds = cluster.read()
        facts = {"seconds": None if resumed else seconds}
        cost = StageRecord(name="cost", key=_cost_key(key), inputs=[], settings={}, artifacts={}, facts=facts)
        cache.remember(files, cost)
        return outputs

    def seconds_of(self, records: list[StageRecord]) -> float | None:
        """None if a stage was computed outside a study, or resumed from a checkpoint."""
        keys = {record.key for record in records}
        costs = [cache.look_up(self.lease.files, _cost_key(key)) for key in sorted(keys)]
        seconds = [cost.facts["seconds"] for cost in costs if cost and cost.facts["seconds"] is not None]
        return sum(seconds) if len(seconds) == len(keys) else None
