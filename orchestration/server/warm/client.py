"""Hands a command over to the workspace's server, and stands in for the worker until that exits."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from orchestration.server.warm import process
from orchestration.server.warm.protocol import MOST_FILES, Channel

_ANSWER_SECONDS = 10
"""A server that takes longer than this to start a worker, as a suspended one does, is not waited for."""
_FROM_A_TERMINAL = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGWINCH, signal.SIGTSTP)
"""A terminal sends these to a command and its children. The others that are passed on go to the worker alone."""
_PASSED_ON = (*_FROM_A_TERMINAL, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


def hand_over(link: Path) -> None:
    """Have the server whose socket is at this link do the command, and exit as its worker does.

    It returns only if nothing has been done, and the command is to run by itself.
    """
    # A signal waits until there is a worker to hear it.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    try:
        if (started := _start(link)) is None:
            return
        channel, worker = started
        for number in _PASSED_ON:
            signal.signal(number, lambda number, _: _pass_on(number, worker))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    _exit_as(channel.receive()[1], worker)


def _start(link: Path) -> tuple[Channel, int] | None:
    try:
        address, files = Path(link.read_text()), process.open_files()
        # The environment may hold secrets, and the workspace may be shared with other users.
        owners = {address.lstat().st_uid, address.parent.lstat().st_uid}
        if owners != {os.geteuid()} or files[:3] != [0, 1, 2] or len(files) > MOST_FILES:
            return None
        channel = Channel.to_parent(str(address), "command", process.capture(files), files)
    except (OSError, ValueError):
        return None
    with contextlib.suppress(OSError):
        channel.socket.settimeout(_ANSWER_SECONDS)
        name, worker = channel.receive()
        if name == "started":
            channel.socket.settimeout(None)
            # The worker waits for this, so a command that has given up on it is never done twice.
            channel.socket.sendall(b"!")
            return channel, worker
    channel.close()
    return None


def _pass_on(number: int, worker: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        if number == signal.SIGTSTP:
            os.killpg(worker, signal.SIGSTOP)
            os.kill(os.getpid(), signal.SIGSTOP)
            os.killpg(worker, signal.SIGCONT)
        else:
            (os.killpg if number in _FROM_A_TERMINAL else os.kill)(worker, number)


def _exit_as(status: int | None, worker: int) -> None:
    if status is None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(worker, signal.SIGKILL)
        print(
            "error: The server's process that watched this command was killed, so the command was stopped.\n"
            "  fix: `weir status` shows what is published. Run the command again.",
            file=sys.stderr,
        )
        status = 1
    if status < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
