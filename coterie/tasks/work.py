"""What runs on a Dask worker. Workers read and write the store themselves, and import no Prefect."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from coterie.errors import CoterieError
from coterie.methods.parallel import repeatable
from coterie.methods.stage import Outputs
from coterie.provenance import software
from coterie.storage.artifacts import fault_of, load_artifact, save_artifact
from coterie.storage.cache import StoredCheckpoint
from coterie.storage.files import Files
from coterie.storage.records import Artifact


def check_software(expected: dict[str, str]) -> None:
    if differing := [name for name, value in software().items() if expected.get(name) != value]:
        details = ", ".join(
            f"{name} {software()[name][:12]} for {expected.get(name, '')[:12]}" for name in differing
        )
        raise CoterieError(f"A Dask worker runs different code: {details}. Install the same everywhere.")


def check_worker(expected: dict[str, str], store: str, path: str) -> None:
    check_software(expected)
    if not Files(store).exists(path):
        raise CoterieError(
            f"It does not see the store {store}. Use an s3:// store with the same AWS_* variables "
            "everywhere, or a folder that all workers mount under this path."
        )


def perform(expected: dict[str, str], store: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function, with stored arguments loaded, on a worker that may have joined a moment ago."""
    check_software(expected)
    loaded = [load_artifact(Files(store), each) if isinstance(each, Artifact) else each for each in arguments]
    with repeatable():
        return function(*loaded)


def load(value: Any) -> Any:
    """`perform` has loaded it already. A task of its own lets many shards share one copy."""
    return value


def save(store: str, outputs: Outputs) -> Outputs:
    """Replace arrays and tables by references."""
    files = Files(store)
    return {
        name: save_artifact(files, value) if hasattr(value, "__len__") and hasattr(value, "shape") else value
        for name, value in outputs.items()
    }


def compute(
    store: str, key: str, stage: Callable[..., Outputs], settings: dict[str, Any], *inputs: Any
) -> Outputs:
    if "checkpoint" not in signature(stage).parameters:
        return save(store, stage(*inputs, **settings))
    checkpoint = StoredCheckpoint(Files(store), key)
    outputs = save(store, stage(*inputs, **settings, checkpoint=checkpoint))
    checkpoint.discard()
    return outputs


def are_intact(store: str, artifacts: list[Artifact]) -> bool:
    return not any(fault_of(Files(store), artifact) for artifact in artifacts)
