"""Prefect's server, on a socket that the parent has bound. It ends when the parent does, even by a kill."""

import gc
import os
import socket
import sys
import threading


def main(descriptor: int, with_ui: bool) -> None:
    # Collecting garbage among modules that are all there to stay takes a quarter of the start.
    gc.disable()
    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            # Two first starts would race on the database's migration.
            with FileLock(home / "coterie-start.lock"):
                await super().startup(sockets)
            gc.freeze()
            gc.enable()

    app = create_app(ephemeral=not with_ui, final=True)
    server = Server(
        uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2, timeout_keep_alive=600)
    )

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=descriptor)])
    # Everything is written by now, and tearing down Prefect's modules would take another second.
    os._exit(0 if server.started else 1)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "ui")
