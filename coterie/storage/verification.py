"""`coterie verify`: checks a network's chain of manifests and every file that they name."""

import re
from collections import defaultdict
from typing import NamedTuple

from coterie.errors import DamageError, InputError
from coterie.storage.artifacts import fault_of
from coterie.storage.records import Artifact, Manifest
from coterie.storage.store import MARKER, Store, manifest_path, witness_path


class Verdict(NamedTuple):
    manifests: list[Manifest]
    """Those that are intact."""
    artifacts: int
    faults: list[str]


def verify(store: Store, name: str, expect: str | None = None) -> Verdict:
    """`expect` is the digest, or its first 12 or more digits, that some version of the network must have."""
    if expect is not None and not re.fullmatch("[0-9a-f]{12,64}", expect := expect.lower()):
        raise InputError("--expect takes a version's digest, as `coterie log` shows it: 12 to 64 hex digits.")
    faults = [] if store.exists else [f"{MARKER} is missing. The next run writes it again."]
    manifests: dict[int, Manifest] = {}
    witnessed = store.witnessed(name)
    if not witnessed and store.files.exists(witness_path(name)):
        faults.append(f"{witness_path(name)} is damaged. Delete it: the next version writes it again.")
    numbers = range(1, max(witnessed, *store.require(name), 0) + 1)
    contents = store.files.read_many([manifest_path(name, number) for number in numbers])
    for number, content in zip(numbers, contents, strict=True):
        try:
            manifests[number] = store.parse(name, number, content)
        except DamageError as error:
            faults.append(str(error))
    if witnessed > max(store.versions(name), default=0):
        faults.append(f"{witness_path(name)} says that version {witnessed} was published.")
    faults += _broken_links(manifests)

    users: dict[Artifact, list[tuple[int, str]]] = defaultdict(list)
    for manifest in manifests.values():
        for artifact, role in manifest.needs().items():
            users[artifact].append((manifest.version, role))
    for artifact, uses in users.items():
        if fault := fault_of(store.files, artifact):
            more = f" and {len(uses) - 1} later" if len(uses) > 1 else ""
            faults.append(f"{artifact.path} {fault}. It holds the {uses[0][1]} of {name}@{uses[0][0]}{more}.")
    if expect and not any(manifest.digest.startswith(expect) for manifest in manifests.values()):
        faults.append(
            f"No version of {name} has the digest {expect}: its history was rewritten or shortened."
        )
    return Verdict(list(manifests.values()), len(users), faults)


def _broken_links(manifests: dict[int, Manifest]) -> list[str]:
    faults = []
    for number, manifest in manifests.items():
        parent = manifests.get(number - 1)
        if parent and manifest.parent != parent.digest:
            faults.append(
                f"{manifest_path(parent.network, parent.version)} is not the parent that {manifest.title} "
                f"names, {manifest.parent}: one of the two was rewritten."
            )
        if parent and manifest.next_id < parent.next_id:
            faults.append(f"{manifest.title} lowers next_id, so an id could name two communities.")
    return faults
