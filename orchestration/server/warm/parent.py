"""The warm parent. For each connection it forks a monitor, which forks the worker and reports how that exits.

So a command that has started outlives the server, and a worker does not outlive its client.
"""

import atexit
import contextlib
import os
import select
import shutil
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from orchestration.defs.preload import fork_recorder
from orchestration.server.warm import process
from orchestration.server.warm.calls import answer_call
from orchestration.server.warm.preload import Loaded
from orchestration.server.warm.protocol import MOST_FILES, PROTOCOL, Channel

Command = Callable[[Callable[[], None]], None]
"""The command line's main function. It calls its argument once it hears signals, and before it does anything."""


def serve_forks(listener: socket.socket, loaded: Loaded, command: Command) -> None:
    """Serve until standard input closes, as it does however the server ends. This process starts no thread."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            if os.fork() == 0:
                listener.close()
                _run_and_exit(lambda: _monitor(connection, loaded, command))
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


def _monitor(connection: socket.socket, loaded: Loaded, command: Command) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    version, files, *_ = socket.recv_fds(connection, 1, MOST_FILES)
    channel = Channel(connection)
    if version != bytes([PROTOCOL]) or (message := channel.receive())[0] == "lost":
        os._exit(0)
    kind, request = message
    if kind == "command" and (reason := _prepare(request, loaded)):
        print(f"A command runs by itself, as {reason}.", file=sys.stderr, flush=True)
        os._exit(0)
    may_start, allow = os.pipe()
    if (worker := os.fork()) == 0:
        os.close(allow)
        _become_worker()
        if kind == "command":
            _run_and_exit(lambda: _do_command(channel, request, files, may_start, command))
        fork_recorder()
        _run_and_exit(lambda: answer_call(channel, request, files))
    for descriptor in (*files, may_start):
        os.close(descriptor)
    # A killed command takes its worker with it. The server's work is cancelled, so that it ends in good order.
    orphan_signal = signal.SIGKILL if kind == "command" else signal.SIGINT
    threading.Thread(
        target=_follow_client, args=[connection, allow, worker, orphan_signal], daemon=True
    ).start()
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    with contextlib.suppress(OSError):
        channel.send("exited", status)
    os._exit(0)


def _prepare(state: dict[str, Any], loaded: Loaded) -> str | None:
    """Take on the command's settings, or say why its result here might not be its own."""
    for what, own in process.identity().items():
        if state["identity"].get(what) != own:
            return f"it has another {what}"
    if reason := loaded.difference(state["environment"]):
        return reason
    try:
        process.adopt_settings(state)
    except (OSError, ValueError) as error:
        return f"its folder, limits or priority cannot be taken on: {error}"
    return None


def _follow_client(connection: socket.socket, allow: int, worker: int, orphan_signal: int) -> None:
    with contextlib.suppress(OSError):
        while said := connection.recv(1):
            os.write(allow, said)
    with contextlib.suppress(OSError):
        os.kill(worker, orphan_signal)


def _become_worker() -> None:
    os.setpgid(0, 0)
    if signal.getsignal(signal.SIGINT) != signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    tempfile.tempdir = None
    # Python seeds its own generator again after a fork, and NumPy does not.
    if random := sys.modules.get("numpy.random"):
        random.seed()


def _do_command(
    channel: Channel, state: dict[str, Any], files: list[int], may_start: int, command: Command
) -> None:
    numbers = state["files"]
    may_start = process.moved_above(may_start, numbers)
    own = Channel(socket.socket(fileno=process.moved_above(channel.socket.detach(), numbers)))
    process.adopt_files(files, numbers)
    process.adopt_signals(state["ignored"])
    fork_recorder()

    def start() -> None:
        with contextlib.suppress(OSError):
            own.send("started", os.getpid())
        if not os.read(may_start, 1):
            os._exit(1)
        own.close()
        os.close(may_start)

    command(start)


def _run_and_exit(work: Callable[[], None]) -> NoReturn:
    """End as Python does, but for freeing each object, which would copy the parent's memory."""
    status = 0
    try:
        work()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if stop.code is not None and not isinstance(stop.code, int):
            print(stop.code, file=sys.stderr)
    except BaseException:
        status = 1
        traceback.print_exc()
    finally:
        try:
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        except OSError:
            status = 120
        finally:
            os._exit(status)
