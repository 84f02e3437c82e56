"""Keeps `gc` from removing what a run is about to publish.

A run writes down the artifacts that it holds and then looks for a sweep. A sweep announces itself and then
looks at the runs. So at least one sees the other: the sweep spares the artifact, or the run waits for the
sweep to end and then finds out whether the artifact is still there. Leases expire, since processes get killed.
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, Self
from uuid import uuid4

from coterie.errors import CoterieError
from coterie.storage.files import Files
from coterie.storage.records import Artifact, Record

Holder = Literal["run", "sweep"]
LIFETIME = {"run": 600.0, "sweep": 60.0}


class Claim(Record):
    started: float
    expires: float
    artifacts: list[str]


def claims(files: Files, holder: Holder) -> dict[str, Claim | None]:
    """The leases of runs or of sweeps, by path. One that has expired is None."""
    found: dict[str, Claim | None] = {}
    for name in files.names("leases"):
        if (
            name.startswith(f"{holder}-")
            and name.endswith(".json")
            and (content := files.read(f"leases/{name}"))
        ):
            found[f"leases/{name}"] = None
            with suppress(ValueError):
                claim = Claim.model_validate_json(content)
                found[f"leases/{name}"] = claim if claim.expires > time.time() else None
    return found


class Lease:
    def __init__(self, files: Files, holder: Holder = "run") -> None:
        self.files, self.path, self.lifetime = files, f"leases/{holder}-{uuid4().hex}.json", LIFETIME[holder]
        self.started, self.expires, self.lapsed = time.time(), 0.0, False
        self._held: set[str] = set()
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._renew()
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._heart.join()
        with suppress(CoterieError):
            self.files.delete(self.path)

    def _renew(self, names: Iterable[str] = ()) -> None:
        with self._lock:
            self._held.update(names)
            claim = Claim(
                started=self.started, expires=time.time() + self.lifetime, artifacts=sorted(self._held)
            )
            self.files.write(self.path, claim.model_dump_json().encode(), durable=False)
            self.lapsed |= 0 < self.expires < time.time()
            self.expires = claim.expires

    def _beat(self) -> None:
        while not self._ended.wait(self.lifetime / 6):
            with suppress(CoterieError):
                self._renew()

    def is_safe(self) -> bool:
        """Whether the lease has never lapsed, and is not about to."""
        return not self.lapsed and self.expires - time.time() > self.lifetime / 3

    def hold(self, artifacts: Iterable[Artifact]) -> bool:
        """Protect artifacts from now on. False if one is gone already."""
        artifacts = list(artifacts)
        self._renew(artifact.name for artifact in artifacts)
        while any(claims(self.files, "sweep").values()):
            time.sleep(0.2)
        return all(self.files.exists(artifact.path) for artifact in artifacts)
