"""Tables go to Parquet and arrays to safetensors. Nothing is read back without checking its digest."""

from hashlib import sha256
from io import BytesIO
from typing import Any

from coterie.errors import DamageError
from coterie.storage.files import Files
from coterie.storage.records import Artifact

ROWS_PER_GROUP = 262_144


def _encode(value: Any) -> tuple[bytes, str]:
    if hasattr(value, "write_parquet"):
        buffer = BytesIO()
        value.rechunk().write_parquet(
            buffer, compression_level=1, statistics=False, row_group_size=ROWS_PER_GROUP
        )
        return buffer.getvalue(), "parquet"
    import numpy as np
    from safetensors.numpy import save

    names = ("data", "indices", "indptr")
    parts = (
        {"array": value} if isinstance(value, np.ndarray) else {name: getattr(value, name) for name in names}
    )
    return save({name: np.asarray(part, order="C") for name, part in parts.items()}), "safetensors"


def save_artifact(files: Files, value: Any) -> Artifact:
    """Store a polars table, a numpy array or a CSR array. A damaged copy of it is replaced."""
    content, kind = _encode(value)
    fields = {
        "digest": sha256(content).hexdigest(),
        "format": kind,
        "shape": value.shape,
        "size": len(content),
    }
    artifact = Artifact.model_validate(fields)
    if files.read(artifact.path) != content:
        files.write(artifact.path, content)
    return artifact


def _fault(artifact: Artifact, content: bytes | None) -> str | None:
    if content is None:
        return "is missing"
    return None if sha256(content).hexdigest() == artifact.digest else "is damaged: its bytes have changed"


def fault_of(files: Files, artifact: Artifact) -> str | None:
    return _fault(artifact, files.read(artifact.path))


def load_artifact(files: Files, artifact: Artifact) -> Any:
    content = files.read(artifact.path)
    if content is None or _fault(artifact, content):
        raise DamageError(
            f"{files.url}/{artifact.path} {_fault(artifact, content)}. Restore it from a backup, or run the "
            "version's input again to rebuild it. `coterie verify` lists all damage."
        )
    if artifact.format == "parquet":
        import polars as pl

        return pl.read_parquet(content)
    from safetensors.numpy import load

    parts = load(content)
    if "array" in parts:
        return parts["array"]
    from scipy import sparse

    return sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), shape=artifact.shape)
