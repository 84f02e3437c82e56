"""`coterie verify --replay`: computes a version again, in memory and without the cache."""

from functools import partial
from typing import NamedTuple

from coterie.methods.contingency import adjusted_rand, contingency
from coterie.methods.modularity import compact
from coterie.methods.parallel import repeatable
from coterie.methods.stage import InMemory
from coterie.pipeline.versions import label_again
from coterie.provenance import environment
from coterie.storage.artifacts import load_artifact
from coterie.storage.records import Manifest
from coterie.storage.store import Store


class Replay(NamedTuple):
    version: int
    exact: bool
    same_id: float
    """The share of nodes that got the very id that was published."""
    ari: float
    differences: list[str]
    """How this environment differs from the one that made the version."""

    @property
    def refutes(self) -> bool:
        return not self.exact and not self.differences


def replay(store: Store, manifest: Manifest) -> Replay:
    with repeatable():
        labelling = label_again(InMemory(), store, manifest, "auto", partial(load_artifact, store.files))[2]
    stored, again = store.load(manifest, "labels"), labelling.labels
    then, now = (
        manifest.environment | {"device": manifest.device},
        environment() | {"device": labelling.device},
    )
    differences = [
        f"{name} was {value[:24]}, is {now.get(name, 'absent')[:24]}"
        for name, value in then.items()
        if now.get(name) != value
    ]
    if manifest.device != "cpu":
        differences.append("sums on a GPU do not repeat exactly")
    if not stored["node"].equals(again["node"]):
        return Replay(manifest.version, False, 0.0, 0.0, [])
    ids = [table["community"].to_numpy() for table in (stored, again)]
    same = ids[0] == ids[1]
    ari = adjusted_rand(contingency(*map(compact, ids)))
    return Replay(manifest.version, bool(same.all()), float(same.mean()), ari, differences)
