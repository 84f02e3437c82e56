"""Downloads from S3: one object, or all under a prefix."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coterie.errors import InputError, TransientError
from coterie.sources.cache import Entry, Progress, safe_name
from coterie.sources.secrets import redact

RANGE_BYTES = 16 << 20


def download(url: str, path: Path, progress: Progress | None) -> None:
    """Bring `path`, a file or a folder, up to date. Objects with an unchanged ETag are not fetched."""
    if redact(url) != url:
        raise InputError(
            f"{redact(url)}: an s3:// URL takes no credentials. Set AWS_ACCESS_KEY_ID or AWS_PROFILE."
        )
    root = url.partition("://")[2].rstrip("/")
    filesystem, objects = _list(url, root)
    wanted = {
        path.joinpath(*(safe_name(part) for part in key.removeprefix(root).split("/") if part)): (
            key,
            details,
        )
        for key, details in objects.items()
    }
    for file, (key, details) in wanted.items():
        entry, validators = Entry(file), {"ETag": details["ETag"]}
        if entry.validators() != validators:
            entry.save(_chunks(url, filesystem, key), details["size"], validators, url, progress)
    for stale in path.rglob("[!.]*"):
        if stale.is_file() and stale not in wanted:
            stale.unlink()


def _list(url: str, root: str) -> tuple[Any, dict[str, dict[str, Any]]]:
    try:
        from botocore.exceptions import NoCredentialsError
        from s3fs import S3FileSystem
    except ImportError:
        raise InputError(f"{url}: reading from S3 needs an extra. Run: pip install 'coterie[s3]'") from None

    def connect(anonymous: bool) -> tuple[Any, dict[str, Any]]:
        # The flow retries with its own backoff.
        once = {"retries": {"total_max_attempts": 1}}
        filesystem = S3FileSystem(
            anon=anonymous, skip_instance_cache=True, use_listings_cache=False, config_kwargs=once
        )
        filesystem.retries = 1
        return filesystem, filesystem.info(root)

    with _translated(url):
        try:
            filesystem, details = connect(anonymous=False)
        except NoCredentialsError:
            filesystem, details = connect(anonymous=True)
        if details["type"] == "file":
            return filesystem, {root: details}
        listed = filesystem.find(root, detail=True)
        return filesystem, {key: each for key, each in listed.items() if not key.endswith("/")}


def _chunks(url: str, filesystem: Any, key: str) -> Iterator[bytes]:
    # s3fs asks for every range by the object's ETag, so a change in mid-download is an error.
    with _translated(url), filesystem.open(key, "rb", cache_type="none") as file:
        yield from iter(lambda: file.read(RANGE_BYTES), b"")


@contextmanager
def _translated(url: str) -> Iterator[None]:
    import aiohttp
    from botocore import exceptions

    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{url}: no such bucket, object or prefix. Check the address.") from None
    except PermissionError:
        raise InputError(f"{url}: access was denied. Check the AWS credentials and their rights.") from None
    except (
        OSError,
        exceptions.ConnectionError,
        exceptions.HTTPClientError,
        exceptions.IncompleteReadError,
        aiohttp.ClientError,
    ) as error:
        raise TransientError(
            f"{url}: the download failed ({type(error).__name__}). Try again later."
        ) from None
    except (exceptions.BotoCoreError, ValueError) as error:
        raise InputError(
            f"{url}: S3 cannot be asked ({type(error).__name__}). Check the address and AWS settings."
        ) from None
