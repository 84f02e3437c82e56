"""The Prefect API that flows report to: the user's own if one is configured, or else one that we start."""

import atexit
import logging
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection
from typing import NoReturn
from urllib.request import getproxies

from prefect.context import FlowRunContext
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from coterie.errors import CoterieError
from coterie.sources.secrets import redact

SECONDS_TO_START = 300
SERVER_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    # Smaller batches fall behind a fast flow, and the rest is lost when the server stops.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "10000",
}
_last_url: str | None = None


class Server:
    """A Prefect server on loopback. It starts in the background; `wait` returns once it answers."""

    def __init__(self, port: int = 0, *, with_ui: bool = False) -> None:
        self.port, self.with_ui = port, with_ui
        self.start()

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", self.port))
        except (OSError, OverflowError) as error:
            raise CoterieError(
                f"Cannot listen on port {self.port}: {error}. Choose another --port."
            ) from None
        self.port, self._log = listener.getsockname()[1], tempfile.TemporaryFile()  # noqa: SIM115
        settings = get_current_settings().to_environment_variables(exclude_unset=True) | SERVER_SETTINGS
        # By default any web page that the user visits could call this API.
        settings |= {"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.address, "PREFECT_UI_API_URL": "/api"}
        settings |= {"PREFECT_UI_ENABLED": str(self.with_ui)}
        # By default the UI is unpacked into Prefect's own package, which may be read-only.
        settings.setdefault("PREFECT_SERVER_UI_STATIC_DIRECTORY", str(get_current_settings().home / "ui"))
        with listener:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "coterie.flows.server_process",
                    str(listener.fileno()),
                    "ui" if self.with_ui else "api",
                ],
                env=os.environ | settings,
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,
            )

    def wait(self) -> None:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=SECONDS_TO_START)
        try:
            connection.request("GET", "/api/health")
            connection.getresponse()
        except OSError:
            self.stop()
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
            cause = next((line for line in reversed(lines) if "Error" in line), "it gave no reason")
            home = get_current_settings().home
            raise CoterieError(
                f"Prefect's server did not start: {cause}. Check PREFECT_HOME, {home}."
            ) from None
        finally:
            connection.close()

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """Start the server again whenever it dies."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(1):
                if self.process.poll() is not None:
                    with suppress(CoterieError):
                        self.start()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()

    def stop(self) -> None:
        try:
            self.process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            self.process.kill()


@cache
def _embedded() -> Server:
    server = Server()
    atexit.register(server.stop)
    return server


def flush_history() -> None:
    """Prefect does this by itself when Python exits."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    with quiet():
        for worker in (EventsWorker, APILogWorker):
            worker.drain_all(timeout=20)


def exit_now(status: int) -> NoReturn:
    """End the process without waiting for an interrupted stage, or for Python to take its modules apart."""
    try:
        if "prefect.flow_engine" in sys.modules:
            flush_history()
        logging.disable()
        atexit._run_exitfuncs()
        sys.stdout.flush()
    finally:
        os._exit(status)


def _needs_server() -> bool:
    """Inside the user's own flow there is an API, even if none is configured."""
    return not get_current_settings().api.url and FlowRunContext.get() is None


def start_early() -> None:
    """Let the embedded server, if one is needed, start while this process imports the rest."""
    if _needs_server():
        _embedded()


@contextmanager
def reporting_to(server: Server) -> Iterator[None]:
    server.wait()
    # Prefect's clients would send even loopback requests to a proxy.
    if (proxies := getproxies()) and "127.0.0.1" not in (direct := proxies.get("no", "")) and direct != "*":
        os.environ["no_proxy"] = f"{direct},127.0.0.1".lstrip(",")
    with temporary_settings({PREFECT_API_URL: f"{server.address}/api"}):
        yield


def _check_api() -> None:
    from httpx import HTTPError, HTTPStatusError
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except HTTPError as error:
        fault = "does not answer. Start it, or unset PREFECT_API_URL."
        if isinstance(error, HTTPStatusError) and error.response.status_code in (401, 403):
            fault = "refuses the login. Check PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
        url = redact(str(get_current_settings().api.url))
        raise CoterieError(f"Prefect's API at {url} {fault}") from None


@contextmanager
def prefect_api() -> Iterator[None]:
    """The embedded server lasts as long as this process, so later runs in it start at once."""
    global _last_url
    with ExitStack() as stack:
        if _needs_server():
            if _embedded().process.poll() is not None:
                _embedded().start()
            stack.enter_context(reporting_to(_embedded()))
        else:
            _check_api()
        # Prefect's senders of task runs and logs stay with the first API that they met, until drained.
        if _last_url not in (None, url := get_current_settings().api.url):
            flush_history()
        _last_url = url
        yield


@contextmanager
def quiet() -> Iterator[None]:
    """Keep Prefect's and Dask's logs off the terminal. Prefect's still reach its history."""
    from prefect.logging.handlers import PrefectConsoleHandler

    loggers = (logging.getLogger(name) for name in ("", "prefect", "distributed"))
    handlers = [
        handler
        for logger in loggers
        for handler in logger.handlers
        if isinstance(handler, PrefectConsoleHandler) or logger.name == "distributed"
    ]

    def keep(_: logging.LogRecord) -> bool:
        return bool(os.environ.get("COTERIE_DEBUG"))

    for handler in handlers:
        handler.addFilter(keep)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(keep)
