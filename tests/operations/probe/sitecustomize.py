"""Loaded by every Python process under test, through PYTHONPATH. PROBE names a folder.

It writes to `sockets` where each process binds or connects, and blocks what would leave loopback.
While the file `gate` exists, Dask's threads stall at their next artifact, and create `stalled`.
"""

import os
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(os.environ["PROBE"])
HOST_OF = {
    "socket.bind": lambda _, address: address[0] if isinstance(address, tuple) else None,
    "socket.connect": lambda _, address: address[0] if isinstance(address, tuple) else None,
    "socket.sendto": lambda _, address: address[0] if isinstance(address, tuple) else None,
    "socket.getaddrinfo": lambda host, *_: host.decode() if isinstance(host, bytes) else host,
}


def observe(event, arguments):
    if event in HOST_OF and (host := HOST_OF[event](*arguments)) is not None:
        with (FOLDER / "sockets").open("a") as log:
            print(event, host or "0.0.0.0", file=log)
        if host not in ("127.0.0.1", "::1", "localhost"):
            raise PermissionError(f"{event} {host} would leave loopback")
    elif event == "open" and "artifacts" in str(arguments[0]):
        while "Dask-Default" in threading.current_thread().name and (FOLDER / "gate").exists():
            (FOLDER / "stalled").touch()
            time.sleep(0.05)


sys.addaudithook(observe)
