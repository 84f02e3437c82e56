"""The few file operations that a store needs, each atomic, on a local folder or an S3 prefix."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import fsspec

from coterie.errors import InputError, StoreError, TransientError

REMEDIES = {
    errno.ENOSPC: "The disk is full. Free some space; `coterie gc` may help.",
    errno.EDQUOT: "The disk quota is used up. Free some space; `coterie gc` may help.",
    errno.EROFS: "It is read-only. Choose a writable --store.",
    errno.EACCES: "It is read-only, or access is denied. Check its permissions.",
    errno.EPERM: "It is read-only, or access is denied. Check its permissions.",
    errno.ENOTDIR: "A file stands where it needs a folder. Choose another --store.",
}


class Entry(NamedTuple):
    size: int
    modified: float


class Files:
    """Paths are relative to the store's root. A reader sees a whole file or none."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        location = os.fspath(location)
        self.local = "://" not in location
        if self.local:
            self.url = self.root = str(Path(location).expanduser().absolute())
            self.system = fsspec.filesystem("file")
            return
        if not location.startswith("s3://") or "@" in location or "?" in location:
            raise InputError(
                "A store is a folder or s3://bucket/prefix. Give credentials as AWS_* variables."
            )
        self.url, self.root = location.rstrip("/"), location.removeprefix("s3://").rstrip("/")
        try:
            self.system = fsspec.filesystem("s3", use_listings_cache=False)
        except ImportError:
            raise StoreError(
                "An S3 store needs the s3 extra: pip install '.[s3]' in coterie's folder."
            ) from None

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            start = f"Cannot {action} the store {self.url}"
            if not self.local and _may_pass(error):
                raise TransientError(f"{start}: {error}") from error
            if self.local and not isinstance(error, OSError):
                raise
            code = getattr(error, "errno", None) or (
                errno.EACCES if isinstance(error, PermissionError) else 0
            )
            raise StoreError(f"{start}. {REMEDIES.get(code, error)}") from error

    def read(self, path: str) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError):
            return self.system.cat_file(f"{self.root}/{path}")
        return None

    def read_many(self, paths: list[str]) -> list[bytes | None]:
        if self.local:
            return [self.read(path) for path in paths]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(32) as pool:
            return list(pool.map(self.read, paths))

    def exists(self, path: str) -> bool:
        with self._explained("read"), suppress(FileNotFoundError):
            return self.system.info(f"{self.root}/{path}")["type"] == "file"
        return False

    def names(self, folder: str) -> list[str]:
        with self._explained("read"), suppress(FileNotFoundError):
            path = f"{self.root}/{folder}"
            found = os.listdir(path) if self.local else self.system.ls(path, detail=False)  # noqa: PTH208
            return sorted(name.rpartition("/")[2] for name in found)
        return []

    def entries(self, folder: str) -> dict[str, Entry]:
        with self._explained("read"), suppress(FileNotFoundError):
            return {
                info["name"].rpartition("/")[2]: Entry(
                    info["size"], info["mtime"] if self.local else info["LastModified"].timestamp()
                )
                for info in self.system.ls(f"{self.root}/{folder}", detail=True)
                if info["type"] == "file"
            }
        return {}

    def write(self, path: str, content: bytes, *, exclusive: bool = False, durable: bool = True) -> bool:
        """False if the write was exclusive and another writer came first."""
        with self._explained("write to"):
            if self.local:
                return self._write_locally(Path(self.root, path), content, exclusive, durable)
            try:
                self.system.pipe_file(
                    f"{self.root}/{path}", content, mode="create" if exclusive else "overwrite"
                )
            except FileExistsError:
                return False
            return True

    def _write_locally(self, target: Path, content: bytes, exclusive: bool, durable: bool) -> bool:
        draft = Path(self.root, "drafts", f"{uuid4().hex}.part")
        for folder in (draft.parent, target.parent):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            (os.link if exclusive else os.replace)(draft, target)
        except FileExistsError:
            return False
        finally:
            with suppress(OSError):
                draft.unlink()
        if durable and sys.platform != "win32":
            descriptor = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return True

    def delete(self, path: str) -> None:
        with self._explained("write to"), suppress(FileNotFoundError):
            self.system.rm_file(f"{self.root}/{path}")


def _may_pass(error: Exception) -> bool:
    from botocore.exceptions import ConnectionError as Unreachable
    from botocore.exceptions import HTTPClientError

    busy = isinstance(error, OSError) and error.errno in (
        errno.EBUSY,
        errno.EIO,
        getattr(errno, "EREMOTEIO", errno.EIO),
    )
    return busy or isinstance(error, Unreachable | HTTPClientError | ConnectionError | TimeoutError)
