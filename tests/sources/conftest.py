import hashlib
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`. Each entry of `server.faults` spoils one request."""

    def do_GET(self):
        server, path = self.server, unquote(self.path.partition("?")[0])
        server.requests.append((self.path, self.headers["Authorization"]))
        fault = server.faults.pop(0) if server.faults else None
        body = server.files.get(self.path, server.files.get(path))
        if fault == "drop":
            return
        if isinstance(body, str):
            return self.answer(302, {"Location": body})
        if isinstance(fault, int) or body is None:
            return self.answer(fault or 404, {})
        if server.modified is None:
            name, condition, value = "ETag", "If-None-Match", f'"{hashlib.sha256(body).hexdigest()}"'
        else:
            name, condition, value = (
                "Last-Modified",
                "If-Modified-Since",
                formatdate(server.modified, usegmt=True),
            )
        if self.headers[condition] == value:
            return self.answer(304, {})
        server.bodies += 1
        if fault == "short chunks":
            self.answer(200, {name: value, "Transfer-Encoding": "chunked"})
            return self.wfile.write(b"4\r\n" + body[:4] + b"\r\n")
        self.answer(200, {name: value, "Content-Length": len(body)})
        self.wfile.write(body[:4] if fault == "short" else body)

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def start_server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    started = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.files, server.faults, server.requests, server.bodies, server.modified = {}, [], [], 0, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        started.append(server)
        return server

    yield start
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(start_server, monkeypatch):
    server = start_server()
    monkeypatch.setenv("COTERIE_MIRROR", server.url)
    return server
