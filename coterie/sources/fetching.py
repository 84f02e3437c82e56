"""An input by path, by URL or by name, as local files."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from coterie.errors import InputError, TransientError, nearest_hint
from coterie.readers import files, planetoid
from coterie.settings import Reading
from coterie.sources import s3, web
from coterie.sources.cache import Entry, Progress, locked_folder, safe_name
from coterie.sources.secrets import redact

PLANETOID = "https://github.com/kimiyoung/planetoid/raw/master/data"
SNAP = "https://snap.stanford.edu/data"
CATALOGUE: dict[str, list[str]] = {
    **{
        f"planetoid:{name}": [f"{PLANETOID}/ind.{name}.{part}" for part in planetoid.PARTS]
        for name in ("cora", "citeseer", "pubmed")
    },
    **{
        f"snap:{name}": [f"{SNAP}/bigdata/communities/{name}.{part}.txt.gz" for part in ("ungraph", truth)]
        for name, truth in (
            ("com-dblp", "all.cmty"),
            ("com-amazon", "all.dedup.cmty"),
            ("com-youtube", "all.cmty"),
        )
    },
    "snap:email-Eu-core": [f"{SNAP}/email-Eu-core{part}.txt.gz" for part in ("", "-department-labels")],
}
"""Each name's files. The first is the graph, and SNAP's second is the truth."""


def is_remote(location: str) -> bool:
    return bool(re.match(r"(?i)[a-z][a-z0-9+.-]+://|planetoid:|snap:", location))


def source_name(location: str) -> str:
    """The default name of the network."""
    if not is_remote(location):
        return files.default_name(Path(location))
    if "://" in location:
        return files.default_name(Path(_file_name(location)))
    return _catalogue_key(location).partition(":")[2]


def fetch(
    location: str, reading: Reading, cache: Path, progress: Progress | None = None
) -> tuple[Path, Reading]:
    """The input and `reading`, with a local path in the place of every URL.

    Raises TransientError where trying again may help, and never tries again itself.
    """
    local = {}
    if not is_remote(location):
        path = Path(location).expanduser()
    elif "://" in location:
        path = _fetch_url(location, cache, progress)
    elif (key := _catalogue_key(location)).startswith("planetoid:"):
        path = _fetch_public(CATALOGUE[key], cache, progress)[0].parent
    else:
        path, *truth = _fetch_public(CATALOGUE[key][: 1 if reading.truth else 2], cache, progress)
        local = {"truth": str(truth[0])} if truth else {}
    for flag in ("features", "nodes", "truth"):
        if (value := getattr(reading, flag)) and is_remote(value):
            local[flag] = str(_fetch_url(value, cache, progress))
    return path, reading.model_copy(update=local)


def _catalogue_key(location: str) -> str:
    for key in CATALOGUE:
        if key.lower() == location.lower():
            return key
    raise InputError(f"{location}: no data set has this name. {nearest_hint(location, CATALOGUE)}")


def _file_name(url: str) -> str:
    return safe_name(
        unquote(redact(url).removesuffix("?***").rstrip("/").rpartition("/")[2].removeprefix("***@"))
    )


def _fetch_url(url: str, cache: Path, progress: Progress | None) -> Path:
    download = {"http": web.download, "https": web.download, "s3": s3.download}.get(
        url.partition("://")[0].lower()
    )
    if download is None:
        raise InputError(
            f"{redact(url)}: this kind of address cannot be read. Use https://, s3:// or a path."
        )
    with locked_folder(cache, web.identity(url)) as folder:
        download(url, path := folder / _file_name(url), progress)
    return path


def _fetch_public(urls: list[str], cache: Path, progress: Progress | None) -> list[Path]:
    """Files that share a folder. Data sets are frozen, so a copy serves while their host is away."""
    if mirror := os.environ.get("COTERIE_MIRROR"):
        base, mark, query = mirror.partition("?")
        urls = [f"{base.rstrip('/')}/{url.split('/', 3)[3]}{mark}{query}" for url in urls]
    with locked_folder(cache, web.identity(urls[0])) as folder:
        paths = [folder / _file_name(url) for url in urls]
        try:
            for url, path in zip(urls, paths, strict=True):
                web.download(url, path, progress)
        except TransientError:
            if any(Entry(path).validators() is None for path in paths):
                raise
    return paths
