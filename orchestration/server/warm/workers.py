"""The server's hold on its warm parent."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from orchestration.server.token import VARIABLE
from orchestration.server.warm.calls import Call, StoppingError, Work

_CALLS_AT_ONCE = 8
_LONGEST_FOLDER = 60
"""A socket's path has at most about 100 bytes."""


class Workers:
    def __init__(self, parent: "subprocess.Popen[bytes]", address: str) -> None:
        self.parent, self.address = parent, address
        self._calls: weakref.WeakSet[Call] = weakref.WeakSet()
        self._turns = threading.Semaphore(_CALLS_AT_ONCE)
        self._lock = threading.Lock()
        self._is_stopping = False

    def start(self, work: Work, *arguments: Any, files: Sequence[int] = ()) -> Call:
        if self._is_stopping:
            raise StoppingError("The server is stopping.", fix="Try again once it is back.")
        call = Call(self.address, work, arguments, files)
        with self._lock:
            self._calls.add(call)
            if self._is_stopping:
                call.cancel()
        return call

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function in a worker, and wait for it."""
        with self._turns:
            return self.start(_at_once, function, *arguments).result()

    def stop(self) -> None:
        """Cancel every call, and refuse those of the requests that are still waiting."""
        with self._lock:
            self._is_stopping = True
            for call in self._calls:
                call.cancel()


def _at_once(started: Callable[[], None], function: Callable[..., Any], *arguments: Any) -> Any:
    started()
    return function(*arguments)


@contextlib.contextmanager
def warm_workers(parent_module: str) -> Iterator[Workers]:
    """Start the module that is the warm parent. Calls wait until it has loaded."""
    temporary = tempfile.gettempdir()
    folder = tempfile.mkdtemp(prefix="weir-", dir=temporary if len(temporary) <= _LONGEST_FOLDER else "/tmp")
    address = str(Path(folder, "warm"))
    try:
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            parent = subprocess.Popen(
                [sys.executable, "-P", "-m", parent_module, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=sys.__stderr__,
                env={name: value for name, value in os.environ.items() if name != VARIABLE},
                pass_fds=[listener.fileno()],
                # Ctrl-C on the server must not reach the commands of other terminals.
                start_new_session=True,
            )
        with parent:
            try:
                yield Workers(parent, address)
            finally:
                parent.terminate()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
