"""What a client and the warm parent say to each other, on a Unix socket that only their user can reach.

The client sends one byte with its open files, and then a request. Unless it is refused, it gets `started`, any
`answer`, and `exited`. Each message is a pickle of a name and a value. Every command imports this, so it stays light.
"""

import pickle
import socket
from typing import Any

PROTOCOL = 1
MOST_FILES = 200


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._reader = connection.makefile("rb")

    @classmethod
    def to_parent(cls, address: str, kind: str, request: Any, files: list[int]) -> "Channel":
        """Connect, and ask for a worker that will have these files open."""
        channel = cls(socket.socket(socket.AF_UNIX))
        try:
            channel.socket.connect(address)
            socket.send_fds(channel.socket, [bytes([PROTOCOL])], files)
            channel.send(kind, request)
        except BaseException:
            channel.close()
            raise
        return channel

    def send(self, name: str, value: Any = None) -> None:
        self.socket.sendall(pickle.dumps((name, value), protocol=4))

    def receive(self) -> tuple[str, Any]:
        """Return the next message, which is `lost` once the other side has gone."""
        try:
            return pickle.load(self._reader)
        except (EOFError, OSError, pickle.UnpicklingError):
            return "lost", None

    def close(self) -> None:
        self._reader.close()
        self.socket.close()
