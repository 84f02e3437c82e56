"""`coterie gc`: frees what no version and no running flow needs."""

import re
from contextlib import nullcontext
from typing import NamedTuple

from coterie.errors import DamageError, InputError, StoreError
from coterie.storage.cache import look_up
from coterie.storage.leases import Lease, claims
from coterie.storage.store import Store

# Only files with names that coterie gives are ever removed, even if the store shares a folder with others.
OUR_NAME = re.compile(r"[0-9a-f]{64}\.(parquet|safetensors|json)|[0-9a-f]{32}\.part")


class Freed(NamedTuple):
    files: int
    bytes: int
    running: int
    """Runs under way, whose files were left alone."""


def collect(store: Store, *, dry_run: bool = False) -> Freed:
    if not store.exists:
        raise InputError(f"{store.files.url} is not a coterie store. Check --store.")
    with nullcontext() if dry_run else Lease(store.files, "sweep") as lease:
        garbage, running = _find_garbage(store)
        for path in garbage if lease else ():
            if lease and not lease.is_safe():
                raise StoreError("gc was held up for too long to go on safely. Run it again.")
            store.files.delete(path)
    return Freed(len(garbage), sum(garbage.values()), running)


def _find_garbage(store: Store) -> tuple[dict[str, int], int]:
    files = store.files
    # Leases come before manifests: a run lets go of its lease only after it has published.
    leases = claims(files, "run")
    running = [claim for claim in leases.values() if claim]
    needed = {name for claim in running for name in claim.artifacts}
    try:
        for network in store.networks():
            needed.update(artifact.name for manifest in store.log(network) for artifact in manifest.needs())
    except DamageError as error:
        raise DamageError(f"gc removed nothing, since it cannot tell what is needed. {error}") from error

    earliest = min((claim.started for claim in running), default=float("inf"))
    garbage = {path: 0 for path, claim in (leases | claims(files, "sweep")).items() if claim is None}
    for folder in ("cache", "artifacts", *(() if running else ("drafts", "checkpoints"))):
        for name, entry in files.entries(folder).items():
            if not OUR_NAME.fullmatch(name) or name in needed or entry.modified >= earliest - 1:
                continue
            record = look_up(files, name.partition(".")[0]) if folder == "cache" else None
            if record is None or any(artifact.name not in needed for artifact in record.artifacts.values()):
                garbage[f"{folder}/{name}"] = entry.size
    return garbage, len(running)
