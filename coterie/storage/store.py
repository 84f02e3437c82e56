"""`coterie.Store`: reads versions, and is the one place that publishes them."""

import json
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from coterie.errors import CoterieError, DamageError, InputError, StoreError, nearest_hint
from coterie.storage.artifacts import load_artifact
from coterie.storage.files import Files
from coterie.storage.records import FORMAT, Manifest, is_sealed, seal

if TYPE_CHECKING:
    import polars as pl

MARKER = "coterie-store.json"
Version = int | str | None


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*(?<!\.)", name) or len(name.encode()) > 200:
        raise InputError(
            f"{name!r} cannot name a network. Use up to 200 letters, digits, '_', '-', '+' and '.', "
            "and start with a letter or a digit."
        )
    return name


def manifest_path(name: str, version: int) -> str:
    return f"networks/{check_name(name)}/versions/{version:08d}.json"


def witness_path(name: str) -> str:
    return f"networks/{check_name(name)}/latest.json"


class Store:
    """A folder or S3 prefix of versioned labels.

    Wherever a method takes `version`, that is a number, a period such as "2015-03", or None for the newest.
    """

    def __init__(self, path: str | os.PathLike[str] = "communities") -> None:
        self.files = Files(path)
        marker = self.files.read(MARKER)
        self.exists = marker is not None
        if marker is not None and marker != self._marker():
            found = re.fullmatch(rb'\s*{\s*"format":\s*(\d+)\s*}\s*', marker)
            self._refuse_newer(int(found[1]) if found else FORMAT)
            raise DamageError(
                f"{self.files.url}/{MARKER} is damaged. It should hold {self._marker().decode()}"
            )

    @staticmethod
    def _marker() -> bytes:
        return json.dumps({"format": FORMAT}).encode()

    def _refuse_newer(self, found: int) -> None:
        if found > FORMAT:
            raise StoreError(
                f"The store {self.files.url} has format {found} (see {MARKER}), which is newer than this "
                f"coterie's format {FORMAT}. Upgrade coterie."
            )

    def create(self) -> None:
        if not self.exists:
            self.files.write(MARKER, self._marker())
            self.exists = True

    def networks(self) -> list[str]:
        names = []
        for name in self.files.names("networks"):
            with suppress(InputError):
                if self.versions(name) or self.witnessed(name):
                    names.append(name)
        return names

    def versions(self, name: str) -> list[int]:
        found = self.files.names(f"networks/{check_name(name)}/versions")
        return [int(file[:8]) for file in found if re.fullmatch(r"\d{8}\.json", file)]

    def witnessed(self, name: str) -> int:
        """A version that is known to have been published. It may lag, but shows when the newest are lost."""
        found = re.fullmatch(rb'{"version": (\d+)}', self.files.read(witness_path(name)) or b"")
        return int(found[1]) if found else 0

    def require(self, name: str) -> list[int]:
        """The versions of a network that must exist."""
        if (versions := self.versions(name)) or self.witnessed(name):
            return versions
        if not (networks := self.networks()):
            raise InputError(
                f"The store {self.files.url} has no networks. Check --store, or try `coterie run`."
            )
        raise InputError(
            f"The store {self.files.url} has no network {name!r}. {nearest_hint(name, networks)}"
        )

    def parse(self, name: str, version: int, content: bytes | None) -> Manifest:
        """A manifest from its bytes, once they prove to be what was published under this name and number."""
        where = f"The manifest of {name}@{version}, {self.files.url}/{manifest_path(name, version)},"
        if content is None or not is_sealed(content):
            raise DamageError(
                f"{where} is {'missing' if content is None else 'damaged'}. Restore it from a backup."
            )
        try:
            manifest = Manifest.model_validate_json(content)
        except ValueError:
            found = re.search(rb'\n "format": (\d+),', content)
            self._refuse_newer(int(found[1]) if found else FORMAT)
            raise DamageError(f"{where} is not a manifest. Restore it from a backup.") from None
        self._refuse_newer(manifest.format)
        if (manifest.network, manifest.version) != (name, version):
            raise DamageError(f"{where} belongs to {manifest.title}. Restore it from a backup.")
        return manifest

    def _read(self, name: str, version: int) -> Manifest:
        return self.parse(name, version, self.files.read(manifest_path(name, version)))

    def head(self, name: str) -> Manifest | None:
        """The newest version, or None if the network has none yet."""
        newest = max(self.witnessed(name), *self.versions(name), 0)
        return self._read(name, newest) if newest else None

    def log(self, name: str) -> list[Manifest]:
        """Every version, oldest first."""
        numbers = range(1, max(self.witnessed(name), *self.require(name), 0) + 1)
        contents = self.files.read_many([manifest_path(name, number) for number in numbers])
        return [self.parse(name, number, content) for number, content in zip(numbers, contents, strict=True)]

    def manifest(self, name: str, version: Version = None) -> Manifest:
        newest = max(self.witnessed(name), *self.require(name), 0)
        wanted = str(newest if version in (None, "latest") else version)
        if wanted.isdecimal() and 1 <= int(wanted) <= newest:
            return self._read(name, int(wanted))
        periods = {each.period.name: each for each in self.log(name) if each.period}
        if wanted in periods:
            return periods[wanted]
        also = f", and the periods {min(periods)} to {max(periods)}" if periods else ""
        raise InputError(f"{name} has no version {wanted!r}. It has the versions 1 to {newest}{also}.")

    def load(self, manifest: Manifest, role: str) -> Any:
        """One of a version's named artifacts, or None if it has none of that name."""
        artifact = manifest.artifacts.get(role)
        return None if artifact is None else load_artifact(self.files, artifact)

    def labels(self, name: str, version: Version = None) -> "pl.DataFrame":
        """A row for each node: `node`, `community`, `confidence`."""
        return self.load(self.manifest(name, version), "labels")

    def communities(self, name: str, version: Version = None) -> "pl.DataFrame":
        """A row for each community: `community`, `size`, `edges`, `density`, `conductance`, `hubs`."""
        return self.load(self.manifest(name, version), "communities")

    def events(self, name: str, version: Version = None) -> "pl.DataFrame":
        """What happened since the version before: `event`, `community`, `related`, `before`, `after`, `nodes`."""
        return self.load(self.manifest(name, version), "events")

    def publish(self, manifest: Manifest) -> Manifest | None:
        """Create the manifest. None if another writer took this version number first."""
        name, content = manifest.network, seal(manifest)
        published = self.parse(name, manifest.version, content)
        if not self.files.write(manifest_path(name, manifest.version), content, exclusive=True):
            return None
        # The version stands now, so a failure to note that must not be reported as a failure to publish.
        with suppress(CoterieError):
            self.files.write(witness_path(name), json.dumps({"version": manifest.version}).encode())
        return published
