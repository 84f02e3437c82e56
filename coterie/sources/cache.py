"""Downloaded files on disk, each with a record of the remote state that it copies."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from coterie.errors import InputError, TransientError

Progress = Callable[[str, int, int | None], None]
"""Takes a label, the bytes done and the total where it is known."""

CHUNK_BYTES = 1 << 18


def safe_name(name: str) -> str:
    """A remote name as one harmless part of a local path."""
    return (
        re.sub(r'^\.+|[<>:"/\\|?*\x00-\x1f]', "_", name).encode()[-200:].decode(errors="ignore") or "download"
    )


@contextmanager
def locked_folder(cache: Path, identity: str) -> Iterator[Path]:
    """The folder for one remote place, which only this process writes to until the block ends."""
    folder = cache / hashlib.sha256(identity.encode()).hexdigest()[:24]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            yield folder
    except OSError as error:
        raise InputError(
            f"{cache}: a download cannot be saved ({error.strerror}). Check the folder."
        ) from None


@dataclass(frozen=True)
class Entry:
    path: Path

    @property
    def record(self) -> Path:
        return self.path.with_name(f".{self.path.name}.json")

    def validators(self) -> dict[str, str] | None:
        """What the server said of the copy that is here, or None if no whole copy is."""
        with suppress(OSError, ValueError, KeyError):
            record = json.loads(self.record.read_text())
            if record["size"] == self.path.stat().st_size:
                return record["validators"]
        return None

    def save(
        self,
        chunks: Iterable[bytes],
        total: int | None,
        validators: dict[str, str],
        label: str,
        progress: Progress | None,
    ) -> None:
        """Replace the copy as a whole or not at all."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial, done = self.path.with_name(f".{self.path.name}.part"), 0
        try:
            with partial.open("wb") as file:
                for chunk in chunks:
                    done += file.write(chunk)
                    if progress:
                        progress(self.path.name, done, total)
            if total is not None and done != total:
                raise TransientError(
                    f"{label}: the download ended after {done:,} of {total:,} bytes. Try again."
                )
            self.record.unlink(missing_ok=True)
            partial.replace(self.path)
            self.record.write_text(json.dumps({"size": done, "validators": validators}))
        finally:
            partial.unlink(missing_ok=True)
