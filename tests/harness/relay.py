"""A port on loopback that stands before databases, as a balancer or a broken network does."""

import itertools
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

from harness.servers import Database


class Relay(ExitStack):
    """Hands connections to the targets in turn. `edit` may change what those send."""

    def __init__(self, *targets: Database, edit: Callable[[bytes], bytes] = bytes) -> None:
        super().__init__()
        self._flowing = threading.Event()
        self._flowing.set()
        self.callback(self._flowing.set)
        self._edit, self._ports = edit, itertools.cycle(target.port for target in targets)
        self._listener = self._own(socket.create_server(("127.0.0.1", 0)))
        plain = "sslmode=disable" if targets[0].kind == "postgres" else "ssl_mode=disabled"
        self.database = replace(targets[0], port=self._listener.getsockname()[1], extra=plain)
        threading.Thread(target=self._accept, daemon=True).start()

    def freeze(self) -> None:
        self._flowing.clear()

    def thaw(self) -> None:
        self._flowing.set()

    def _own(self, end: socket.socket) -> socket.socket:
        self.enter_context(end)
        self.callback(_shut, end)
        return end

    def _accept(self) -> None:
        with suppress(OSError):
            for port in self._ports:
                client = self._own(self._listener.accept()[0])
                server = self._own(socket.create_connection(("127.0.0.1", port)))
                for way in ((client, server, bytes), (server, client, self._edit)):
                    threading.Thread(target=self._pump, args=way, daemon=True).start()

    def _pump(
        self, source: socket.socket, target: socket.socket, edit: Callable[[bytes], bytes]
    ) -> None:
        with suppress(OSError):
            while (data := source.recv(65536)) and self._flowing.wait():
                target.sendall(edit(data))
        _shut(target)


def _shut(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
