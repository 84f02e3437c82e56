"""Downloads over HTTP, with urllib because it logs nothing: other clients log URLs with their signatures."""

import re
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import HTTPException, InvalidURL, responses
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from coterie.errors import InputError, TransientError
from coterie.sources.cache import CHUNK_BYTES, Entry, Progress
from coterie.sources.secrets import redact

TIMEOUT_SECONDS = 60
SIGNING = r"(?i)(x-(amz|goog)-[\w-]+|awsaccesskeyid|expires|sig(nature)?|(access_)?token|api_?key|password)="


class _Redirects(HTTPRedirectHandler):
    def redirect_request(self, req: Request, *rest: Any, **named: Any) -> Request | None:
        """Credentials follow a redirect within their host only, and https never falls back to http."""
        following = super().redirect_request(req, *rest, **named)
        if following is None or following.type not in ("https", req.type):
            return None
        if following.host == req.host and (login := req.get_header("Authorization")):
            following.add_unredirected_header("Authorization", login)
        return following


def identity(url: str) -> str:
    """What names the file: a URL that is signed anew still finds its earlier download."""
    query = url.partition("#")[0].partition("?")[2]
    return "&".join([redact(url), *(part for part in query.split("&") if not re.match(SIGNING, part))])


def download(url: str, path: Path, progress: Progress | None) -> None:
    """Bring `path` up to date. An unchanged file costs one request without a body."""
    entry, label = Entry(path), redact(url)
    conditions = entry.validators() or {}
    with _translated(label):
        try:
            response = build_opener(_Redirects).open(_request(url, conditions), timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            error.close()
            if error.code == 304 and conditions:
                return
            raise

    def chunks() -> Iterator[bytes]:
        with _translated(label):
            yield from iter(lambda: response.read(CHUNK_BYTES), b"")

    with response:
        entry.save(chunks(), response.length, _conditions(response.headers), label, progress)


def _request(url: str, headers: dict[str, str]) -> Request:
    parts = urlsplit(url)
    if not parts.hostname or parts.port == 0:
        raise InvalidURL
    path, query = (quote(text, safe="%/:=&?~+!$,;'@()*[]") for text in (parts.path, parts.query))
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query, fragment="")
    request = Request(bare.geturl(), headers={"User-Agent": "coterie", **headers})
    if parts.username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        request.add_unredirected_header("Authorization", f"Basic {b64encode(login.encode()).decode()}")
    return request


def _conditions(headers: Message) -> dict[str, str]:
    if headers["ETag"]:
        return {"If-None-Match": headers["ETag"]}
    with suppress(TypeError, ValueError):
        # The date counts whole seconds, so it would hide a second change within the same one.
        if (
            parsedate_to_datetime(headers["Date"]) - parsedate_to_datetime(headers["Last-Modified"])
        ).total_seconds() > 1:
            return {"If-Modified-Since": headers["Last-Modified"]}
    return {}


@contextmanager
def _translated(label: str) -> Iterator[None]:
    """Failures in our own words, since urllib's may quote the URL."""
    try:
        yield
    except HTTPError as error:
        answer = f"{label}: the server answered {error.code} {responses.get(error.code, '')}"
        if error.code >= 500 or error.code in (408, 429):
            raise TransientError(f"{answer}. Try again later.") from None
        fix = "the credentials" if error.code in (401, 403) else "the address"
        raise InputError(f"{answer}. Check {fix}.") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise InputError(
                f"{label}: the server's certificate is not trusted ({cause.verify_message})."
            ) from None
        if isinstance(cause, InvalidURL | ValueError):
            raise InputError(f"{label}: not a valid URL. Percent-encode / ? # and @ in a password.") from None
        reason = getattr(cause, "strerror", None) or type(cause).__name__
        raise TransientError(f"{label}: the connection failed ({reason}). Check the network.") from None
